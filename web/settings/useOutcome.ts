import { useState } from 'react';
import { errorMessage } from '../../src/protocol/errors.ts';

/** Runs what a control does, and keeps whether that is under way and why it failed. */
export function useOutcome() {
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});
  async function run(act: () => Promise<unknown>): Promise<void> {
    setState({ busy: true });
    try {
      await act();
      setState({});
    } catch (error) {
      setState({ error: errorMessage(error) });
    }
  }
  return { ...state, run, clear: () => setState({}) };
}
