import { Popover } from '@base-ui/react/popover';
import { ChevronDown, PanelRight } from 'lucide-react';
import { type KeyboardEvent, type MouseEvent, useRef, useState } from 'react';
import { isLive } from '../../src/protocol/agent.ts';
import { plural } from '../../src/protocol/format.ts';
import { useAgent, useAgents, useChildren } from '../data/index.ts';
import { useAction } from '../keyboard/actions.ts';
import { buttonClass } from '../ui/Button.tsx';
import { Chevron } from '../ui/Chevron.tsx';
import { cx } from '../ui/cx.ts';
import { Glyph } from '../ui/Glyph.tsx';
import { WorkingTime } from './facts.tsx';
import { AgentLink, useViewer } from './links.tsx';
import { pathTo } from './pathTo.ts';
import { dotted, kindOf, statusOf, tokensOf } from './status.ts';

interface BranchProps {
  id: string;
  /** The agent whose page is open, and its ancestors. */
  path: string[];
  close(): void;
}

/** Its children are mounted, and so read, only while it is open. */
function Branch({ id, path, close }: BranchProps) {
  const agent = useAgent(id);
  const children = useChildren(id);
  const viewer = useViewer();
  const [open, setOpen] = useState(path.includes(id));
  if (!agent) return null;
  const { glyph, word } = statusOf(agent);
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
        aria-selected={path[0] === id}
        tabIndex={-1}
        onClick={close}
        onKeyDown={onKeyDown}
        style={{ paddingLeft: (agent.depth - 1) * 20 }}
        className="flex h-11 items-center rounded-md outline-none hover:bg-hover focus:bg-active aria-selected:text-accent"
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
            {dotted(word, kindOf(agent), tokensOf(agent.usage))} · <WorkingTime agent={agent} />
          </span>
        </span>
        <span
          aria-hidden
          title="Open in side panel"
          className={cx(buttonClass('ghost', 'icon'), 'mx-1')}
          onClick={instead(view)}
        >
          <PanelRight className="size-3.5" />
        </span>
      </AgentLink>
      {open && children.map((child) => <Branch key={child} id={child} path={path} close={close} />)}
    </>
  );
}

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

export function Switcher({ chatId, current }: { chatId: string; current: string }) {
  const agents = useAgents(chatId).filter((agent) => agent.parentId);
  const children = useChildren(chatId);
  const [open, setOpen] = useState(false);
  const tree = useRef<HTMLDivElement>(null);
  useAction('switcher', agents.length > 0 && (() => setOpen(!open)));
  if (agents.length === 0) return null;
  const live = agents.filter((agent) => isLive(agent.state)).length;
  const asking = agents.some((agent) => statusOf(agent).glyph === 'attention');
  const done = agents.every((agent) => agent.state === 'completed');
  const count = live ? `${plural(live, 'sub-agent')} running` : plural(agents.length, 'sub-agent');
  const path = pathTo(current, agents);
  const firstRow = () =>
    tree.current?.querySelector<HTMLElement>('[aria-selected=true]') ?? tree.current?.querySelector('a') ?? true;
  return (
    <Popover.Root open={open} onOpenChange={setOpen}>
      <Popover.Trigger
        openOnHover
        delay={150}
        closeDelay={120}
        aria-label={`Switch sub-agent: ${count}`}
        onKeyDown={(event) =>
          event.key === 'ArrowDown' && (open ? tree.current?.querySelector('a')?.focus() : setOpen(true))
        }
        className={cx(buttonClass('ghost', 'sm'), 'gap-1.5! font-normal')}
      >
        <span
          className={cx(
            'size-1.5 rounded-full',
            asking ? 'bg-signal' : live ? 'bg-running' : done ? 'bg-success' : 'bg-muted',
          )}
        />
        <span className="max-sm:hidden">{count}</span>
        <span className="sm:hidden">{live || agents.length}</span>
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
                <Branch key={id} id={id} path={path} close={() => setOpen(false)} />
              ))}
            </div>
            <p className="border-t px-3 py-1.5 text-xs text-muted pointer-coarse:hidden">
              Enter opens its page · Space opens the side panel
            </p>
          </Popover.Popup>
        </Popover.Positioner>
      </Popover.Portal>
    </Popover.Root>
  );
}
