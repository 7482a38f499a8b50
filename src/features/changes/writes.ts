// A run's programs, each between a snapshot before it and one after.
import { join } from 'node:path';
import { noteEnd, watchSpan } from '../../history/snapshots/crash-time.ts';
import { findRepository, GitView, type Place } from '../../history/snapshots/git-view.ts';
import { Mirror, mirrorFolder } from '../../history/snapshots/mirror.ts';
import { failure, prepareMirror, type Seen, snapshot, type Unkept } from '../../history/snapshots/snapshot.ts';
import type { Intent } from '../../protocol/access.ts';
import { isAllowed } from '../../protocol/chat.ts';
import { errorMessage } from '../../protocol/errors.ts';
import { listFiles, type OpenWrite, Refusal, type RunHandle, type Write } from '../../runtime/index.ts';
import type { Span } from '../../store/spans.ts';
import { Git } from '../../tools/checkout/git.ts';
import type { Checkout } from '../../tools/checkout/types.ts';
import { startChore } from '../../tools/chores.ts';
import { within } from '../../tools/local/paths.ts';
import { endangered, mayDestroy, onlyReads } from './danger.ts';
import { fewEnough } from './protection.ts';

const TOO_MANY =
  'This folder has more files that are too large to keep than can be made read-only. Undo could not bring them back.';

type Safeguard = 'snapshot' | 'protection';

export class Writes {
  /** Ends each of its spans that is open. */
  readonly #open = new Set<() => Promise<void>>();
  readonly #ending = new Set<Promise<void>>();
  /** The user knows that its commands run without these. */
  readonly #goesWithout = new Set<Safeguard>();

  constructor(private readonly run: RunHandle) {}

