// The private checkout that a run works in: entering it, setting it up and saving it, here or on a worker.
import { errorMessage, UserError } from '../protocol/errors.ts';
import { clip, clipStart } from '../protocol/format.ts';
import type { RunHandle } from '../runtime/index.ts';
import { newId } from '../store/database.ts';
import { type Checkout, Checkouts } from '../tools/checkout/index.ts';
import { withLock } from '../tools/lock.ts';

import { runCommand } from './run-command.ts';

export const git = ({ chat }: RunHandle): Checkouts => new Checkouts(chat.services, chat.settings());
export const storedCheckout = (run: RunHandle | undefined) =>
  run?.chat.store.checkouts.get<Checkout>(run.launch.checkout);

/** Whether it has a checkout apart from its parent's folder. Those beneath it work there too. */
export const isIsolated = ({ launch, parent }: RunHandle): boolean => launch.checkout !== parent?.launch.checkout;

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

export async function openCheckout(run: RunHandle): Promise<{ checkout: Checkout; isReady: boolean }> {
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
export async function saveStep(run: RunHandle, only?: string[]): Promise<void> {
  const checkout = storedCheckout(run)?.checkout;
  if (!checkout || run.isEnding || run.chat.isHalted) return;
  const saved = only ? git(run).saveFiles(checkout, only) : git(run).saveStep(checkout);
  await run.raceWithAbort(saved.catch(() => {})); // The save at its ending reports what is wrong.
}
