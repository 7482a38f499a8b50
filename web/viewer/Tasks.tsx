import { memo, useEffect, useRef } from 'react';
import type { Agent } from '../../src/protocol/agent.ts';
import { StateWord } from '../agents/facts.tsx';
import { AgentLink } from '../agents/links.tsx';
import { agentStatus } from '../agents/status.ts';
import { useAgents } from '../data/index.ts';
import { Glyph } from '../ui/Glyph.tsx';

const Task = memo(({ task, index, current }: { task: Agent; index: number; current: boolean }) => (
  <AgentLink
    agent={task}
    opens="viewer"
    aria-current={current}
    className="flex h-7 items-center gap-2 rounded-md px-2.5 text-soft hover:bg-hover aria-[current=true]:bg-active aria-[current=true]:text-fg pointer-coarse:h-9"
  >
    <Glyph name={agentStatus(task).glyph} />
    <span className="text-xs text-muted tabular-nums">{index + 1}</span>
    <span className="flex-1 truncate">{task.name}</span>
    <StateWord agent={task} />
  </AgentLink>
));

/** The tasks of the call that started this agent, in the call's order. */
export const useTasks = (agent: Agent): Agent[] =>
  useAgents(agent.chatId).filter(({ parentId, call }) => parentId === agent.parentId && call === agent.call);

export function Tasks({ agent }: { agent: Agent }) {
  const tasks = useTasks(agent);
  const list = useRef<HTMLElement>(null);
  const at = tasks.indexOf(agent);
  useEffect(() => {
    list.current?.children[at]?.scrollIntoView({ block: 'nearest' });
  }, [at]);
  if (tasks.length < 2) return null;
  return (
    <nav
      ref={list}
      aria-label="Tasks of this call"
      className="max-h-33 shrink-0 overflow-y-auto border-b bg-side p-1.5 short:hidden"
    >
      {tasks.map((task, index) => (
        <Task key={task.id} task={task} index={index} current={task.id === agent.id} />
      ))}
    </nav>
  );
}
