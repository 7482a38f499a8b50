import type { Checkout, Checkouts } from '../../tools/checkout/index.ts';
import { inTurn } from '../../tools/turns.ts';
import type { Run } from '../run/run.ts';

export const checkoutsOf = ({ session }: Run): Promise<Checkouts> => session.services.checkouts(session.settings());
export const storedFor = ({ session }: Run, owner?: string) => session.store.checkouts.get<Checkout>(owner);

/** Checkouts that have a save waiting for the one under way. */
const due = new Set<string>();

/** Keeps the ref close behind the files, since a kill leaves no time to save. Nothing waits for it. */
export function saveSoon(run: Run): void {
  const checkout = storedFor(run, run.launch.checkout)?.checkout;
  if (!checkout || due.has(checkout.ref)) return;
  due.add(checkout.ref);
  inTurn(`soon ${checkout.ref}`, async () => {
    due.delete(checkout.ref);
    if (!run.stopping && !run.session.halted) await (await checkoutsOf(run)).save(checkout);
  }).catch(() => {}); // The save at its ending reports what is wrong.
}
