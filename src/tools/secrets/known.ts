import { isDistinctive } from './classify.ts';
import { KEY_MASK, maskFor, type Span } from './masks.ts';
import type { Secret } from './sources.ts';

/** What a match is replaced with. All the needles of one value share it. */
type Label = { mask: string; names: string[] };

/** A literal to look for: a secret itself, or the start of a short secret's definition. */
interface Needle {
  text: string;
  label: Label;
  /** For a definition: the secret that must follow, what must follow that, and whether `=` or `:` comes first. */
  defines?: { value: string; after: string; isAssigned: boolean };
}

/** Needles are indexed by this many of their first characters. */
const INDEXED_CHARS = 3;
/** A shorter start of a secret says little more than whose it is. */
const TELLING_CHARS = 16;
/** Where a text or a line ends, or where `clip` or ripgrep has cut one. */
const CUT = /$|[\r\n…]| \[\.\.\. /y;
const ASSIGNS = /\\?["']?[ \t]*[=:][ \t]*(?:\\?["'`])?/y;

const hashAt = (text: string, at: number): number =>
  ((text.charCodeAt(at) << 10) ^ (text.charCodeAt(at + 1) << 5) ^ text.charCodeAt(at + 2)) & 0xffff;

function lengthOfMatch(pattern: RegExp, text: string, at: number): number | undefined {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0].length;
}

/** The value as it is, and as JSON and URLs write it. A command's output is read byte by byte, as Latin-1. */
function spellings(value: string): Set<string> {
  const bytes = (encoding: BufferEncoding): string => Buffer.from(value, encoding).toString('latin1');
  const json = JSON.stringify(value).slice(1, -1);
  const decoded = new URLSearchParams(`=${value.replace(/[+&]/g, encodeURIComponent)}`).get('') ?? value;
  return new Set([value, json, encodeURIComponent(value.toWellFormed()), decoded, bytes('utf8'), bytes('utf16le')]);
}

function matchSecret(text: string, start: number, needle: Needle): Span | undefined {
  let length = 0;
  while (length < needle.text.length && text[start + length] === needle.text[length]) length++;
  const end = start + length;
  const isFound =
    length === needle.text.length || (length >= TELLING_CHARS && lengthOfMatch(CUT, text, end) !== undefined);
  return isFound ? { start, end, ...needle.label } : undefined;
}

function matchDefinition(text: string, at: number, { text: opening, label, defines }: Needle): Span | undefined {
  if (!defines || !text.startsWith(opening, at)) return undefined;
  const gap = defines.isAssigned ? lengthOfMatch(ASSIGNS, text, at + opening.length) : 0;
  if (gap === undefined) return undefined;
  const start = at + opening.length + gap;
  const end = start + defines.value.length;
  const goesOn = /[\w-]/.test(text[end] ?? '');
  return !goesOn && text.startsWith(defines.value + defines.after, start) ? { start, end, ...label } : undefined;
}

/**
 * Every secret that this process has met, and one pass over a text that finds them all. None is forgotten: a value
 * that was replaced may still be good, and still turns up in diffs and logs.
 */
export class KnownSecrets {
  readonly #labels = new Map<string, Label>();
  readonly #definitions = new Set<string>();
  readonly #needles: Needle[] = [];
  readonly #byHash = new Map<number, Needle[]>();
  /** Rules out nearly every position without a look at the map. */
  readonly #hasHash = new Uint8Array(0x10000);

  /** Those that are masked wherever they stand. */
  values(): string[] {
    return [...this.#labels.keys()];
  }

  addKey(key: string): void {
    const label = this.#labelFor(key, KEY_MASK);
    label.mask = KEY_MASK;
    label.names.length = 0;
  }

  add({ name, value, line, between }: Secret): void {
    if (isDistinctive(value)) {
      const label = this.#labelFor(value, maskFor(name, line));
      if (label.mask !== KEY_MASK && !label.names.includes(name)) label.names.push(name);
      return;
    }
    const id = JSON.stringify([name, value, between]);
    if (this.#definitions.has(id)) return;
    this.#definitions.add(id);
    const [opening, after] = between ?? [name, ''];
    const label = { mask: maskFor(name), names: [name] };
    for (const spelled of spellings(value)) {
      const defines = { value: spelled, after, isAssigned: !between };
      // A name of two letters is too short for the index, and so takes its sign along.
      if (opening.length >= INDEXED_CHARS) this.#index({ text: opening, label, defines });
      else this.#index({ text: `${opening}=`, label, defines: { ...defines, isAssigned: false } });
    }
  }

  #labelFor(value: string, mask: string): Label {
    const known = this.#labels.get(value);
    if (known) return known;
    const label = { mask, names: [] };
    this.#labels.set(value, label);
    for (const text of spellings(value)) if (text === value || isDistinctive(text)) this.#index({ text, label });
    return label;
  }

  #index(needle: Needle): void {
    const hash = hashAt(needle.text, 0);
    this.#needles.push(needle);
    this.#byHash.set(hash, [...(this.#byHash.get(hash) ?? []), needle]);
    this.#hasHash[hash] = 1;
  }

  /** With `definitions`, short secrets are found too, where they are defined. The spans may overlap. */
  find(text: string, definitions: boolean): Span[] {
    const spans: Span[] = [];
    if (this.#needles.length === 0) return spans;
    const hasHash = this.#hasHash;
    for (let at = 0; at + INDEXED_CHARS <= text.length; at++) {
      const hash = hashAt(text, at);
      if (!hasHash[hash]) continue;
      for (const needle of this.#byHash.get(hash) ?? []) {
        const span = needle.defines ? definitions && matchDefinition(text, at, needle) : matchSecret(text, at, needle);
        if (span) spans.push(span);
      }
    }
    return spans;
  }

  /** How much of the end of the text could be the start of a secret. */
  openLength(text: string): number {
    let longest = 0;
    for (const { text: secret, defines } of this.#needles) {
      if (defines) continue;
      const first = secret.charAt(0);
      let at = text.indexOf(first, text.length - secret.length + 1);
      while (at >= 0 && !secret.startsWith(text.slice(at))) at = text.indexOf(first, at + 1);
      if (at >= 0) longest = Math.max(longest, text.length - at);
    }
    return longest;
  }
}
