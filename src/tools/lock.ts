const queues = new Map<string, Promise<unknown>>();

/** Runs work on the same key one at a time, in the order of the calls. */
export async function withLock<T>(key: string, work: () => Promise<T>): Promise<T> {
  const turn = (queues.get(key) ?? Promise.resolve()).then(work, work);
  queues.set(key, turn);
  try {
    return await turn;
  } finally {
    if (queues.get(key) === turn) queues.delete(key);
  }
}

const nextTurns = new Map<string, Promise<unknown>>();

/** For work that only looks. A turn that is under way may have missed a change, so all who ask meanwhile share the next. */
export function shareNextTurn<T>(key: string, work: () => Promise<T>): Promise<T> {
  const turn =
    (nextTurns.get(key) as Promise<T> | undefined) ??
    withLock(key, () => {
      nextTurns.delete(key);
      return work();
    });
  nextTurns.set(key, turn);
  return turn;
}
