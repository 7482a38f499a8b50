import { basename, dirname, join, relative, resolve } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import type { Settings } from '../../protocol/settings.ts';
import { giveWay } from '../../time/pace.ts';
import { uniqueName } from '../local/files.ts';
import { resolveLinks } from '../local/paths.ts';
import { localWorkspace } from '../local/workspace.ts';
import { withLock } from '../lock.ts';
import type { Workspace } from '../workspace.ts';
import { toEdits } from './apply.ts';
import type { Extras } from './extras.ts';
import { build, erase, readExtras } from './folder.ts';
import { Git, type GitEnvironment, gitOn, withoutHeadings } from './git.ts';
import { applyMerge, type ChangedFile, type Clash, changedFiles, DIFF_TREE, planMerge } from './merge.ts';
import { findOrigin, mayRunWorkingFiles } from './origin.ts';
import { readConfig, withOneConfig } from './own-config.ts';
import { leftOut, save, savedCommit, saveFiles, snapshotSource } from './save.ts';
import { backUpStart, forgetKept, markKept, markMerged } from './saved-ref.ts';
import { commitTree } from './snapshot.ts';
import {
  type Applied,
  type Checkout,
  type Conflict,
  type FileEdit,
  isCheckout,
  type Keep,
  MAX_PATCH,
  type Merged,
  type MergeOptions,
  originFolder,
  type Saved,
  type Source,
} from './types.ts';
import { undoEdits } from './undo.ts';

export type { Applied, Checkout, FileEdit, MergeOptions } from './types.ts';

const STEP_BYTES = 8 << 20;

export interface RemoveOptions {
  /** The files that file tools wrote. They are work even in a folder that is named like build output. */
  written?: string[];
  /** Other ignored files are no longer work if they have not changed since this time. */
  expiredBefore?: number;
  /** Asked after the save, by a caller that does not hold its chat. */
  isUnused?(): boolean;
}

/** Private copies of a workspace for writers, and the ways to bring work in and take it back. */
export class Checkouts {
  /** `beforeWrites` is called as a `Journal`'s is, in each merge and undo. */
  constructor(
    private readonly host: GitEnvironment,
    private readonly settings: Settings,
    private readonly beforeWrites: () => void = () => {},
  ) {}

  /** Cuts a checkout from the present files of a folder or of another checkout. Throws if that cannot be done. */
  async create(from: string | Checkout, name: string): Promise<Checkout> {
    const parent = typeof from === 'string' ? await findOrigin(this.host, from, this.settings.trusted) : from;
    await this.#ensure(parent);
    const git = this.#git(parent);
    const files = await snapshotSource(this.host, parent);
    const base = await commitTree(
      git,
      files.tree,
      parent.base ? [parent.base] : [],
      'Uncommitted changes at the start',
    );
    const checkout = this.#describeNew(parent, name, base);
    try {
      await withOneConfig(checkout, () =>
        build(this.host, checkout, base, files, this.settings.get('sandbox.enabled')),
      );
      await Promise.all([git.run(['update-ref', checkout.ref, base, '']), backUpStart(this.host, checkout, base)]);
      markKept(this.host, checkout, base);
      return checkout;
    } catch (error) {
      await erase(this.host, checkout);
      throw error;
    }
  }

  /** Another checkout of the same parent, with the work so far, counted from `base`. `open` puts it on disk. */
  async fork(original: Checkout, name: string, base = original.base): Promise<Checkout> {
    const { commit } = await this.save(original);
    const checkout = this.#describeNew(original.parent, name, base);
    await this.#git(checkout).run(['update-ref', checkout.ref, commit, '']);
    markKept(this.host, checkout, commit);
    return checkout;
  }

