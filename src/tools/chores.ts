// Work that nobody waits for, but that should not be cut off by the end of the process.
const pending = new Set<Promise<void>>();
let closing = new AbortController();

/** Starts it. `closing` tells a chore that is long and optional to give up. A failure leaves things to the next sweep. */
export function startChore(work: (closing: AbortSignal) => Promise<void>): Promise<void> {
  const chore = work(closing.signal)
    .catch(() => {})
    .finally(() => pending.delete(chore));
  pending.add(chore);
  return chore;
}

export async function finishChores(): Promise<void> {
  closing.abort();
  while (pending.size > 0) await Promise.all(pending);
  closing = new AbortController();
}
