// A run's time in a private checkout: entering it, saving each step, and leaving it.
import { errorMessage, UserError } from '../../protocol/errors.ts';
import { clip, clipStart } from '../../protocol/format.ts';
import { type RunHandle, type RunHooks, runCommand, type Verdict } from '../../runtime/index.ts';
import { newId } from '../../store/database.ts';
import { type Checkout, Checkouts } from '../../tools/checkout/index.ts';
import { withLock } from '../../tools/lock.ts';

const FILES_ON_RECORD = 1000;
const WHOLE_CHAT =
  "You work in a private copy of that folder, which the user will review and merge. Use relative paths. Never try to bring your work into the user's files yourself.";

const git = ({ chat }: RunHandle): Checkouts => new Checkouts(chat.services, chat.settings());
const storedCheckout = (run: RunHandle | undefined) => run?.chat.store.checkouts.get<Checkout>(run.launch.checkout);

/** Whether it has a checkout apart from its parent's folder. Those beneath it work there too. */
const isIsolated = ({ launch, parent }: RunHandle): boolean => launch.checkout !== parent?.launch.checkout;

export function checkoutHooks(run: RunHandle): RunHooks {
  /** The files that this step's calls wrote. Undefined once a call may have written any. */
  let written: string[] | undefined = [];
  return {
    async start() {
      // Another feature may have entered it already, to serve it from elsewhere.
      if (run.workspace === run.chat.workspace) await enterCheckout(run);
    },
    prompt: () => WHOLE_CHAT,
    async beforeStep() {
      // A read-only chat leaves the set-up for when it may write, as after its plan is approved.
      if (!run.parent && storedCheckout(run)?.ready === false) await setUpCheckout(run);
    },
    afterCall({ id, tool, result }) {
      if (run.state.writing.has(id) && !tool?.namesChange) written = undefined;
      else if (result.changed) written?.push(result.changed);
      return undefined;
    },
    async afterStep() {
      const files = written;
      written = [];
      if (files?.length !== 0) await saveStep(run, files);
    },
    // What later features run must see the chat's own files.
    async leave() {
      await openCheckout(run);
    },
    end: (verdict) => leaveCheckout(run, verdict),
  };
}

/**
 * Gives a run the private checkout that it works in, cutting it or putting it back as needed. `relocate` may then serve
 * it from elsewhere, and returns whether the copy there is new and so must be set up.
 */
export async function enterCheckout(
  run: RunHandle,
  relocate?: (checkout: Checkout) => Promise<boolean>,
): Promise<void> {
  const { chat } = run;
  // The slot comes before the lock: a run that held the lock while it queued would keep others from being stopped.
  await run.acquireSlot();
  const isBeingSetUp = storedCheckout(run)?.ready === false;
  // When they are resumed, agents that share a checkout all arrive at once.
  const entered = withLock(`enter ${run.launch.checkout}`, async () => {
    const { checkout, isReady } = await run.working(() => openCheckout(run));
    const isNewThere = await relocate?.(checkout);
    if (isReady && !isNewThere) return;
    if (chat.settings().get('checkout.setup')) chat.approvals.withdrawAbandoned(run.agent.id);
    await setUpCheckout(run);
  });
  if (!isBeingSetUp) return entered;
  // The agent that sets it up may need the slot that this one holds.
  await run.waiting({ reason: 'children', detail: 'Waiting for its checkout' }, run.raceWithAbort(entered));
  run.signal.throwIfAborted();
}

async function openCheckout(run: RunHandle): Promise<{ checkout: Checkout; isReady: boolean }> {
  const { chat, agent, launch } = run;
  const stored = storedCheckout(run);
  const from = storedCheckout(run.parent)?.checkout ?? chat.folder;
  const checkout = stored?.checkout ?? (await git(run).create(from, agent.nickname));
  if (!stored) chat.store.checkouts.add(chat.id, launch.checkout as string, checkout);
  const { workspace, rebuilt } = await git(run).open(checkout);
  run.setWorkspace(workspace);
  if (rebuilt && stored?.ready) chat.store.checkouts.setReady(stored.owner, false);
  // A crash may have come in the middle of a step.
  if (stored && !rebuilt && isIsolated(run)) await saveStep(run);
  if (isIsolated(run) && !agent.checkout) {
    run.update({ checkout: { ref: checkout.ref, base: checkout.base } });
    run.append({ kind: 'note', text: `It works in a private checkout, from commit ${checkout.base.slice(0, 10)}.` });
  }
  return { checkout, isReady: Boolean(stored?.ready) && !rebuilt };
}

