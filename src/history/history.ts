import { join, relative } from 'node:path';
import type { ChangedFile, ChangeOutcome, NotKept } from '../protocol/changes.ts';
import type { Chat } from '../protocol/chat.ts';
import { errorMessage } from '../protocol/errors.ts';
import { listFiles, requireFolder, type Services } from '../runtime/index.ts';
import { scratchOfChat } from '../settings/home.ts';
import { keepRestrictions } from '../settings/trust.ts';
import type { ListedEdit } from '../store/files.ts';
import type { Gap } from '../store/gaps.ts';
import type { Tables } from '../store/store.ts';
import { mapPaced } from '../time/pace.ts';
import { toEdits } from '../tools/checkout/apply.ts';
import { type Applied, type Checkout, Checkouts, type FileEdit } from '../tools/checkout/index.ts';
import type { Conflict, Merged } from '../tools/checkout/types.ts';
import { editsByPath, planUndo } from '../tools/checkout/undo.ts';
import { resolveLinks, within } from '../tools/local/paths.ts';
import { withLock } from '../tools/lock.ts';
import { Journal } from './journal.ts';
import { diffEdits } from './patch.ts';
import { withFoldersRestored } from './restore-folders.ts';
import { restoreRepository } from './restore-repository.ts';
import { failure, isAbandoned, snapshot } from './snapshots/snapshot.ts';
import { FileViews } from './views.ts';

/** A part of a chat's history, oldest first. What is `undone` in it is not taken back again. */
export interface Work {
  edits: ListedEdit[];
  gaps: Gap[];
  /** The owners of checkouts whose merges belong to it even if they wrote nothing. */
  merges?: string[];
  /** The undos and rewinds whose edits these are. What they took back stands again once this is taken back. */
  reverses?: number[];
}

export interface TakeBackOptions {
  /** The agent on whose account the writes go on record. */
  agentId: string;
  via: 'undo' | 'rewind';
  /** A change number, by which `reversal` finds these writes. */
  number?: number;
  /** Called once all is written, in the transaction that marks the edits as undone. */
  onDone?(changed: string[]): void;
}

/** What a take-back would write, with secrets masked. */
export interface TakeBackPreview extends Pick<ChangeOutcome, 'conflicts'> {
  files: ChangedFile[];
  notKept: NotKept[];
}

const isReversal = ({ via }: ListedEdit): boolean => via === 'undo' || via === 'rewind';
/** Whether its lines are old ones that it brings back, and so not its own. */
export const takesBack = (edit: ListedEdit): boolean => isReversal(edit) || edit.via === 'revert';
const standing = <Item extends { id: number; undone: boolean }>(items: Item[]): Item[] =>
  items.filter(({ undone }) => !undone).sort((a, b) => a.id - b.id);

/** Opens the history of a chat's files. Any process may, whoever runs the chat. */
export const openHistory = (services: Services, store: Tables, chatId: string): History =>
  new History(services, store, store.chats.require(chatId));

export class History {
  readonly checkouts: Checkouts;
  readonly journal: Journal;
  readonly #folder: string;
  readonly #copies: Checkout[];

  constructor(
    private readonly services: Services,
    private readonly store: Tables,
    readonly chat: Chat,
  ) {
    this.journal = new Journal(store, chat.id);
    this.checkouts = new Checkouts(services, services.settings(chat.folder, chat.settings), () => {
      this.requireFolder();
      this.journal.lockForWrites();
    });
    this.#folder = resolveLinks(chat.folder);
    this.#copies = store.checkouts.inChat<Checkout>(chat.id).map(({ checkout }) => checkout);
  }

  /**
   * What an agent and those beneath it did in the folder or checkout where it works, merges into it included. With
   * `from`, only what was done for that entry or a later one.
   */
  async work(agentId: string, from = 0): Promise<Work> {
    const { agents, files, gaps, checkouts } = this.store;
    const unsettled = await this.#settle();
    const lineage = new Map([[agentId, true]]);
    function isBeneath(id: string): boolean {
      if (!lineage.has(id)) {
        const parentId = agents.get(id)?.parentId;
        lineage.set(id, Boolean(parentId && isBeneath(parentId)));
      }
      return lineage.get(id) === true;
    }
    const own = checkouts.get<Checkout>(agents.launch(agentId).checkout)?.checkout;
    const home = resolveLinks(this.services.home);
    const elsewhere = [scratchOfChat(home, this.chat.id), join(home, 'checkouts')];
    const isHere = (path: string): boolean =>
      own ? within(own.top, path) : !elsewhere.some((folder) => within(folder, path));
    const belongs = (item: ListedEdit | Gap): boolean =>
      (item.call ?? item.id) >= from && isHere(item.path) && isBeneath(item.agentId);
    return {
      edits: files.inChat(this.chat.id).filter((edit) => !isReversal(edit) && belongs(edit)),
      gaps: [...gaps.inChat(this.chat.id), ...unsettled].filter((gap) => !gap.isReversal && belongs(gap)),
    };
  }

