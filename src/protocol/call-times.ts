// When each call's own work began, without its wait for an approval or for the calls before it.
import type { EntryOf } from './record.ts';

export interface TimedCall {
  beganAt: number;
  hasStarted?: true;
}

/** Takes in a start or a result. `open` has the calls with no result yet, by their ids, and loses the one that ends. */
export function timeCalls(
  open: Map<number, TimedCall>,
  { kind, call, at }: Pick<EntryOf<'start' | 'result'>, 'kind' | 'call' | 'at'>,
): void {
  const own = open.get(call);
  if (!own) return;
  if (kind === 'start') {
    Object.assign(own, { beganAt: at, hasStarted: true });
    return;
  }
  open.delete(call);
  if (!own.hasStarted) return;
  // A read has no `start` entry, so its time counts from the end of the call that it waited for.
  for (const [id, later] of open) if (id > call && !later.hasStarted) later.beganAt = at;
}
