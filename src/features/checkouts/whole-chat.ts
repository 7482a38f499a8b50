// A checkout that a chat's own agent works in. The user merges it, and a fork gets a copy.
import type { Settings } from '../../protocol/settings.ts';
import type { Services } from '../../runtime/index.ts';
import type { StoredCheckout } from '../../store/checkouts.ts';
import { type Checkout, Checkouts } from '../../tools/checkout/index.ts';
import { findOrigin } from '../../tools/checkout/origin.ts';

/** Throws, with the cause, unless a checkout can be cut from the folder. */
export async function checkCanCut(services: Services, folder: string, settings: Settings): Promise<void> {
  await findOrigin(services, folder, settings.trusted);
}

/** A checkout with the present files of another, that merges into the same folder what that one has not merged. */
export async function forkCheckout(
  services: Services,
  settings: Settings,
  { checkout, merged }: StoredCheckout<Checkout>,
): Promise<Checkout> {
  const checkouts = new Checkouts(services, settings);
  const copy = await checkouts.create(checkout, 'fork');
  // It must outlast the original, so it is put on disk anew, from its ref, when the fork first runs.
  await checkouts.remove(copy);
  return { ...copy, parent: checkout.parent, base: merged ?? checkout.base };
}
