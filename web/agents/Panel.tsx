import { ChevronsLeft, ChevronsRight, Network, X } from 'lucide-react';
import { memo, type ReactNode, useEffect, useRef } from 'react';
import { flushSync } from 'react-dom';
import { VList } from 'virtua';
import { type Agent, isLive } from '../../src/protocol/agent.ts';
import { showsSteps } from '../../src/protocol/engines.ts';
import { dotted, formatCost, plural } from '../../src/protocol/format.ts';
import { AnswerForm } from '../approvals/AnswerForm.tsx';
import { useAgents, useApprovals } from '../data/index.ts';
import { useAction } from '../keyboard/actions.ts';
import { IconButton } from '../ui/Button.tsx';
import { cx } from '../ui/cx.ts';
import { Sheet } from '../ui/Dialog.tsx';
import { Glyph } from '../ui/Glyph.tsx';
import { Empty } from '../ui/States.tsx';
import { createPreference, createStore, useStore } from '../ui/store.ts';
import { useWide } from '../ui/useWide.ts';
import { Stop } from './controls.tsx';
import { StateWord, WorkingTime } from './facts.tsx';
import { AgentLink } from './links.tsx';
import { Doing } from './progress.tsx';
import { agentStatus, explain, tokensLabel } from './status.ts';

const shown = createStore(false);
const widened = createPreference('panel.wide', false);
export const openPanel = (): void => shown.setState(true);
const closePanel = (): void => shown.setState(false);

/** `place` is its position among those that wait for approval. */
const Card = memo(({ agent, place }: { agent: Agent; place?: number }) => {
  const approval = useApprovals().find(({ agentId }) => agentId === agent.id);
  const why = explain(agent);
  return (
    <article aria-label={agent.name} className="mx-3 mb-2 rounded-lg border bg-raised">
      <div className="relative rounded-[inherit] px-3 pt-1.5 pb-2.5 hover:bg-hover">
        <div className="flex min-h-7 items-center gap-2">
          <Glyph name={agentStatus(agent).glyph} />
          <AgentLink agent={agent} opens="viewer" className="truncate font-medium after:absolute after:inset-0">
            {agent.name}
          </AgentLink>
          <span className="-mr-1.5 ml-auto flex">
            <Stop agent={agent} />
          </span>
        </div>
        <div className="flex flex-col gap-1 pl-5.5 text-xs text-muted">
          <p className={cx('text-soft', isLive(agent.state) ? 'truncate' : 'line-clamp-3 wrap-anywhere')}>
            {why?.startsWith('Waiting') ? (
              why
            ) : (
              <>
                <StateWord agent={agent} />
                {(why || agent.state === 'running') && ' · '}
                <Doing agent={agent} />
              </>
            )}
          </p>
          <p className="truncate">{dotted(agent.nickname, agent.role, agent.model)}</p>
          <p className="truncate tabular-nums">
            <WorkingTime agent={agent} /> ·{' '}
            {dotted(
              tokensLabel(agent.usage),
              formatCost(agent.usage),
              showsSteps(agent.engine) && plural(agent.toolCalls, 'tool use'),
            )}
          </p>
        </div>
      </div>
      {approval && (
        <div className="border-t p-3">
          <AnswerForm key={approval.id} approval={approval} place={place} />
        </div>
      )}
    </article>
  );
});

const GROUPS = ['Waiting for your approval', 'Running', 'Interrupted', 'Finished'] as const;

function Cards({ chatId }: { chatId: string }) {
  const agents = useAgents(chatId).filter((agent) => agent.parentId);
  const asking = new Set(useApprovals().map(({ agentId }) => agentId));
  if (agents.length === 0) {
    return (
      <Empty icon={<Network />} title="No sub-agents yet">
        When this chat hands off part of its task, you can follow the work here.
      </Empty>
    );
  }
  const groups = Object.groupBy(agents, ({ id, state }) => {
    if (asking.has(id)) return 'Waiting for your approval';
    return isLive(state) ? 'Running' : state === 'interrupted' ? 'Interrupted' : 'Finished';
  });
  return (
    <VList data={GROUPS.flatMap((name) => (groups[name] ? [name, ...groups[name]] : []))} className="min-h-0 flex-1">
      {(item) =>
        typeof item === 'string' ? (
          <h3 key={item} className="px-4 pt-3 pb-2 text-xs font-medium text-soft">
            {item} <span className="ml-1 font-normal text-muted tabular-nums">{groups[item]?.length}</span>
          </h3>
        ) : (
          <Card key={item.id} agent={item} place={groups['Waiting for your approval']?.indexOf(item)} />
        )
      }
    </VList>
  );
}

function Header({ children }: { children?: ReactNode }) {
  return (
    <div className="flex h-12 shrink-0 items-center gap-1 border-b pr-2 pl-4">
      <h2 className="flex-1 font-medium">Agents</h2>
      {children}
      <IconButton label="Close panel" onClick={closePanel}>
        <X />
      </IconButton>
    </div>
  );
}

export function Panel({ chatId, covered }: { chatId: string; covered: boolean }) {
  const open = useStore(shown);
  const wide = useStore(widened);
  const beside = useWide();
  const aside = useRef<HTMLElement>(null);
  useAction('panel', () => {
    flushSync(() => shown.setState(!open));
    aside.current?.focus();
  });
  // As a sheet it would stand in the way of the next page.
  useEffect(() => (beside ? undefined : closePanel), [beside]);
  if (!beside) {
    return (
      <Sheet
        place="right"
        aria-label="Agents"
        open={open && !covered}
        onClose={closePanel}
        className="bg-side max-md:h-[85dvh]"
      >
        <Header />
        <Cards chatId={chatId} />
      </Sheet>
    );
  }
  if (!open) return null;
  return (
    <aside
      ref={aside}
      tabIndex={-1}
      aria-label="Agents"
      className={cx(
        'flex shrink-0 flex-col border-l bg-side outline-none',
        wide ? 'w-[min(38rem,55%)]' : 'w-[min(22.5rem,42%)]',
      )}
    >
      <Header>
        <IconButton label={wide ? 'Narrow panel' : 'Widen panel'} onClick={() => widened.setState(!wide)}>
          {wide ? <ChevronsRight /> : <ChevronsLeft />}
        </IconButton>
      </Header>
      <Cards chatId={chatId} />
    </aside>
  );
}
