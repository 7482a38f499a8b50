import { join, relative, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Agent, isLive } from '../../protocol/agent.ts';
import type { AgentChanges, ChangeOutcome, Preview } from '../../protocol/changes.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Settings } from '../../protocol/settings.ts';
import { type RunHandle, requireFolder, type Services } from '../../runtime/index.ts';
import { scratchOfChat } from '../../settings/home.ts';
import { keepRestrictions } from '../../settings/trust.ts';
import type { StoredCheckout } from '../../store/checkouts.ts';
import { StoreError } from '../../store/database.ts';
import type { Edit, ListedEdit } from '../../store/files.ts';
import { storedUnattributed } from '../../store/marks.ts';
import type { Tables } from '../../store/store.ts';
import { giveWay, mapPaced } from '../../time/pace.ts';
import {
  type Applied,
  type Checkout,
  Checkouts,
  type FileEdit,
  type MergeOptions,
} from '../../tools/checkout/index.ts';
import { BUSY } from '../../tools/checkout/types.ts';
import { diffFiles } from '../../tools/files/diff.ts';
import { resolveLinks, within } from '../../tools/local/paths.ts';
import { withLock } from '../../tools/lock.ts';
import { isSecretFile } from '../../tools/secrets/sources.ts';
import { diffEdits, splitPatch } from './patch.ts';
import { changedByCommands } from './unattributed.ts';

const ATTEMPTS = 16;
const QUICK_SCAN_MS = 250;

/** Opens the work of an agent, with those beneath it, for review. Any process may, whoever runs the chat. */
export function openChanges(services: Services, store: Tables, agentId: string): Changes {
  const agent = store.agents.get(agentId);
  const chat = agent && store.chats.get(agent.chatId);
  if (!agent || !chat) throw new UserError(`There is no agent ${agentId}.`, 'not_found');
  return new Changes(services, store, services.settings(chat.folder, chat.settings), chat.folder, agent);
}

/** A file's time tells only of its last change, so what a run's commands changed goes on record as it ends. */
export async function listUnattributed(run: RunHandle): Promise<AgentChanges['unattributed']> {
  const { services, store } = run.chat;
  const scan = async () => openChanges(services, store, run.agent.id).changedByCommands();
  const listed = scan().catch(() => []); // A diff looks again.
  // In a large folder it gives up its slot, so that the agents behind it work meanwhile and share the next scan.
  const quick = await Promise.race([listed, sleep(QUICK_SCAN_MS, undefined, { ref: false })]);
  return quick ?? run.waiting({ reason: 'children', detail: 'Listing changed files' }, listed);
}

class Changes {
  readonly #store: Tables;
  readonly #checkouts: Checkouts;
  /** The owner of the checkout that its parent works in, and that of its own where that is another. */
  readonly #parents: string | undefined;
  readonly #own: string | undefined;
  /** The edits that the attempt under way has kept. */
  readonly #kept: number[] = [];

  constructor(
    private readonly services: Services,
    store: Tables,
    private readonly settings: Settings,
    private readonly folder: string,
    private readonly agent: Agent,
  ) {
    this.#store = store;
    this.#checkouts = new Checkouts(services, settings, () => this.#beforeWrites());
    this.#parents = agent.parentId ? this.#checkoutOwner(agent.parentId) : undefined;
    this.#own = this.#checkoutOwner(agent.id) === this.#parents ? undefined : this.#checkoutOwner(agent.id);
  }

  /** The only way by which what was kept is shown, and so where its secrets are masked. */
  async list(): Promise<AgentChanges> {
    const changes = await this.#listUnmasked();
    const { redactor } = this.services;
    await redactor.scan(this.folder);
    const files = await mapPaced(changes.files, async (file) => ({
      ...file,
      patch: await redactor.maskLargePatch(file.path, file.patch),
    }));
    return { ...changes, files };
  }

