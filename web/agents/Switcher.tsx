import { Popover } from '@base-ui/react/popover';
import { ChevronDown, PanelRight } from 'lucide-react';
import { type KeyboardEvent, type MouseEvent, memo, useRef, useState } from 'react';
import { type Agent, isLive } from '../../src/protocol/agent.ts';
import { dotted, plural } from '../../src/protocol/format.ts';
import { reconnect, useAgent, useAgents, useChildren, useConnection } from '../data/index.ts';
import { useAction } from '../keyboard/actions.ts';
import { Button, buttonClass } from '../ui/Button.tsx';
import { Chevron } from '../ui/Chevron.tsx';
import { cx } from '../ui/cx.ts';
import { Glyph } from '../ui/Glyph.tsx';
import { pathTo } from './ancestry.ts';
import { WorkingTime } from './facts.tsx';
import { AgentLink, useViewer } from './links.tsx';
import { agentStatus, kindLabel, tokensLabel } from './status.ts';

interface BranchProps {
  id: string;
  /** The agent whose page is open, then its ancestors. As text, so that a row renders again only with its own agent. */
  path: string;
  setListed(listed: boolean): void;
}

/** Its children are mounted, and so read, only while it is open. */
const Branch = memo(({ id, path, setListed }: BranchProps) => {
  const agent = useAgent(id);
  const children = useChildren(id);
  const viewer = useViewer();
  const [open, setOpen] = useState(path.split(' ').includes(id));
  if (!agent) return null;
  const { glyph, word } = agentStatus(agent);
  const close = (): void => setListed(false);
  const view = (): void => {
    close();
    viewer.open(id);
  };
  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === ' ') view();
    else if (event.key === 'ArrowRight' && children.length > 0 && !open) setOpen(true);
    else if (event.key === 'ArrowLeft' && children.length > 0 && open) setOpen(false);
    else return;
    event.preventDefault();
  }
  const instead = (act: () => void) => (event: MouseEvent) => {
    event.preventDefault();
    event.stopPropagation();
    act();
  };
  return (
    <>
      <AgentLink
        agent={agent}
        opens="page"
        role="treeitem"
        aria-level={agent.depth}
        aria-expanded={children.length > 0 ? open : undefined}
        aria-selected={path.split(' ')[0] === id}
        tabIndex={-1}
        onClick={close}
        onKeyDown={onKeyDown}
        style={{ paddingLeft: (agent.depth - 1) * 20 }}
        className="flex h-11 items-center rounded-md outline-none [content-visibility:auto] hover:bg-hover focus:bg-active aria-selected:text-accent"
      >
        {/* These two are for pointers. From the keyboard, the arrows and Space do the same. */}
        <span
          aria-hidden
          className={cx('grid h-full w-7 shrink-0 place-items-center', children.length === 0 && 'invisible')}
          onClick={instead(() => setOpen(!open))}
        >
          <Chevron open={open} />
        </span>
        <Glyph name={glyph} />
        <span className="ml-2.5 min-w-0 flex-1">
          <span className="block truncate font-medium">{agent.name}</span>
          <span className="block truncate text-xs text-muted">
            {dotted(word, kindLabel(agent), tokensLabel(agent.usage))} · <WorkingTime agent={agent} />
          </span>
        </span>
        <span
          aria-hidden
          title={`Open ${agent.name} in the side panel`}
          className={cx(buttonClass('ghost', 'icon'), 'mx-1')}
          onClick={instead(view)}
        >
          <PanelRight className="size-3.5" />
        </span>
      </AgentLink>
      {open && children.map((child) => <Branch key={child} id={child} path={path} setListed={setListed} />)}
    </>
  );
});

