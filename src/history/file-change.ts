import type { ChangedFile } from '../protocol/changes.ts';
import type { Services } from '../runtime/index.ts';
import type { ListedEdit } from '../store/files.ts';
import type { Tables } from '../store/store.ts';
import { threeWay } from '../tools/checkout/three-way.ts';
import type { Version } from '../tools/checkout/versions.ts';
import { sameBytes } from '../tools/local/files.ts';
import { type History, takesBack } from './history.ts';
import { linesIn } from './lines.ts';

export interface Sources {
  services: Services;
  store: Tables;
  history: History;
}

export interface Sides {
  before: Buffer | null;
  after: Buffer | null;
  /** Some of what others did between the edits could not be kept out of the difference. */
  mixed?: true;
}

const asVersion = (content: Buffer | null): Version => content && { content, kind: 'file' };

/** What some of a chat's edits, at least one, have made of one file. */
export class FileChange {
  readonly first: ListedEdit;
  readonly last: ListedEdit;
  readonly path: string;

  constructor(
    readonly sources: Sources,
    readonly absolute: string,
    readonly edits: ListedEdit[],
  ) {
    this.first = edits[0] as ListedEdit;
    this.last = edits.at(-1) as ListedEdit;
    this.path = sources.history.shown(absolute);
  }

  get version(): string {
    return this.last.after ?? '';
  }

  get change(): ChangedFile['change'] {
    return this.last.after === null ? 'deleted' : this.first.before === null ? 'added' : 'modified';
  }

  /** Its permission bits, where they have changed. */
  get newMode(): { before: number; after: number } | undefined {
    const before = this.edits.find(({ modes }) => modes)?.modes?.before;
    const after = this.edits.findLast(({ modes }) => modes)?.modes?.after;
    return before && after && before !== after ? { before, after } : undefined;
  }

  get isUnchanged(): boolean {
    return this.first.before === this.last.after && !this.newMode;
  }

  get isTakenBackInPart(): boolean {
    return this.edits.some(takesBack);
  }

  /** Whether all that is left of the difference is other people's work. */
  async cancelsOut(): Promise<boolean> {
    const { before, after } = await this.sides();
    return sameBytes(before, after) && !this.newMode;
  }

  /** What others changed between two edits is carried over to `before`, so that the difference is the chat's alone. */
  async sides(): Promise<Sides> {
    const { services, store } = this.sources;
    const load = async (hash: string | null): Promise<Version> => asVersion(await store.files.content(hash));
    let base = await load(this.first.before);
    let mixed: true | undefined;
    for (const [index, edit] of this.edits.slice(1).entries()) {
      const left = this.edits[index]?.after ?? null;
      if (left === edit.before) continue;
      const carried = await threeWay(services, base, await load(left), await load(edit.before));
      if (typeof carried === 'string') mixed = true;
      else base = carried;
    }
    return { before: base?.content ?? null, after: await store.files.content(this.last.after), mixed };
  }

  /** The lines of each of these versions, with secrets masked. */
  async shownLines(...versions: (Buffer | null)[]): Promise<string[][]> {
    const views = await this.sources.history.views();
    return Promise.all(versions.map((content) => views.lines(linesIn(content), this.absolute, versions)));
  }
}