  async #listUnmasked(): Promise<AgentChanges> {
    const edits = this.#edits();
    const ofSecretFiles = edits.filter(({ path }) => isSecretFile(path));
    for (const { path, before, after } of await this.#store.files.withContents(ofSecretFiles)) {
      this.services.redactor.learn(path, before);
      this.services.redactor.learn(path, after);
    }
    const canUndo = edits.some(({ undone }) => !undone) || this.#merges().some(({ owner }) => owner === this.#own);
    const stored = this.#stored(this.#own);
    if (stored) {
      this.#requireFolder();
      const { checkout, merged = checkout.base, skipped } = stored;
      const { files, patch, commit } = await this.#checkouts.diff(checkout);
      await giveWay();
      // A patch that was cut ends in half a file, and a line that says so.
      const parts = splitPatch(patch).filter((part) => !/\n\[Cut\. .*\]\n$/.test(part));
      return {
        commit,
        canUndo,
        unattributed: [],
        checkout: { ref: checkout.ref, base: checkout.base },
        files: await mapPaced(files.entries(), ([index, { name, change }]) => {
          const path = relative(checkout.root, join(checkout.top, name));
          return { path, change, patch: parts[index] ?? '', skipped: skipped.includes(name) || undefined };
        }),
        canMerge: commit !== merged && (files.length > 0 || canUndo),
      };
    }
    const shown = canUndo ? edits.filter(({ undone }) => !undone) : edits;
    const files = await diffEdits(this.services, await this.#store.files.withContents(shown), (path) =>
      this.#shown(path),
    );
    // In a checkout, its owner's diff has all that commands did.
    const agents = this.#parents || this.#own ? [] : this.#sharing(this.agent);
    const seen = [
      ...agents.flatMap(({ id }) => storedUnattributed(this.#store.db, id)),
      ...(await this.changedByCommands(agents)),
    ];
    const unattributed = [...new Map(seen.map((file) => [file.path, file])).values()];
    return { files, unattributed, canUndo, canMerge: false };
  }

  /** The files that its private checkout has changed, named from its workspace, and the commit that has them. */
  async checkoutFiles(): Promise<{ paths: string[]; commit: string }> {
    const { checkout } = this.#mergeable();
    const { commit } = await this.#checkouts.save(checkout);
    const files = await this.#checkouts.changed(checkout, commit);
    return { paths: await mapPaced(files, ({ name }) => relative(checkout.root, join(checkout.top, name))), commit };
  }

  /** As far as the shared folder can tell now. */
  changedByCommands(agents = [this.agent]): Promise<AgentChanges['unattributed']> {
    const workspace = this.services.workspace(this.folder);
    const denyRead = this.settings.get('sandbox.denyRead');
    const reach = { scratch: join(this.#scratch, this.agent.id), read: [], denyRead, deny: [] };
    return changedByCommands(this.#store, agents, { workspace, reach, checkouts: this.#checkouts });
  }

  /**
   * Brings a private checkout's work into its parent's files. Only what is new since the last merge is carried over.
   * Files to `skip` are marked as such, and no later merge brings what was left out: the parent has taken them on.
   * `reviewed` is the `commit` that was shown.
   */
  async merge(options: MergeOptions & { reviewed?: string } = {}): Promise<ChangeOutcome> {
    const { owner } = this.#mergeable();
    return this.#exclusively(async () => {
      const stored = this.#mergeable();
      const { checkout, merged } = stored;
      const leftOut = await this.#unmergedAmong(stored, options.skip ?? []);
      const keep = (edits: FileEdit[]) => this.#keep(owner, edits, 'merge');
      const applied = await this.#checkouts.merge(checkout, keep, merged, options);
      if (applied.conflicts.length > 0) return applied;
      this.#store.checkouts.setMerged(owner, applied.commit, [...stored.skipped, ...leftOut]);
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
    const files = await diffFiles(await mapPaced(edits, (edit) => ({ ...edit, path: this.#shown(edit.path) })));
    return {
      files,
      version: commit,
      conflicts: conflicts.map(({ path, reason }) => ({ path: this.#shown(path), reason })),
    };
  }

  #mergeable(): StoredCheckout<Checkout> & { owner: string } {
    const owner = this.#own;
    const stored = this.#stored(owner);
    if (!owner || !stored) throw this.#refusal('has no private checkout, so there is nothing to merge');
    return { ...stored, owner };
  }

  /** Takes back what its file tools and merges wrote in its parent's folder, and keeps what others have done since. */
  undo(): Promise<ChangeOutcome> {
    return this.#exclusively(async () => {
      const edits = this.#edits().filter(({ undone }) => !undone);
      const owners = this.#own ? [this.#own] : this.#sharing(this.agent).flatMap(({ id }) => this.#childrenOf(id));
      const merges = this.#merges();
      const own = merges.filter(({ owner }) => owners.includes(owner));
      if (edits.length + own.length === 0) {
        throw this.#refusal(this.#own ? 'has nothing merged, so there is nothing to undo' : 'has no edits to undo');
      }
      const place = this.#stored(this.#parents);
      if (place) await this.#checkouts.open(place.checkout);
      const others = merges.filter((merge) => !own.includes(merge));
      const applied = await this.#checkouts.undo(
        await this.#store.files.withContents(edits),
        (written) => this.#keep(this.agent.id, written, 'undo'),
        others,
      );
      if (applied.conflicts.length > 0) return applied;
      this.#store.files.markUndone(edits.map(({ id }) => id));
      for (const { owner } of own) this.#store.checkouts.setMerged(owner, undefined);
      return applied;
    });
  }

  #requireFolder(): void {
    requireFolder({ id: this.agent.chatId, folder: this.folder });
  }

  #checkIdle(): void {
    const writers = this.#own ? this.#store.agents.children(this.agent.parentId ?? '', this.agent.call ?? 0) : [];
    const working = [this.agent, ...writers.filter(({ id }) => this.#checkoutOwner(id) === this.#own)];
    const live = working.find(({ state }) => isLive(state));
    if (live) throw this.#refusal('is still working. Wait for it, or stop it first', live);
  }

  #exclusively(apply: () => Promise<Applied>): Promise<ChangeOutcome> {
    return withLock(`changes ${this.agent.chatId}`, async () => {
      this.#requireFolder();
      this.#checkIdle();
      keepRestrictions(this.services.home, this.folder);
      const { changed, conflicts } = await this.#retryWhileBusy(apply);
      await this.#store.db.committed();
      return {
        changed: await mapPaced(changed, (path) => this.#shown(path)),
        conflicts: conflicts.map(({ path, reason }) => ({ path: this.#shown(path), reason })),
      };
    });
  }

  /** Starts again where a file changed under an attempt, as it does when several processes merge at once. */
  async #retryWhileBusy(apply: () => Promise<Applied>): Promise<Applied> {
    for (let attempt = 1; ; attempt++) {
      const applied = await apply();
      const kept = this.#kept.splice(0);
      if (applied.conflicts.length === 0) return applied;
      this.#store.files.markUndone(kept); // They were never written.
      if (attempt === ATTEMPTS || applied.conflicts.some(({ reason }) => reason !== BUSY)) return applied;
    }
  }

  async #keep(agentId: string, edits: FileEdit[], via: Edit['via']): Promise<void> {
    const { files, db } = this.#store;
    const commits = new Set<Promise<void>>();
    for (const edit of edits) {
      await giveWay();
      await files.stageEdit(edit);
      this.#kept.push(files.keepEdit(this.agent.chatId, { ...edit, agentId, via }));
      commits.add(db.committed());
    }
    await Promise.all(commits);
  }

  /** A last check and its writes follow in this tick. With the lock, no merge in another process comes between them. */
  #beforeWrites(): void {
    this.#requireFolder();
    try {
      this.#store.db.begin();
    } catch (error) {
      // The edits are on record already, so a shutdown lets the writes finish.
      if (!(error instanceof StoreError)) throw error;
    }
  }

  /** The chat's checkouts that have work merged. */
  #merges() {
    return this.#store.checkouts.inChat<Checkout>(this.agent.chatId).flatMap(({ owner, checkout, merged: commit }) => {
      const by = this.#store.agents.get(owner)?.nickname ?? owner;
      return commit && commit !== checkout.base ? { owner, by, checkout, commit } : [];
    });
  }

  #childrenOf(agentId: string): string[] {
    return this.#store.agents.children(agentId).map(({ id }) => id);
  }

  /** All that was written in its parent's folder on its account, oldest first. */
  #edits(): ListedEdit[] {
    const { agents, files } = this.#store;
    const of = (id: string, via: Edit['via']) => files.edits(this.agent.chatId, id, via);
    if (this.#own) return of(this.#own, 'merge');
    const scratch = resolveLinks(this.#scratch);
    return this.#sharing(this.agent)
      .flatMap(({ id }) => [...of(id, 'tool'), ...agents.children(id).flatMap((child) => of(child.id, 'merge'))])
      .filter(({ path }) => !within(scratch, path))
      .sort((a, b) => a.id - b.id);
  }

  /** The agent, and those beneath it that work in the same folder. */
  #sharing(agent: Agent): Agent[] {
    const children = this.#store.agents
      .children(agent.id)
      .filter(({ id }) => this.#checkoutOwner(id) === this.#parents);
    return [agent, ...children.flatMap((child) => this.#sharing(child))];
  }

  get #scratch(): string {
    return scratchOfChat(this.services.home, this.agent.chatId);
  }

  #checkoutOwner(agentId: string): string | undefined {
    return this.#store.agents.launch(agentId).checkout;
  }

  #stored(owner: string | undefined) {
    return this.#store.checkouts.get<Checkout>(owner);
  }

  #root: string | undefined;

  #shown(path: string): string {
    this.#root ??= this.#stored(this.#parents)?.checkout.root ?? resolveLinks(this.folder);
    return within(this.#root, path) ? relative(this.#root, path) : path;
  }

  #refusal(why: string, agent = this.agent): UserError {
    return new UserError(`${agent.parentId ? agent.nickname : 'The chat'} ${why}.`, 'conflict');
  }
}
