import { messageOf, UserError } from '../../protocol/errors.ts';
import { clip, tailOf } from '../../protocol/format.ts';
import { withLock } from '../../tools/lock.ts';
import { contextFor } from '../calls/calls.ts';
import { accessOf } from '../calls/gate.ts';
import { runOwnCommand } from '../calls/own-command.ts';
import type { Run } from '../run/run.ts';
import type { Verdict } from '../services.ts';
import { keepPrints } from './key-prints.ts';
import { checkoutsOf, saveStep, storedFor } from './stored.ts';

const FILES_ON_RECORD = 1000;

/** Whether it has a checkout apart from its parent's folder. Those beneath it work there too. */
const isIsolated = ({ launch, parent }: Run): boolean => launch.checkout !== parent?.launch.checkout;

/** Gives a run the private checkout that it works in, cutting it or putting it back as needed. */
export async function enterCheckout(run: Run, owner: string): Promise<void> {
  const { session, agent } = run;
  keepPrints(session.services.home, session.secrets());
  // When they are resumed, agents that share a checkout all arrive at once.
  const isUnready = storedFor(run, owner)?.ready === false;
  const entered = withLock(`enter ${owner}`, async () => {
    const ready = await run.activity.working(async () => {
      const checkouts = await checkoutsOf(run);
      const stored = storedFor(run, owner);
      const from = storedFor(run, run.parent?.launch.checkout)?.checkout ?? session.chat.folder;
      const checkout = stored?.checkout ?? (await checkouts.create(from, agent.nickname));
      if (!stored) session.fenced.checkouts.add(agent.chatId, owner, checkout);
      const { workspace, rebuilt } = await checkouts.open(checkout);
      run.workspace = workspace;
      // A crash may have come in the middle of a step.
      if (stored && !rebuilt && isIsolated(run)) await saveStep(run);
      if (isIsolated(run) && !agent.checkout) {
        agent.checkout = { ref: checkout.ref, base: checkout.base };
        run.append({
          kind: 'note',
          text: `It works in a private checkout, from commit ${checkout.base.slice(0, 10)}.`,
        });
      }
      return stored?.ready && !rebuilt;
    });
    const { pool } = run.launch;
    const { checkout } = storedFor(run, owner) ?? {};
    const isNewThere =
      pool && checkout && (await session.services.pools.enter(run, pool, checkout, () => setUp(run, owner)));
    if (ready && !isNewThere) return;
    if (session.settings().get('checkout.setup')) session.approvals.withdrawAllOf(agent.id);
    await setUp(run, owner);
  });
  if (!isUnready) return entered;
  // The one that sets it up may need the slot that this one holds.
  entered.catch(() => {}); // A stop leaves it behind.
  await run.activity.waiting({ reason: 'children', detail: 'Waiting for its checkout' }, run.unlessCut(entered));
  run.signal.throwIfAborted();
}

/** Only the user's own settings and a trusted folder's can name the command. */
async function setUp(run: Run, owner: string): Promise<void> {
  const { session } = run;
  const command = session.settings().get('checkout.setup');
  if (command && accessOf(run).mode === 'read-only') return;
  if (command) {
    const { id } = run.append({ kind: 'note', text: `Setting up its checkout: ${command}` });
    const { error, text } = await runOwnCommand(command, contextFor(run, id, id, Promise.resolve()), 'write').catch(
      (refusal) => ({ error: true, text: messageOf(refusal) }),
    );
    run.signal.throwIfAborted();
    if (error) throw new UserError(`checkout.setup did not pass: ${clip(tailOf(text, 1000), 1000)}`);
  }
  session.fenced.checkouts.setReady(owner, true);
}

/** Saves an isolated run's work to its ref, whatever the verdict, and frees the disk once nobody needs the files. */
export async function leaveCheckout(run: Run, verdict: Verdict): Promise<Verdict> {
  const { session, agent, launch, tally } = run;
  // A halt leaves things as a crash would, for the process that takes the chat next.
  const stored = session.halted ? undefined : storedFor(run, launch.checkout);
  if (!stored || !isIsolated(run)) return verdict;
  const { owner, checkout } = stored;
  run.stopping ??= 'parent'; // Nothing may start beneath it meanwhile.
  const notes = [verdict.detail, session.jobs.endWith(agent.id)];
  await session.jobs.endAllOf((id) => session.store.agents.launch(id).checkout === launch.checkout);
  notes.push(run.workspace.leftBehind?.());
  try {
    const checkouts = await checkoutsOf(run);
    // The next step of a chain goes on in it, and so may a process that has taken over the chat.
    const shares = (other: Run): boolean => other.launch.checkout === launch.checkout && !other.stopping;
    const isNeeded = session.halted || [...session.supervisor.runs.values()].some(shares);
    if (!isNeeded) session.fenced.checkouts.setReady(owner, false);
    const written = session.store.files.writtenIn(checkout.top);
    const { commit, unsaved } = await (isNeeded ? checkouts.save(checkout) : checkouts.remove(checkout, written));
    if (unsaved.length > 0) notes.push(`Its ref lacks ${clip(unsaved.join('; '), 300)}. See ${checkout.top}.`);
    if (verdict.state === 'not_started') return verdict;
    agent.checkout = { ref: checkout.ref, base: checkout.base };
    const files = await checkouts.changed(checkout, commit);
    tally.facts.filesChanged = files.slice(0, FILES_ON_RECORD).map(({ name }) => name);
    tally.facts.checkout = agent.checkout;
  } catch (error) {
    notes.push(`Its work could not be saved (${messageOf(error)}), so its files are kept in ${checkout.top}.`);
  }
  return { ...verdict, detail: notes.filter(Boolean).join(' ') || undefined };
}
