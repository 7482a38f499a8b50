import { Tabs } from '@base-ui/react/tabs';
import type { ReactNode } from 'react';
import type { Agent } from '../../src/protocol/agent.ts';
import { onDemand } from '../ui/onDemand.tsx';
import { READ_ONLY } from '../ui/readOnly.ts';

const Changes = onDemand(async () => (await import('./Changes.tsx')).Changes);

const TAB =
  '-mb-px h-8 border-b-2 border-transparent px-2 text-muted hover:text-fg aria-selected:border-accent aria-selected:text-fg pointer-coarse:not-short:h-11';
const PANEL = 'flex min-h-0 flex-1 flex-col outline-none';

/** An agent's record, which is `children`, and its changes. */
export function AgentTabs({ agent, children }: { agent: Agent; children: ReactNode }) {
  if (READ_ONLY) return <div className={`${PANEL} mt-2 border-t`}>{children}</div>;
  return (
    <Tabs.Root defaultValue="record" className={PANEL}>
      <div className="shrink-0 border-b">
        <Tabs.List className="mx-auto flex max-w-196 gap-1 px-2 font-medium">
          <Tabs.Tab value="record" className={TAB}>
            Transcript
          </Tabs.Tab>
          <Tabs.Tab value="changes" className={TAB}>
            Changes
          </Tabs.Tab>
        </Tabs.List>
      </div>
      <Tabs.Panel value="record" tabIndex={-1} className={PANEL}>
        {children}
      </Tabs.Panel>
      <Tabs.Panel value="changes" tabIndex={-1} className={PANEL}>
        <Changes agent={agent} />
      </Tabs.Panel>
    </Tabs.Root>
  );
}
