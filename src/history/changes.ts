import { join, relative, resolve } from 'node:path';
import { type Agent, isLive } from '../protocol/agent.ts';
import type { AgentChanges, ChangeOutcome, MergeConflict, Preview } from '../protocol/changes.ts';
import { UserError } from '../protocol/errors.ts';
import { listFiles, type Services } from '../runtime/index.ts';
import type { StoredCheckout } from '../store/checkouts.ts';
import type { Tables } from '../store/store.ts';
import { mapPaced } from '../time/pace.ts';
import type { Checkout, Checkouts, FileEdit, MergeOptions } from '../tools/checkout/index.ts';
import { diffFiles } from '../tools/files/diff.ts';
import { describeClash } from './conflicts.ts';
import { type History, openHistory, type Work } from './history.ts';
import { splitPatch } from './patch.ts';

const canTakeBack = ({ edits, gaps }: Work): boolean =>
  [...edits, ...gaps.filter(({ kind }) => kind === 'folder' || kind === 'repository')].some(({ undone }) => !undone);

/** Opens the work of an agent, with those beneath it, for review. Any process may, whoever runs the chat. */
export const openChanges = (services: Services, store: Tables, agentId: string): Changes =>
  new Changes(services, store, store.agents.require(agentId));

class Changes {
  readonly #checkouts: Checkouts;
  /** The owner of the checkout that its parent works in, and that of its own where that is another. */
  readonly #parents: string | undefined;
  readonly #own: string | undefined;
  readonly #history: History;

  constructor(
    private readonly services: Services,
    private readonly store: Tables,
    private readonly agent: Agent,
  ) {
    this.#history = openHistory(services, store, agent.chatId);
    this.#checkouts = this.#history.checkouts;
    this.#parents = agent.parentId ? this.#checkoutOwner(agent.parentId) : undefined;
    this.#own = this.#checkoutOwner(agent.id) === this.#parents ? undefined : this.#checkoutOwner(agent.id);
  }

  async list(): Promise<AgentChanges> {
    const work = await this.#work();
    const { edits } = work;
    const canUndo = canTakeBack(work) || this.#history.merges().some(({ owner }) => owner === this.#own);
    const stored = this.#stored(this.#own);
    if (stored) {
      this.#history.requireFolder();
      const { checkout, merged = checkout.base, skipped } = stored;
      const { files, patch, commit } = await this.#checkouts.diff(checkout);
      // A patch that was cut ends in half a file, and a line that says so.
      const parts = splitPatch(patch).filter((part) => !/\n\[Cut\. .*\]\n$/.test(part));
      const exact = await mapPaced(files.entries(), ([index, { name, change }]) => {
        const path = relative(checkout.root, join(checkout.top, name));
        return { path, change, patch: parts[index] ?? '', skipped: skipped.includes(name) || undefined };
      });
      return {
        commit,
        canUndo,
        notKept: [],
        unattributed: [],
        checkout: { ref: checkout.ref, base: checkout.base },
        files: await (await this.#history.views()).patches(exact),
        canMerge: commit !== merged && (files.length > 0 || canUndo),
      };
    }
    const shown = canUndo ? edits.filter(({ undone }) => !undone) : edits;
    const files = [...(await this.#history.diff(shown)), ...this.#history.lostHistory(work)];
    const notKept = this.#history.notKept(work);
    const unattributed = notKept.flatMap(({ kind, path }) => (kind === 'unclaimed' ? { path, deleted: false } : []));
    return { files, notKept, unattributed, canUndo, canMerge: false };
  }

  /** The files that its private checkout has changed, named from its workspace, and the commit that has them. */
  async checkoutFiles(): Promise<{ paths: string[]; commit: string }> {
    const { checkout } = this.#mergeable();
    const { commit } = await this.#checkouts.save(checkout);
    const files = await this.#checkouts.changed(checkout, commit);
    return { paths: await mapPaced(files, ({ name }) => relative(checkout.root, join(checkout.top, name))), commit };
  }

  /**
   * Brings a private checkout's work into its parent's files. Only what is new since the last merge is carried over.
   * Files to `skip` are marked as such, and no later merge brings what was left out: the parent has taken them on.
   * `reviewed` is the `commit` that was shown, and `call` the parent's call that merges.
   */
  async merge(options: MergeOptions & { reviewed?: string; call?: number } = {}): Promise<ChangeOutcome> {
    const { owner } = this.#mergeable();
    return this.#history.apply(async () => {
      this.#checkIdle();
      const stored = this.#mergeable();
      const { checkout, merged } = stored;
      const leftOut = await this.#unmergedAmong(stored, options.skip ?? []);
      const keep = (edits: FileEdit[]) =>
        this.#history.journal.keep(edits, { agentId: owner, call: options.call, via: 'merge' });
      const applied = await this.#checkouts.merge(checkout, keep, merged, options);
      if (applied.conflicts.length > 0) return applied;
      const { top, root } = checkout.parent;
      const refused = (options.choices ?? [])
        .flatMap(({ path, take }) => (take === 'ours' ? resolve(root, path) : []))
        .flatMap((path) => (applied.changed.includes(path) ? [] : relative(top, path)));
      this.store.checkouts.setMerged(owner, applied.commit, [...stored.skipped, ...leftOut, ...refused]);
      return applied;
    });
  }

  /** Which of the files to `skip` have work that is not merged yet, by their names in the repository. */
  async #unmergedAmong({ checkout, merged = checkout.base }: StoredCheckout<Checkout>, skip: string[]) {
    if (skip.length === 0) return [];
    const { commit } = await this.#checkouts.save(checkout);
    const files = await this.#checkouts.changed({ ...checkout, base: merged }, commit);
    const { top, root } = checkout.parent;
    const names = skip.map((path) => relative(top, resolve(root, path)));
    return files.map(({ name }) => name).filter((name) => names.includes(name));
  }

