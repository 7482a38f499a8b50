import { giveWay } from '../../time/pace.ts';
import { decode } from '../files/text.ts';
import { isDistinctive } from './classify.ts';
import { findDumped, findEncoded, findEncodedInPatch } from './encoded.ts';
import { FolderScans, MAX_SECRET_FILE_BYTES } from './folder-scan.ts';
import { isRealKey, serviceKeysIn, withoutKeys } from './keys.ts';
import { findEchoes, KnownSecrets } from './known.ts';
import { applyMasks, disjoint, type Span } from './masks.ts';
import { findByShape, findKeyBodies, findProviderTokens, openShapeLength } from './shapes.ts';
import { isSecretFile, secretsInFile, secretsInVariables, secretsPrinted } from './sources.ts';

/**
 * Who wrote a text, which decides how much of it is masked. Each adds to the one before.
 * - `model`: known secrets. A model that writes `PASSWORD=postgres` has guessed it, and its call must still run.
 * - `user`: short secrets where they are defined. A new secret that a user types is meant for the model.
 * - `tool`: whatever has the shape of a secret, or encodes a known one.
 */
type Author = 'model' | 'user' | 'tool';

/** What all the redactors of a process share. */
interface Shared {
  known: KnownSecrets;
  providerKeys(): string[];
  serviceKeys: Set<string>;
  scans: FolderScans;
}

/** So much of what could begin a secret is shown at once, or ordinary words would lose their last letter. */
const SHOWN_CHARS = 3;
const MAX_SIFTED_CHARS = 2000;
/** The margin on each side holds the longest secret that has a shape: a private key, with its heading. */
const WINDOW = { chars: 1 << 18, margin: 1 << 15 };

function learnFile(known: KnownSecrets, path: string, content: Buffer | null): void {
  if (!content || content.length > MAX_SECRET_FILE_BYTES || !isSecretFile(path)) return;
  for (const secret of secretsInFile(path, decode(content)?.text ?? '')) known.add(secret);
}

/**
 * Knows the secrets of this process and masks them, at three boundaries: what users send (`app/input.ts`), what a chat
 * stores, and so sends to a model (`runtime/record/masked.ts`), and views of all else (`app/views.ts`, `history/views.ts`).
 * Other code masks only a text that it cuts, or writes to a file. `tests/runtime/boundaries.test.ts` lists each such place.
 */
export class Redactor {
  #hasReadKeys = false;

  private constructor(
    private readonly shared: Shared,
    /** The names of the secrets that it lets through. */
    readonly revealed: () => string[],
  ) {}

  static create(env: NodeJS.ProcessEnv, providerKeys: () => string[] = () => []): Redactor {
    const known = new KnownSecrets();
    for (const secret of secretsInVariables(env)) known.add(secret);
    const scans = new FolderScans((path, content) => learnFile(known, path, content));
    return new Redactor({ known, providerKeys, serviceKeys: new Set(serviceKeysIn(env)), scans }, () => []);
  }

  /** The same, for a chat to which the user has revealed these secrets. */
  revealing(names: () => string[]): Redactor {
    return new Redactor(this.shared, names);
  }

  // Learning secrets

  addKeys(keys: string[]): void {
    for (const key of keys) this.shared.serviceKeys.add(key);
    this.#learnKeys();
  }

  /** Learns what one version of a file holds, if it is a dotenv or credential file. */
  learn(path: string, content: Buffer | null): void {
    learnFile(this.shared.known, path, content);
  }

  /** Learns the secrets in a folder's files. */
  scan(folder: string): Promise<void> {
    return this.shared.scans.of(folder).recent();
  }

  /** The same, after something that may just have written such a file. */
  rescan(folder: string): Promise<void> {
    return this.shared.scans.of(folder).fresh();
  }

  /** Scans, but waits for the end only if the text has a word that could be a secret. */
  async scanBefore(text: string, folder: string): Promise<void> {
    const scanned = this.scan(folder);
    const isLong = text.length > MAX_SIFTED_CHARS;
    if (isLong || text.includes('=') || text.split(/[.,:;?]*(?:\s+|$)/).some(isDistinctive)) await scanned;
  }

  // What it knows

  /** The keys of providers and services. */
  keys(): string[] {
    return [...this.shared.providerKeys(), ...this.shared.serviceKeys];
  }

  /** An environment for a program: it keeps the user's secrets, and loses the keys. */
  withoutKeys(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
    return withoutKeys(env, this.keys());
  }

  /** Every secret that is masked wherever it stands, revealed or not. For the scanner of what leaves the machine. */
  values(): string[] {
    this.#learnKeys();
    return this.shared.known.values();
  }

