import type { Checkout, Checkouts } from '../../tools/checkout/index.ts';
import type { Run } from '../run/run.ts';

export const checkoutsOf = ({ session }: Run): Promise<Checkouts> => session.services.checkouts(session.settings());
export const storedFor = ({ session }: Run, owner?: string) => session.store.checkouts.get<Checkout>(owner);

/** A kill leaves no time to save, so an agent goes on to its next step only once its ref has the last. */
export async function saveStep(run: Run, only?: string[]): Promise<void> {
  const checkout = storedFor(run, run.launch.checkout)?.checkout;
  if (!checkout || run.stopping || run.session.halted) return;
  const saved = checkoutsOf(run).then<unknown>((checkouts) =>
    only ? checkouts.saveFiles(checkout, only) : checkouts.save(checkout),
  );
  await run.unlessCut(saved.catch(() => {})); // The save at its ending reports what is wrong.
}
