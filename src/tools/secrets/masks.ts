export const KEY_MASK = '[provider key]';
export const MASKS = /\[(?:provider key|redacted:[\w.-]{1,80}(?:#\d+)?)\]/g;

/** Each line of a secret that has several gets a mask of its own, so that line numbers stay true. */
export function maskFor(name: string, line?: number): string {
  const label = name.replace(/[^\w.-]/g, '_').slice(-80);
  return `[redacted:${label}${line ? `#${line}` : ''}]`;
}

export const firstMaskIn = (text: string): string | undefined => text.match(MASKS)?.[0];

/** Why a call to another program must not run, if it holds a mask: that would be written where the secret was. */
export function objectionToMasks(input: unknown): string | undefined {
  const mask = firstMaskIn(JSON.stringify(input) ?? '');
  if (!mask) return undefined;
  return `Not run: ${mask} only masks a secret, and is not its value. Programs get the real one from its variable or file. To change that file, use edit, or append to it.`;
}

/** Where a secret stands in a text. */
export interface Span {
  start: number;
  end: number;
  mask: string;
  /** The names by which the user can reveal it. A key has none. */
  names: readonly string[];
  /** Set where another secret with the same value has the better claim to name the mask. */
  isGuess?: boolean;
}

export function spanAt(start: number, value: string, name: string): Span {
  return { start, end: start + value.length, mask: maskFor(name), names: [name] };
}

/** The spans in order, none overlapping another. Of two that are alike, the first in the list is kept. */
export function disjoint(spans: Span[]): Span[] {
  const kept: Span[] = [];
  let done = 0;
  const rank = ({ isGuess }: Span): number => (isGuess ? 1 : 0);
  for (const span of spans.toSorted((a, b) => a.start - b.start || b.end - a.end || rank(a) - rank(b))) {
    if (span.end <= done) continue;
    kept.push({ ...span, start: Math.max(span.start, done) });
    done = span.end;
  }
  return kept;
}

export function applyMasks(text: string, spans: Span[]): string {
  let masked = '';
  let done = 0;
  for (const { start, end, mask } of spans) {
    masked += text.slice(done, start) + mask;
    done = end;
  }
  return masked + text.slice(done);
}