  #describeNew(parent: Source, name: string, base: string): Checkout {
    const id = `${name.replace(/\W+/g, '-').replace(/^-|-$/g, '').slice(0, 40) || 'agent'}-${uniqueName()}`;
    const folder = join(resolveLinks(resolve(this.host.home)), 'checkouts', id);
    const top = join(folder, 'files', basename(parent.top));
    return {
      top,
      root: join(top, relative(parent.top, parent.root)),
      repository: parent.repository,
      index: join(folder, 'index'),
      base,
      ref: `refs/coppice/${id}`,
      parent,
    };
  }

  /** Its workspace. One that was removed is put back from its ref, and is then `rebuilt`, and wants `checkout.setup` again. */
  async open(checkout: Checkout): Promise<{ workspace: Workspace; rebuilt: boolean }> {
    const rebuilt = !readExtras(checkout);
    const [{ borrowed, nested, overlays }, config] = await Promise.all([
      this.#present(checkout),
      // If git cannot read it, no save runs a filter either.
      readConfig(this.host, checkout).catch(() => []),
    ]);
    const { top, root, repository, index } = checkout;
    const readOnly = [...borrowed, ...nested.map((name) => join(top, name))];
    const layout = {
      top,
      origin: originFolder(checkout),
      borrowed: readOnly,
      repository,
      state: dirname(index),
      overlays,
    };
    const workspace = localWorkspace({ ...this.host, root, checkout: layout });
    // Each save runs the user's filters in the checkout, outside the sandbox.
    const isPrivate = !config.some(({ key, value }) => mayRunWorkingFiles(`${key}\n${value}`));
    return { workspace: { ...workspace, isPrivate }, rebuilt };
  }

  /** Commits its present files, with the agent's own commits and stash, to its ref. Safe at any time. */
  save(checkout: Checkout): Promise<Saved> {
    return withLock(checkout.ref, () => save(this.host, checkout));
  }

  /** As `save`, but large files wait in the folder: a later step may well delete them, and git would keep them for weeks. */
  async saveStep(checkout: Checkout): Promise<void> {
    await withLock(checkout.ref, () => save(this.host, checkout, { maxBytes: STEP_BYTES }));
  }

  /** Commits only these files, named from its workspace, at a cost that does not grow with the repository. */
  async saveFiles(checkout: Checkout, files: string[]): Promise<void> {
    await withLock(checkout.ref, () => saveFiles(this.host, checkout, files).catch(() => save(this.host, checkout)));
  }

  /** Saves it, then deletes its folder unless something is `unsaved`. End its commands and its own checkouts' first. */
  remove(
    checkout: Checkout,
    { written = [], expiredBefore, isUnused = () => true }: RemoveOptions = {},
  ): Promise<Saved> {
    return withLock(checkout.ref, async () => {
      const saved = await save(this.host, checkout, { expiredBefore });
      if (saved.unsaved.length === 0) saved.unsaved = await leftOut(this.host, checkout, saved.commit, written);
      if (saved.unsaved.length > 0 || !isUnused()) return saved;
      markKept(this.host, checkout, saved.commit);
      await erase(this.host, checkout);
      return saved;
    });
  }

  /** Removes it for good: from then on only its ref leads to its work. */
  async discard(checkout: Checkout, options?: RemoveOptions): Promise<void> {
    const isGone = !readExtras(checkout) || (await this.remove(checkout, options)).unsaved.length === 0;
    if (isGone) forgetKept(this.host, checkout);
  }

  /** Deletes one that holds nobody's work, with its ref. */
  async destroy(checkout: Checkout): Promise<void> {
    await erase(this.host, checkout);
    await this.#git(checkout).run(['update-ref', '-d', checkout.ref]);
    forgetKept(this.host, checkout);
  }

  /** The files that differ from its base in a saved commit. */
  changed(checkout: Checkout, commit: string): Promise<ChangedFile[]> {
    return changedFiles(this.host, checkout, checkout.base, commit);
  }

  /** Its work up to now, as files and a unified diff in which no key is masked. */
  async diff(checkout: Checkout): Promise<{ files: ChangedFile[]; patch: string; commit: string }> {
    const { commit } = await this.save(checkout);
    const options = ['-p', '--no-ext-diff', '--no-textconv'];
    const [files, patch] = await Promise.all([
      this.changed(checkout, commit),
      this.#git(checkout)
        // Enough to tell a cut, even without the last line break.
        .upTo(MAX_PATCH + 2)
        .run([...DIFF_TREE, ...options, checkout.base, commit]),
    ]);
    await giveWay();
    const cut = Buffer.byteLength(patch) > MAX_PATCH ? `\n[Cut. See git diff ${checkout.base} ${checkout.ref}]` : '';
    return { files, commit, patch: withoutHeadings(patch) + cut };
  }

  /**
   * Merges its work into its parent's working files, or changes nothing and names the conflicts.
   * After a follow-up, pass the last merge's `commit` as `since`, unless that merge was undone.
   * With `reviewed`, it throws unless the work is still that commit.
   */
  async merge(
    checkout: Checkout,
    keep: Keep,
    since = checkout.base,
    { reviewed, ...options }: MergeOptions & { reviewed?: string } = {},
  ): Promise<Applied & { commit: string }> {
    const { commit } = await this.save(checkout);
    if (reviewed && reviewed !== commit) {
      throw new UserError(
        'Nothing was merged: the work has changed since it was reviewed. Look at it again.',
        'conflict',
      );
    }
    await this.#ensure(checkout.parent);
    const applied = await withLock(checkout.parent.top, async () => {
      const plan = await planMerge(this.host, checkout, [since, commit], options);
      if (plan.conflicts.length === 0) markMerged(this.host, checkout, commit);
      return applyMerge(this.host, checkout, plan, { keep, beforeWrites: this.beforeWrites });
    });
    return { ...applied, commit };
  }

  /** What `merge` would write now. */
  async previewMerge(
    checkout: Checkout,
    since = checkout.base,
    options: MergeOptions = {},
  ): Promise<{ edits: FileEdit[]; conflicts: Conflict[]; clashes: Clash[]; commit: string }> {
    const { commit } = await this.save(checkout);
    await this.#ensure(checkout.parent);
    const { writes, ...found } = await planMerge(this.host, checkout, [since, commit], options);
    return { edits: toEdits(writes), ...found, commit };
  }

  /** Takes back kept edits, oldest first, of a file tool or a merge. It spares the work of `others`, and else needs no repository. */
  undo(edits: FileEdit[], keep: Keep, others: Merged[] = []): Promise<Applied> {
    return undoEdits(this.host, edits, { keep, beforeWrites: this.beforeWrites }, others);
  }

  /** The files that git tracks in a folder and that are gone. None outside a repository. */
  missing(folder: string): Promise<string[]> {
    return new Git(this.host, folder).list(['ls-files', '-z', '--deleted']).catch(() => []);
  }

  #git({ repository }: Source): Git {
    return gitOn(this.host, repository);
  }

  async #ensure(source: Source): Promise<void> {
    if (isCheckout(source)) await this.#present(source);
  }

  async #present(checkout: Checkout): Promise<Extras> {
    await this.#ensure(checkout.parent);
    return withLock(checkout.ref, async () => {
      const extras = readExtras(checkout);
      if (extras) return extras;
      const commit = await savedCommit(this.host, checkout);
      markKept(this.host, checkout, commit);
      const files = await snapshotSource(this.host, checkout.parent);
      const built = await build(this.host, checkout, commit, files, this.settings.get('sandbox.enabled'));
      await backUpStart(this.host, checkout, commit);
      return built;
    });
  }
}