  /** Other processes may save keys, so they are read again in each turn of the event loop that masks anything. */
  #known(): KnownSecrets {
    if (!this.#hasReadKeys) {
      this.#learnKeys();
      this.#hasReadKeys = true;
      setImmediate(() => {
        this.#hasReadKeys = false;
      });
    }
    return this.shared.known;
  }

  #learnKeys(): void {
    const { known, serviceKeys } = this.shared;
    let keys: Iterable<string> = serviceKeys;
    try {
      keys = this.keys();
    } catch {
      // A broken file of keys fails whatever needs one. Those that it held before are still known.
    }
    for (const key of keys) if (isRealKey(key)) known.addKey(key);
  }

  // Masking

  /** Where the secrets stand, in order. */
  find(text: string, author: Author = 'tool'): Span[] {
    const known = this.#known();
    const found = known.find(text, author !== 'model');
    if (author !== 'tool') return this.#unrevealed(found, []);
    const encoded = findEncoded(text, (decoded) => known.find(decoded, true));
    return this.#unrevealed([...found, ...encoded], findByShape(text));
  }

  #unrevealed(found: Span[], shaped: Span[]): Span[] {
    if (found.length + shaped.length === 0) return found;
    const revealed = this.revealed();
    const isHidden = ({ names }: Span): boolean => !names.some((name) => revealed.includes(name));
    const shownEnds = new Set(found.filter((span) => !isHidden(span)).map(({ end }) => end));
    return disjoint([...found, ...shaped.filter(({ end }) => !shownEnds.has(end))].filter(isHidden));
  }

  mask(text: string, author: Author = 'tool'): string {
    return applyMasks(text, this.find(text, author));
  }

  /** Masks what only the command tells to be a secret: a short one that it echoes, a dump, and old or foreign files. */
  maskOutput(command: string, output: string): string {
    const printed = new KnownSecrets();
    for (const secret of secretsPrinted(command, output)) printed.add(secret);
    const echoed = this.shared.known.shortOnes().flatMap((secret) => findEchoes(secret, command, output));
    const keys = /^@@ /m.test(output) ? findKeyBodies(output) : [];
    const dumped = findDumped(command, output, (bytes) => this.#known().find(bytes, true));
    return applyMasks(output, this.#unrevealed([...printed.find(output, true), ...echoed, ...dumped], keys));
  }

  /** A copy of JSON data, with each of its strings masked. */
  maskData<Data>(data: Data, author: Author = 'tool'): Data {
    const maskString = (_: string, value: unknown): unknown =>
      typeof value === 'string' ? this.mask(value, author) : value;
    return JSON.parse(JSON.stringify(data, maskString));
  }

  /** A model's unfinished text as it may be shown: an end that could become a secret is held back. */
  maskDraft(draft: string): string {
    const { masked, held } = this.maskPiece(draft, 'model');
    return masked + held.slice(0, SHOWN_CHARS);
  }

  /** Masks a piece of a stream. `held` could be part of a secret, and must go before the next piece. */
  maskPiece(text: string, author: Author = 'tool'): { masked: string; held: string } {
    const spans = this.find(text, author);
    const open =
      text.length - Math.max(this.shared.known.openLength(text), author === 'tool' ? openShapeLength(text) : 0);
    const sure = spans.find(({ start, end }) => start < open && open < end)?.start ?? open;
    const finished = spans.filter(({ end }) => end <= sure);
    return { masked: applyMasks(text.slice(0, sure), finished), held: text.slice(sure) };
  }

  /** Masks a diff of one file, by what its versions held as well as by what is known now. */
  maskPatch(path: string, patch: string): string {
    this.#learnFromPatch(path, patch);
    return applyMasks(patch, disjoint(this.#findInPatch(patch)));
  }

  /** The same for a diff that may have megabytes. Other work goes on between its windows. */
  async maskLargePatch(path: string, patch: string): Promise<string> {
    this.#learnFromPatch(path, patch);
    return applyMasks(patch, await this.#findInLargePatch(patch));
  }

  /** Masks a file's lines as those of a diff are, and gives as many back. */
  async maskLines(lines: string[]): Promise<string[]> {
    if (lines.length === 0) return [];
    const text = ` ${lines.join('\n ')}`;
    const spans = (await this.#findInLargePatch(text)).map((span) => {
      const breaks = text.slice(span.start, span.end).match(/\n ?/g) ?? [];
      return { ...span, mask: span.mask.replaceAll('\n', ' ') + breaks.join('') };
    });
    return applyMasks(text, spans)
      .split('\n')
      .map((line) => line.replace(/^ /, ''));
  }

  async #findInLargePatch(patch: string): Promise<Span[]> {
    const spans: Span[] = [];
    for (let at = 0; at < patch.length; at += WINDOW.chars) {
      await giveWay();
      const from = Math.max(0, at - WINDOW.margin);
      for (const span of this.#findInPatch(patch.slice(from, at + WINDOW.chars + WINDOW.margin))) {
        const start = from + span.start;
        if (start >= at && start < at + WINDOW.chars) spans.push({ ...span, start, end: from + span.end });
      }
    }
    return disjoint(spans);
  }

  #findInPatch(patch: string): Span[] {
    const encoded = findEncodedInPatch(patch, (decoded) => this.#known().find(decoded, true));
    return [
      ...this.find(patch),
      ...this.#unrevealed(encoded, []),
      ...findProviderTokens(patch),
      ...findKeyBodies(patch),
    ];
  }

  #learnFromPatch(path: string, patch: string): void {
    if (!isSecretFile(path)) return;
    const hunks = patch.slice(patch.indexOf('\n@@') + 1).split('\n');
    for (const sign of ['-', '+']) {
      const version = hunks.filter((line) => line[0] === sign || line[0] === ' ').map((line) => line.slice(1));
      this.learn(path, Buffer.from(version.join('\n')));
    }
  }
}
