const listeners = new Set<() => void>();

function suspend(): void {
  for (const listener of listeners) listener();
  // A program that embeds Coppice and listens for the signal itself decides whether to stop.
  if (process.listenerCount('SIGTSTP') > 1) return;
  // With no listener, the signal has its usual effect, and the call returns after `fg`.
  process.off('SIGTSTP', suspend);
  process.kill(process.pid, 'SIGTSTP');
  process.prependListener('SIGTSTP', suspend);
}

/** Calls the listener when Ctrl-Z is about to stop the process, until the function that it returns is called. */
export function beforeSuspension(listener: () => void): () => void {
  if (listeners.size === 0) process.prependListener('SIGTSTP', suspend);
  listeners.add(listener);
  return () => {
    listeners.delete(listener);
    if (listeners.size === 0) process.off('SIGTSTP', suspend);
  };
}
