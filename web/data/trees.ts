import { useEffect, useRef, useSyncExternalStore } from 'react';
import type { Agent } from '../../src/protocol/agent.ts';
import type { TreeUpdate } from '../../src/protocol/api/stream.ts';
import type { Chat, Job } from '../../src/protocol/chat.ts';
import { Cell, Family, NONE, shared } from './cells.ts';
import { chatCells, putChat } from './chats.ts';
import { watch } from './socket.ts';

export const agentCells = new Family(() => new Cell<Agent | undefined>(undefined));
const childCells = new Family(() => new Cell<string[]>(NONE));

/** Items that are already there keep their place. */
const merged = <Item extends { id: unknown }>(items: Item[], changed: Item[]): Item[] => [
  ...new Map([...items, ...changed].map((item) => [item.id, item])).values(),
];

class Tree {
  readonly agents = new Cell<Agent[]>(NONE);
  readonly jobs = new Cell<Job[]>(NONE);
  #cursor = 0;

  constructor(private readonly id: string) {}

  retain = shared(() => watch(`tree:${this.id}`, { cursor: () => this.#cursor, apply: this.#apply }));

  #apply = ({ chat, agents, jobs }: TreeUpdate, change: number): void => {
    this.#cursor = change;
    if (chat !== undefined) putChat(this.id, chat);
    if (jobs.length) this.jobs.set(merged(this.jobs.get(), jobs));
    if (agents.length) this.agents.set(merged(this.agents.get(), agents));
    for (const agent of agents) {
      const cell = agentCells.at(agent.id);
      const siblings = !cell.get() && agent.parentId ? childCells.at(agent.parentId) : undefined;
      cell.set(agent);
      siblings?.set([...siblings.get(), agent.id]);
    }
  };
}

export const trees = new Family((id) => new Tree(id));

function useTree(chatId: string | undefined): Tree {
  const tree = trees.at(chatId ?? '');
  useEffect(() => (chatId ? tree.retain() : undefined), [chatId, tree]);
  return tree;
}

const useCell = <Value>(cell: Cell<Value>): Value => useSyncExternalStore(cell.subscribe, cell.get);

export function useChat(chatId: string | undefined): Chat | null | undefined {
  useTree(chatId);
  return useCell(chatCells.at(chatId ?? ''));
}

const apartFromTurn = (chat?: Chat | null): string | undefined => JSON.stringify(chat && { ...chat, turn: undefined });

/** For what does not show `turn`, which changes with every model call in the tree. Here it may be out of date. */
export function useSteadyChat(chatId: string | undefined): Chat | null | undefined {
  useTree(chatId);
  const cell = chatCells.at(chatId ?? '');
  const shown = useRef(cell.get());
  return useSyncExternalStore(cell.subscribe, () => {
    if (apartFromTurn(cell.get()) !== apartFromTurn(shown.current)) shown.current = cell.get();
    return shown.current;
  });
}

export const useAgents = (chatId: string | undefined): Agent[] => useCell(useTree(chatId).agents);
export const useJobs = (chatId: string | undefined): Job[] => useCell(useTree(chatId).jobs);
export const useAgent = (id: string | null | undefined): Agent | undefined => useCell(agentCells.at(id ?? ''));
export const useChildren = (id: string | undefined): string[] => useCell(childCells.at(id ?? ''));