  /** What `merge` would now do to its parent's files. Nothing in it is masked. */
  async previewMerge(options: MergeOptions = {}): Promise<Preview & Pick<ChangeOutcome, 'conflicts'>> {
    const { checkout, merged } = this.#mergeable();
    this.#checkIdle();
    const { edits, conflicts, commit } = await this.#checkouts.previewMerge(checkout, merged, options);
    const files = await diffFiles(await mapPaced(edits, (edit) => ({ ...edit, path: this.#history.shown(edit.path) })));
    return {
      files,
      version: commit,
      conflicts: conflicts.map(({ path, reason }) => ({ path: this.#history.shown(path), reason })),
    };
  }

  /** What stands in the way of `merge` now, with secrets masked. */
  async conflicts(): Promise<MergeConflict[]> {
    if (!this.#own) return [];
    const { checkout, merged } = this.#mergeable();
    this.#checkIdle();
    const { conflicts, clashes } = await this.#checkouts.previewMerge(checkout, merged);
    if (conflicts.length === 0) return [];
    const views = await this.#history.views();
    return mapPaced(conflicts, async ({ path, reason }) => {
      const clash = clashes.find((each) => each.path === path);
      const sides = clash && (await describeClash(this.services, this.store, views, clash));
      return { path: this.#history.shown(path), reason, version: '', regions: [], others: [], sides: [], ...sides };
    });
  }

  #mergeable(): StoredCheckout<Checkout> & { owner: string } {
    const owner = this.#own;
    const stored = this.#stored(owner);
    if (!owner || !stored) throw this.#refusal('has no private checkout, so there is nothing to merge');
    return { ...stored, owner };
  }

  /** Takes back what it did in its parent's folder, and keeps what others have done since. */
  async undo(): Promise<ChangeOutcome> {
    this.#checkIdle();
    const work = await this.#work();
    const owners = this.#own ? [this.#own] : this.#sharing(this.agent).flatMap(({ id }) => this.#childrenOf(id));
    const merges = this.#history.merges().flatMap(({ owner }) => (owners.includes(owner) ? owner : []));
    if (!canTakeBack(work) && merges.length === 0) {
      if (this.#own) throw this.#refusal('has nothing merged, so there is nothing to undo');
      const left = this.#history.notKept(work).map(({ path, reason }) => `${path} (${reason})`);
      throw this.#refusal(
        `has no edits to undo${left.length > 0 ? `. What it did cannot be taken back: ${listFiles(left)}` : ''}`,
      );
    }
    const outcome = await this.#history.takeBack({ ...work, merges }, { agentId: this.agent.id, via: 'undo' });
    const marked = new Set(
      work.edits.flatMap((edit) => (edit.uncertain && !edit.undone ? this.#history.shown(edit.path) : [])),
    );
    const uncertain = outcome.changed.filter((path) => marked.has(path));
    return uncertain.length > 0 ? { ...outcome, uncertain } : outcome;
  }

  #checkIdle(): void {
    const writers = this.#own ? this.store.agents.children(this.agent.parentId ?? '', this.agent.call ?? 0) : [];
    const working = [this.agent, ...writers.filter(({ id }) => this.#checkoutOwner(id) === this.#own)];
    const live = working.find(({ state }) => isLive(state));
    if (live) throw this.#refusal('is still working. Wait for it, or stop it first', live);
  }

  #childrenOf(agentId: string): string[] {
    return this.store.agents.children(agentId).map(({ id }) => id);
  }

  /** All that was done in its parent's folder on its account. */
  async #work(): Promise<Work> {
    if (!this.#own) return this.#history.work(this.agent.id);
    return { edits: this.store.files.edits(this.agent.chatId, this.#own, 'merge'), gaps: [] };
  }

  /** The agent, and those beneath it that work in the same folder. */
  #sharing(agent: Agent): Agent[] {
    const children = this.store.agents.children(agent.id).filter(({ id }) => this.#checkoutOwner(id) === this.#parents);
    return [agent, ...children.flatMap((child) => this.#sharing(child))];
  }

  #checkoutOwner(agentId: string): string | undefined {
    return this.store.agents.launch(agentId).checkout;
  }

  #stored(owner: string | undefined) {
    return this.store.checkouts.get<Checkout>(owner);
  }

  #refusal(why: string, agent = this.agent): UserError {
    return new UserError(`${agent.parentId ? agent.nickname : 'The chat'} ${why}.`, 'conflict');
  }
}