  /** What an undo or a rewind wrote. To take that back is to put the work in place again. */
  reversal(number: number): Work {
    const edits = this.store.files.inChat(this.chat.id).filter((edit) => isReversal(edit) && edit.call === number);
    const gaps = this.store.gaps.inChat(this.chat.id).filter((gap) => gap.isReversal && gap.call === number);
    return { edits, gaps, reverses: [number] };
  }

  /** A path as it is named from the workspace, or from the checkout that has it. */
  shown(path: string): string {
    const root = this.#checkoutWith(path)?.root ?? this.#folder;
    return within(root, path) ? relative(root, path) || '.' : path;
  }

  views(): Promise<FileViews> {
    return FileViews.open(this.services, this.store.files, this.chat.folder, [this.chat.id]);
  }

  /** The edits as a patch for each file, with secrets masked. */
  async diff(edits: ListedEdit[]): Promise<ChangedFile[]> {
    return this.#patches(await this.store.files.withContents(edits), edits);
  }

  /** What of the work cannot be taken back, each thing once. */
  notKept({ edits, gaps }: Work): NotKept[] {
    const own = new Set(edits.map(({ path }) => path));
    const named = standing(gaps).flatMap(({ kind, path, reason }) =>
      kind === 'folder' || kind === 'repository' || (kind === 'contested' && own.has(path))
        ? []
        : { kind, path: this.shown(path), reason },
    );
    return [...new Map(named.map((each) => [JSON.stringify(each), each])).values()];
  }

  /** A repository that the work took refs or commits from counts as one changed file, whose patch says so. */
  lostHistory({ gaps }: Work): ChangedFile[] {
    const losses = editsByPath(standing(gaps).filter(({ kind }) => kind === 'repository'));
    return [...losses].map(([absolute, each]) => {
      const path = this.shown(absolute);
      const lines = each.map(({ reason, refs = {} }) => `# ${path}: ${reason} (${listFiles(Object.keys(refs))})\n`);
      return { path, change: 'modified', patch: lines.join('') };
    });
  }

  async preview(work: Work): Promise<TakeBackPreview> {
    this.requireFolder();
    const { edits, others } = await this.#prepare(work);
    const { writes, conflicts } = await planUndo(this.services, edits, others);
    const files = await this.#patches(toEdits(writes), standing(work.edits));
    return {
      files: [...files, ...this.lostHistory(work)],
      conflicts: this.#shownConflicts(conflicts),
      notKept: this.notKept(work),
    };
  }

