// Whose change is it? A snapshot shows only that a file changed while some programs ran.
import { basename, dirname, join } from 'node:path';
import type { Span } from '../../store/spans.ts';

export interface Claimant extends Span {
  /** Set if it ended a while ago, as by a kill. What changed after this time is not its work. */
  until?: number;
}

export interface Claim {
  span: Claimant;
  /** `none`: it is more likely the user's, so it is only named. */
  certainty: 'sure' | 'likely' | 'none';
  /** Other agents' commands that may as well have made the change. */
  rivals: Claimant[];
}

export const wordsOf = (command: string): string[] =>
  command.split(/[\s'"`;&|<>()=,]+/).flatMap((word) => (word ? join(word).replace(/(.)\/$/, '$1') : []));

export class Claims {
  readonly #words: Map<Claimant, Set<string>>;

  constructor(
    private readonly root: string,
    private readonly spans: Claimant[],
  ) {
    this.#words = new Map(spans.map((span) => [span, new Set(wordsOf(span.command))]));
  }

  /** `at` is undefined for a deletion, which is always claimed: to take one back can lose nothing. */
  of(name: string, at?: number): Claim {
    const running = this.spans.filter(({ until = Infinity }) => (at ?? 0) <= until);
    const spellings = [name, join(this.root, name), basename(name)];
    if (at === undefined)
      for (let folder = dirname(name); folder !== '.'; folder = dirname(folder)) spellings.push(folder);
    const naming = running.filter((span) => spellings.some((word) => this.#words.get(span)?.has(word)));
    const among = naming.length > 0 ? naming : running;
    // A short command inside a long one is the likelier writer, and either is likelier than a server.
    const span =
      among.findLast(({ endedAt, background }) => endedAt && !background) ??
      among.findLast(({ background }) => !background) ??
      (naming.length > 0 || at === undefined ? among.at(-1) : undefined);
    if (!span) return { span: (running.at(-1) ?? this.spans.at(-1)) as Claimant, certainty: 'none', rivals: [] };
    const certainty = naming.length === 1 && !span.background && !span.until ? 'sure' : 'likely';
    return {
      span,
      certainty,
      rivals: among.filter(({ agentId, background }) => agentId !== span.agentId && !background),
    };
  }
}
