// Turns what a snapshot finds into edits and gaps, each on the account of the command that most likely made it.
import { join } from 'node:path';
import type { NotKept } from '../../protocol/changes.ts';
import type { Finding } from '../../store/gaps.ts';
import type { Span } from '../../store/spans.ts';
import type { Tables } from '../../store/store.ts';
import { toEdit } from '../../tools/checkout/apply.ts';
import { sameVersion, type Version } from '../../tools/checkout/versions.ts';
import { sameBytes } from '../../tools/local/files.ts';
import { type Claimant, Claims } from './claims.ts';
import type { Held, Item } from './mirror.ts';
import { type Change, isFolder } from './scan.ts';

type Why = Pick<NotKept, 'kind' | 'reason'>;

const LARGE: Why = { kind: 'large', reason: 'too large to keep' };
const UNREADABLE: Why = { kind: 'unreadable', reason: 'could not be read' };
const UNCLAIMED: Why = {
  kind: 'unclaimed',
  reason: 'changed beside a background command or after a crash, so it may be your own work',
};
const CONTESTED: Why = { kind: 'contested', reason: "put down to another agent's command, which ran at the same time" };
const WHY: Partial<Record<Held, Why>> = {
  generated: { kind: 'generated', reason: 'dependencies or build output' },
  large: LARGE,
  spare: LARGE,
  unreadable: UNREADABLE,
};
const MOST_NAMED = 100;

const permissions = (item: Item | undefined): number | undefined => item && item.mode & 0o7777;

export class Recorder {
  readonly #claims: Claims;
  /** What came after this change number came while one of the commands ran. */
  readonly #since: number;
  readonly #named = new Map<string, number>();

  /** `snapshot` is the change number of the last snapshot. */
  constructor(
    private readonly store: Tables,
    private readonly root: string,
    spans: Claimant[],
    private readonly snapshot: number,
  ) {
    this.#claims = new Claims(root, spans);
    this.#since = Math.min(...spans.map(({ id }) => id));
  }

  async record(change: Change): Promise<void> {
    const { name, was, is, at, after } = change;
    const path = join(this.root, name);
    const { span, certainty, rivals } = this.#claims.of(name, at);
    const why = WHY[was?.held ?? 'copy'] ?? WHY[is?.held ?? 'copy'];
    if (isFolder(was ?? is)) {
      const modes = { before: permissions(was), after: permissions(is) };
      if (why) this.#name(span, path, why);
      else if (certainty !== 'none' && modes.before !== modes.after)
        this.#addGap(span, { kind: 'folder', path, reason: '', modes });
      return;
    }
    const before = await this.#lastKnown(path, change);
    if (before !== undefined && after !== undefined && sameVersion(before, after)) return;
    if (certainty === 'none') return this.#name(span, path, why ?? UNCLAIMED);
    if (before === undefined || after === undefined) this.#name(span, path, why ?? UNREADABLE);
    // Where only the new version is missing, the old one is kept as though it had been deleted.
    if (before === undefined || (!before && !after)) return;
    const { chatId, agentId, call, via } = span;
    const edit = { ...toEdit({ path, before, after: after ?? null }), agentId, call, via };
    await this.store.files.stageEdit(edit);
    this.store.files.keepEdit(chatId, { ...edit, uncertain: certainty !== 'sure' });
    for (const rival of rivals) this.#name(rival, path, CONTESTED);
  }

  /** For what belongs to no one file. */
  recordForFolder(gap: Finding): void {
    this.#addGap(this.#claims.of('git').span, gap);
  }

  /** A file tool, a merge or an undo may have written it meanwhile, and has put that on record itself. */
  async #lastKnown(path: string, { before, after }: Change): Promise<Version | undefined> {
    const { files } = this.store;
    const last = files.ofPath(path, this.#since).at(-1);
    if (!last) return before;
    const content = await files.content(last.after);
    if (last.id < this.snapshot && !sameBytes(content, after?.content ?? null)) return before;
    const kind = last.kinds?.after ?? before?.kind ?? 'file';
    return content && { content, kind, mode: last.modes?.after ?? before?.mode };
  }

  #name(span: Span, path: string, why: Why): void {
    const key = `${span.id} ${why.kind}`;
    const count = (this.#named.get(key) ?? 0) + 1;
    this.#named.set(key, count);
    if (count <= MOST_NAMED) this.#addGap(span, { ...why, path });
    // `notKept` drops a contested file that the same work has, and could not tell that of the rest.
    if (count === MOST_NAMED + 1 && why !== CONTESTED)
      this.#addGap(span, { ...why, path: this.root, reason: `more files: ${why.reason}` });
  }

  #addGap({ chatId, agentId, call }: Span, gap: Finding): void {
    this.store.gaps.add(chatId, { ...gap, agentId, call });
  }
}