function walk(event: KeyboardEvent<HTMLElement>): void {
  if (event.defaultPrevented) return;
  const rows = [...event.currentTarget.querySelectorAll<HTMLElement>('[role=treeitem]')];
  const at = rows.indexOf(event.target as HTMLElement);
  const level = (row?: HTMLElement): number => Number(row?.ariaLevel);
  const moves: Record<string, HTMLElement | undefined> = {
    ArrowDown: rows[at + 1],
    ArrowUp: rows[at - 1],
    Home: rows[0],
    End: rows.at(-1),
    ArrowRight: level(rows[at + 1]) > level(rows[at]) ? rows[at + 1] : undefined,
    ArrowLeft: rows.slice(0, at).findLast((row) => level(row) < level(rows[at])),
  };
  if (!(event.key in moves)) return;
  event.preventDefault();
  moves[event.key]?.focus();
}

function countAgents(agents: Agent[]): [number: number, doing: string] {
  const live = agents.filter(({ state }) => isLive(state));
  const running = live.filter(({ reason }) => reason !== 'approval').length;
  if (running > 0) return [running, ' running'];
  return live.length > 0 ? [live.length, ' waiting for you'] : [agents.length, ''];
}

function statusDot(agents: Agent[]): [standing: string, colour: string] {
  if (agents.some((agent) => agentStatus(agent).glyph === 'attention')) return ['Needs you', 'bg-signal'];
  if (agents.some(({ state }) => isLive(state))) return ['Ongoing', 'bg-running'];
  return agents.every(({ state }) => state === 'completed') ? ['Done', 'bg-success'] : ['Idle', 'bg-muted'];
}

function Footer() {
  if (useConnection() !== 'reconnecting') {
    return (
      <p className="border-t px-3 py-1.5 text-xs text-muted pointer-coarse:hidden">
        Enter opens its page · Space opens the side panel
      </p>
    );
  }
  return (
    <p
      role="alert"
      className="flex items-center justify-between gap-2 border-t py-1.5 pr-1.5 pl-3 text-xs text-attention"
    >
      Unable to load sub-agents. This list may be out of date.
      <Button size="sm" onClick={reconnect}>
        Retry
      </Button>
    </p>
  );
}

export function Switcher({ chatId, current, title }: { chatId: string; current: string; title: string }) {
  const agents = useAgents(chatId).filter((agent) => agent.parentId);
  const children = useChildren(chatId);
  const [open, setOpen] = useState(false);
  const tree = useRef<HTMLDivElement>(null);
  useAction('switcher', agents.length > 0 && (() => setOpen(!open)));
  if (agents.length === 0) return null;
  const [number, doing] = countAgents(agents);
  const [standing, colour] = statusDot(agents);
  const count = plural(number, 'sub-agent') + doing;
  const path = pathTo(current, agents).join(' ');
  const firstRow = () =>
    tree.current?.querySelector<HTMLElement>('[aria-selected=true]') ?? tree.current?.querySelector('a') ?? true;
  return (
    <Popover.Root open={open} onOpenChange={setOpen}>
      <Popover.Trigger
        openOnHover
        delay={150}
        closeDelay={120}
        aria-label={`Switch sub-agent: ${title}, ${count}`}
        onKeyDown={(event) =>
          event.key === 'ArrowDown' && (open ? tree.current?.querySelector('a')?.focus() : setOpen(true))
        }
        className={cx(buttonClass('ghost', 'sm'), 'gap-1.5! font-normal')}
      >
        <span title={standing} className={cx('size-1.5 rounded-full', colour)} />
        <span className="max-sm:hidden">{count}</span>
        <span className="sm:hidden">{number}</span>
        <ChevronDown className="text-muted" />
      </Popover.Trigger>
      <Popover.Portal>
        <Popover.Positioner sideOffset={6} align="start" collisionPadding={8} className="z-20">
          <Popover.Popup
            aria-label="Sub-agents"
            initialFocus={firstRow}
            onKeyDown={walk}
            className="popup w-104 max-w-(--available-width)"
          >
            <div
              ref={tree}
              role="tree"
              aria-label="Sub-agents"
              className="max-h-[min(28rem,70dvh)] overflow-y-auto p-1"
            >
              {children.map((id) => (
                <Branch key={id} id={id} path={path} setListed={setOpen} />
              ))}
            </div>
            <Footer />
          </Popover.Popup>
        </Popover.Positioner>
      </Popover.Portal>
    </Popover.Root>
  );
}
