import { useState } from 'react';
import { showError } from './Toasts.tsx';

/** Runs one request at a time for a control, and shows its failure. */
export function useBusy(): [busy: boolean, run: (request: () => Promise<unknown>) => void] {
  const [busy, setBusy] = useState(false);
  function run(request: () => Promise<unknown>): void {
    if (busy) return;
    setBusy(true);
    request()
      .catch(showError)
      .finally(() => setBusy(false));
  }
  return [busy, run];
}