  /** An engine's own sub-agents work in their parent's workspace, with no checkout of their own on record. */
  get #place(): Place {
    const { chat, workspace } = this.run;
    let owner: RunHandle | undefined = this.run;
    while (owner && !owner.launch.checkout) owner = owner.parent;
    const stored = chat.store.checkouts.get<Checkout>(owner?.launch.checkout);
    if (!stored || !within(stored.checkout.top, workspace.root)) return { root: workspace.root };
    return { root: workspace.root, checkout: stored.checkout, isHidden: stored.owner !== chat.id };
  }

  #snapshot(): Promise<Seen> {
    const { services, store, id } = this.run.chat;
    return snapshot(services, store, id, this.#place);
  }

  /** Does the work of a first snapshot in the background. */
  prepare(): void {
    startChore((closing) => prepareMirror(this.run.chat.services, this.#place, closing));
  }

  /** Puts on record what running commands have changed so far. If that fails, their own ends will tell. */
  async catchUp(): Promise<void> {
    await this.#snapshot().catch(() => {});
  }

  /** Objects to a command that looks as though it would destroy what no snapshot has. A checkout has only copies. */
  async objection(intent: Intent): Promise<{ ask: string } | undefined> {
    if (this.#place.checkout || !mayDestroy(intent)) return undefined;
    const unkept = this.#snapshot().then(
      (seen) => seen.unkept,
      () => [],
    );
    await this.run.raceWithAbort(unkept);
    this.run.signal.throwIfAborted();
    const names = await this.#endangered(intent, await unkept);
    if (names.length === 0) return undefined;
    return {
      ask: `It may destroy what is too large to keep, and Undo could not bring that back: ${listFiles(names)}.`,
    };
  }

  #endangered(intent: Intent, unkept: Unkept): Promise<string[]> {
    const { services } = this.run.chat;
    const place = this.#place;
    const git = new GitView(services, place.root, findRepository(services, place), new Git(services, place.root));
    return endangered(intent, place.root, unkept, (name) => git.isIgnored(name));
  }

  async begin(write: Write): Promise<OpenWrite | undefined> {
    const { via, call, command = '', intent } = write;
    if (intent && onlyReads(intent)) return undefined;
    const { run } = this;
    const { chat, agent, workspace } = run;
    const fields = { chatId: chat.id, folder: workspace.root, agentId: agent.id, call, via, begunAt: Date.now() };
    const id = chat.store.spans.open({ ...fields, command });
    let seen: Seen;
    try {
      const taken = this.#snapshot();
      await run.raceWithAbort(taken);
      run.signal.throwIfAborted();
      seen = await taken;
    } catch (error) {
      chat.unlessHalted(() => chat.store.spans.close(id));
      run.signal.throwIfAborted();
      const warning = `No snapshot of the folder could be taken (${errorMessage(error)}), so what commands change cannot be undone.`;
      await this.#askToGoWithout('snapshot', write, warning);
      chat.store.gaps.add(chat.id, failure(fields, `its snapshot failed (${errorMessage(error)})`));
      return undefined;
    }
    const span = this.#follow(id);
    const readOnly = await this.#toProtect(seen.unkept, intent);
    if (!readOnly && !this.#goesWithout.has('protection')) {
      // What the user saves while they think is not the command's work.
      await span.end();
      await this.#askToGoWithout('protection', write, TOO_MANY);
      return this.begin(write);
    }
    // The model can go on meanwhile: whatever writes next, or reads the history, waits for this snapshot.
    const end = seen.isSlow && via === 'command' ? async () => void span.end() : span.end;
    return { ...span, end, readOnly: readOnly ?? [] };
  }

  /** What of the user's is not kept, but for what they have just been asked about. Undefined if that is too much. */
  async #toProtect(unkept: Unkept, intent: Intent | undefined): Promise<string[] | undefined> {
    // Commits must still work in the workspace's own repository.
    const names = unkept.filter((name) => name !== '.git');
    if (names.length === 0 || !intent || this.#place.checkout) return [];
    const allowed = new Set(await this.#endangered(intent, names));
    return fewEnough(names.filter((name) => !allowed.has(name)))?.map((name) => join(this.run.workspace.root, name));
  }

  /** Asks, or where no question is due warns, once for each kind of risk. */
  async #askToGoWithout(safeguard: Safeguard, { intent }: Write, warning: string): Promise<void> {
    const { run } = this;
    const { chat } = run;
    if (this.#goesWithout.has(safeguard)) return;
    const { mode, asks } = run.access();
    if (intent && mode !== 'full' && !this.#place.checkout) {
      const question = { kind: 'tool' as const, intent: { ...intent, rules: [], warning }, input: '{}' };
      const asked = asks && chat.approvals.askAside(run, `no ${safeguard} ${run.agent.id}`, question, run.signal);
      if (asked)
        await run.pausing(
          { reason: 'approval', detail: `No ${safeguard}` },
          asked.then(() => {}),
        );
      const answer = (await asked) || undefined;
      if (!answer || !isAllowed(answer)) throw new Refusal(`Not run: this needs approval. ${warning}`, answer);
    }
    run.append({ kind: 'note', warns: true, text: warning });
    this.#goesWithout.add(safeguard);
  }

  #follow(id: number): Omit<OpenWrite, 'readOnly'> {
    const { chat } = this.run;
    const { home } = chat.services;
    const unwatch = watchSpan(home, id);
    const settle = (changes: Partial<Span>): Promise<void> => {
      chat.unlessHalted(() => chat.store.spans.update(id, changes));
      if (chat.isHalted) return Promise.resolve();
      // A span whose snapshot fails stays on record, and the next one takes it up.
      const settled = this.catchUp().finally(() => this.#ending.delete(settled));
      this.#ending.add(settled);
      return settled;
    };
    const end = async (changes?: Partial<Span>): Promise<void> => {
      if (!this.#open.delete(end)) return;
      if (chat.isHalted) noteEnd(home, id);
      await settle({ ...changes, endedAt: Date.now() }).finally(unwatch);
    };
    this.#open.add(end);
    return {
      end: () => end(),
      detach(exited) {
        chat.store.spans.update(id, { background: true });
        // One that ends by itself was a job, and not a server beside which the user worked.
        exited.then((exit) => end({ background: exit === null })).catch(() => {});
      },
      credit: (agentId, call, command) => settle({ agentId, call, command }),
    };
  }

  /** Records the last changes. What a background command does after its agent's run is nobody's. */
  async finish(): Promise<void> {
    const { run } = this;
    await Promise.all([...[...this.#open].map((end) => end()), ...this.#ending]);
    const { root, checkout } = this.#place;
    const { services, store, isHalted } = run.chat;
    const isLeaving = checkout && run.parent && run.parent.workspace.root !== root;
    if (!isLeaving || isHalted || store.spans.inFolder(root).length > 0) return;
    await Mirror.remove(services.home, mirrorFolder(services.home, root));
  }
}
