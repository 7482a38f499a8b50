import { GitCompareArrows } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from '../ui/Button.tsx';
import { onDemand } from '../ui/onDemand.tsx';
import { READ_ONLY } from '../ui/readOnly.ts';
import { createStore, useStore } from '../ui/store.ts';
import type { BisectAsk } from './Search.tsx';

const Ask = onDemand(async () => (await import('./Ask.tsx')).Ask);

/** The dialog stands outside the record, whose rows come and go as it scrolls. */
const asked = createStore<{ agentId: string; check?: string } | undefined>(undefined);

export const openBisect = (agentId: string): void => asked.setState({ agentId });

export function BisectDialog(): ReactNode {
  const ask = useStore(asked);
  return ask && <Ask {...ask} onClose={() => asked.setState(undefined)} />;
}

/** Beside a check that has failed. */
export function BisectButton(ask: BisectAsk) {
  if (READ_ONLY) return null;
  return (
    <Button variant="ghost" size="sm" title="Find the step that broke this check" onClick={() => asked.setState(ask)}>
      <GitCompareArrows />
      Bisect
    </Button>
  );
}