/** Runs `checkout.setup`, which only the user's own settings and a trusted folder's can name. */
export async function setUpCheckout(run: RunHandle): Promise<void> {
  const { chat, launch } = run;
  const command = chat.settings().get('checkout.setup');
  if (command && run.access().mode === 'read-only') return;
  if (command) {
    // Each new copy of the files needs it anew, so no two steps share a key.
    const note = { text: `Setting up its checkout: ${command}` };
    const { error, text } = await run.once(`set up ${newId()}`, note, (context) =>
      runCommand(command, context, { access: 'write' }).then(
        // Without `ran`, it does not count among the agent's own commands.
        ({ text, error }) => ({ text, error }),
        (refusal) => ({ text: errorMessage(refusal), error: true }),
      ),
    );
    if (error) throw new UserError(`checkout.setup did not pass: ${clip(clipStart(text, 1000), 1000)}`);
  }
  chat.store.checkouts.setReady(launch.checkout as string, true);
}

/** A kill leaves no time to save, so an agent goes on to its next step only once its ref has the last. */
async function saveStep(run: RunHandle, only?: string[]): Promise<void> {
  const checkout = storedCheckout(run)?.checkout;
  if (!checkout || run.isEnding || run.chat.isHalted) return;
  const saved = only ? git(run).saveFiles(checkout, only) : git(run).saveStep(checkout);
  await run.raceWithAbort(saved.catch(() => {})); // The save at its ending reports what is wrong.
}

/** Saves an isolated run's work to its ref, whatever the verdict, and frees the disk once nobody needs the files. */
async function leaveCheckout(run: RunHandle, verdict: Verdict): Promise<Verdict> {
  const { chat, agent, launch } = run;
  // A halt leaves things as a crash would, for the process that takes the chat next.
  const stored = chat.isHalted ? undefined : storedCheckout(run);
  if (!stored || !isIsolated(run)) return verdict;
  const { owner, checkout } = stored;
  const notes = [verdict.detail];
  let { facts } = verdict;
  // A chat's next turn goes on in it, with the servers and the build output of this one.
  const isChats = !run.parent;
  if (!isChats) {
    notes.push(chat.processes.endWith(agent.id));
    await chat.processes.endAllOf((id) => chat.store.agents.launch(id).checkout === launch.checkout);
  }
  notes.push(run.workspace.leftBehind?.());
  try {
    // The next step of a chain goes on in it, and so may a process that has taken over the chat.
    const shares = (other: RunHandle): boolean => other.launch.checkout === launch.checkout && !other.isEnding;
    const isNeeded = isChats || chat.isHalted || [...chat.runs.values()].some(shares);
    if (!isNeeded) chat.store.checkouts.setReady(owner, false);
    const written = chat.store.files.writtenIn(checkout.top);
    const {
      commit,
      unsaved,
      setAside = [],
      putBack = [],
    } = await (isNeeded ? git(run).save(checkout) : git(run).remove(checkout, { written }));
    if (unsaved.length > 0) notes.push(`Its ref lacks ${clip(unsaved.join('; '), 300)}. See ${checkout.top}.`);
    if (setAside.length > 0) {
      const commits = clip(setAside.map((id) => id.slice(0, 10)).join(', '), 300);
      notes.push(`A merge leaves out what it stashed or left on another branch, which is in ${commits}.`);
    }
    if (putBack.length > 0) {
      const names = clip(putBack.join(', '), 300);
      notes.push(
        `Git took uncommitted or merged changes out of ${names} in its checkout. A merge leaves those in place.`,
      );
    }
    const neverRan = verdict.state === 'not_started' || (launch.after && run.inbox.has((mail) => mail.brief));
    if (neverRan) return verdict;
    run.update({ checkout: { ref: checkout.ref, base: checkout.base } });
    const files = await git(run).changed(checkout, commit);
    facts = {
      ...facts,
      filesChanged: files.slice(0, FILES_ON_RECORD).map(({ name }) => name),
      checkout: agent.checkout,
    };
  } catch (error) {
    notes.push(`Its work could not be saved (${errorMessage(error)}), so its files are kept in ${checkout.top}.`);
  }
  return { ...verdict, facts, detail: notes.filter(Boolean).join(' ') || undefined };
}