  /**
   * Takes the work back three-way, so that what others have done since stays: all of it, or nothing. Its writes go on
   * record first, and after a kill the same call finishes them.
   */
  async takeBack(work: Work, { agentId, via, number, onDone }: TakeBackOptions): Promise<ChangeOutcome> {
    const { db, files, gaps, checkouts } = this.store;
    const call = number ?? db.nextChange();
    const unrestored: NotKept[] = [];
    const outcome = await this.apply(async () => {
      const { edits, places, unmerged, others } = await this.#prepare(work);
      const keep = (written: FileEdit[]) => this.journal.keep(written, { agentId, call, via });
      const applied = await withFoldersRestored(
        { edits: standing(work.edits), gaps: standing(work.gaps) },
        () => this.checkouts.undo(edits, keep, others),
        (folder) => gaps.add(this.chat.id, { ...folder, agentId, call, isReversal: true }),
      );
      if (applied.conflicts.length > 0) return applied;
      applied.changed.push(...(await this.#restoreRepositories(work, unrestored)));
      for (const place of places) await this.checkouts.saveStep(place);
      const ids = (items: { id: number; undone: boolean }[]): number[] => standing(items).map(({ id }) => id);
      for (const earlier of work.reverses ?? []) for (const table of [files, gaps]) table.revive(this.chat.id, earlier);
      files.markUndone(ids(work.edits), call);
      gaps.markUndone(ids(work.gaps), call);
      for (const owner of unmerged) checkouts.setMerged(owner, undefined);
      onDone?.(applied.changed.map((path) => this.shown(path)));
      return applied;
    });
    const notKept = outcome.conflicts.length > 0 ? [] : [...this.notKept(work), ...unrestored];
    return notKept.length > 0 ? { ...outcome, notKept } : outcome;
  }

  /** Runs one merge or take-back of the chat at a time. */
  apply(write: () => Promise<Applied>): Promise<ChangeOutcome> {
    return withLock(`changes ${this.chat.id}`, async () => {
      this.requireFolder();
      keepRestrictions(this.services.home, this.chat.folder);
      const { changed, conflicts } = await this.journal.retryWhileBusy(write);
      await this.store.db.committed();
      return {
        changed: await mapPaced(changed, (path) => this.shown(path)),
        conflicts: this.#shownConflicts(conflicts),
      };
    });
  }

  /** The chat's checkouts that have work merged. */
  merges(): (Merged & { owner: string })[] {
    return this.store.checkouts.inChat<Checkout>(this.chat.id).flatMap(({ owner, checkout, merged: commit }) => {
      const by = this.store.agents.get(owner)?.nickname ?? owner;
      return commit && commit !== checkout.base ? { owner, by, checkout, commit } : [];
    });
  }

  requireFolder(): void {
    requireFolder(this.chat);
  }

  /** Puts on record what commands changed that no snapshot has followed, as after a kill. Gives those of which that failed. */
  async #settle(): Promise<Gap[]> {
    const { services, store, chat } = this;
    const ended = () => store.spans.inChat(chat.id).filter((span) => span.endedAt || isAbandoned(store, span));
    let cause = 'no snapshot could be taken after it';
    const due = ended();
    for (const root of new Set(due.map(({ folder }) => folder))) {
      await snapshot(services, store, chat.id, { root, checkout: this.#checkoutWith(root) }).catch((error) => {
        cause = `its snapshot failed (${errorMessage(error)})`;
      });
    }
    const left = ended().filter(({ id, snapshot }) => snapshot && due.some((span) => span.id === id));
    return left.map((span) => ({ ...failure(span, cause), id: span.id, undone: false }));
  }

  /** Returns those that it restored, and adds the others to `failed`. */
  async #restoreRepositories({ gaps }: Work, failed: NotKept[]): Promise<Set<string>> {
    const restored = new Set<string>();
    for (const gap of standing(gaps).filter(({ kind }) => kind === 'repository')) {
      try {
        if (await restoreRepository(this.services, gap)) restored.add(gap.path);
      } catch (error) {
        const reason = `${gap.reason}, and could not be put back: ${errorMessage(error)}`;
        failed.push({ kind: 'failed', path: this.shown(gap.path), reason });
      }
    }
    return restored;
  }

  /** Loads the edits that stand, and puts the checkouts that they are in back on disk. */
  async #prepare(work: Work) {
    const listed = standing(work.edits);
    const places = new Set(listed.flatMap(({ path }) => this.#checkoutWith(path) ?? []));
    for (const place of places) await this.checkouts.open(place);
    const merged = listed.flatMap(({ via, agentId }) => (via === 'merge' ? agentId : []));
    const unmerged = new Set([...merged, ...(work.merges ?? [])]);
    const others = this.#otherMerges(unmerged, listed[0]?.id ?? 0);
    return { edits: await this.store.files.withContents(listed), places, unmerged, others };
  }

  /** The merges that are to stay. Each that was over before the edit `first` comes with the files that it wrote. */
  #otherMerges(unmerged: Set<string>, first: number): Merged[] {
    const others = this.merges().filter(({ owner }) => !unmerged.has(owner));
    if (others.length === 0) return [];
    const merged = standing(this.store.files.inChat(this.chat.id).filter(({ via }) => via === 'merge'));
    return others.map((other) => {
      const own = merged.filter(({ agentId }) => agentId === other.owner);
      return own.every(({ id }) => id < first) ? { ...other, earlier: new Set(own.map(({ path }) => path)) } : other;
    });
  }

  async #patches(edits: FileEdit[], sources: ListedEdit[]): Promise<ChangedFile[]> {
    const uncertain = new Set(sources.flatMap((edit) => (edit.uncertain ? this.shown(edit.path) : [])));
    const exact = await diffEdits(this.services, edits, (path) => this.shown(path));
    const files = await (await this.views()).patches(exact, edits);
    return files.map((file) => (uncertain.has(file.path) ? { ...file, uncertain: true } : file));
  }

  #checkoutWith(path: string): Checkout | undefined {
    return this.#copies.find(({ top }) => within(top, path));
  }

  #shownConflicts(conflicts: Conflict[]): Conflict[] {
    return conflicts.map(({ path, reason }) => ({ path: this.shown(path), reason }));
  }
}
