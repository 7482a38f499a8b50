import { useEffect, useRef, useSyncExternalStore } from 'react';
import type { Agent } from '../../src/protocol/agent.ts';
import type { TreeUpdate } from '../../src/protocol/api/stream.ts';
import type { Chat, Job } from '../../src/protocol/chat.ts';
import { createStore, useStore } from '../ui/store.ts';
import { chatStores, putChat } from './chats.ts';
import { DefaultMap, NONE, refCounted } from './helpers.ts';
import { watch } from './socket.ts';

export const agentStores = new DefaultMap(() => createStore<Agent | undefined>(undefined));
const childStores = new DefaultMap(() => createStore<string[]>(NONE));

/** Items that are already there keep their place. */
const merged = <Item extends { id: unknown }>(items: Item[], changed: Item[]): Item[] => [
  ...new Map([...items, ...changed].map((item) => [item.id, item])).values(),
];

class Tree {
  readonly agents = createStore<Agent[]>(NONE);
  readonly jobs = createStore<Job[]>(NONE);
  #cursor = 0;

  constructor(private readonly id: string) {}

  retain = refCounted(() => watch(`tree:${this.id}`, { cursor: () => this.#cursor, apply: this.#apply }));

  #apply = ({ chat, agents, jobs }: TreeUpdate, change: number): void => {
    this.#cursor = change;
    if (chat !== undefined) putChat(this.id, chat);
    if (jobs.length) this.jobs.setState(merged(this.jobs.getState(), jobs));
    if (agents.length) this.agents.setState(merged(this.agents.getState(), agents));
    for (const agent of agents) {
      const store = agentStores.at(agent.id);
      const siblings = !store.getState() && agent.parentId ? childStores.at(agent.parentId) : undefined;
      store.setState(agent);
      siblings?.setState([...siblings.getState(), agent.id]);
    }
  };
}

export const trees = new DefaultMap((id) => new Tree(id));

function useTree(chatId: string | undefined): Tree {
  const tree = trees.at(chatId ?? '');
  useEffect(() => (chatId ? tree.retain() : undefined), [chatId, tree]);
  return tree;
}

/** Undefined while loading, null if there is none. */
export function useChat(chatId: string | undefined): Chat | null | undefined {
  useTree(chatId);
  return useStore(chatStores.at(chatId ?? ''));
}

const apartFromTurn = (chat?: Chat | null): string | undefined => JSON.stringify(chat && { ...chat, turn: undefined });

/** For what does not show `turn`, which changes with every model call in the tree. Here it may be out of date. */
export function useChatWithoutTurn(chatId: string | undefined): Chat | null | undefined {
  useTree(chatId);
  const store = chatStores.at(chatId ?? '');
  const shown = useRef(store.getState());
  return useSyncExternalStore(store.subscribe, () => {
    if (apartFromTurn(store.getState()) !== apartFromTurn(shown.current)) shown.current = store.getState();
    return shown.current;
  });
}

/** In start order, its own first. Changes whenever any of them does. */
export const useAgents = (chatId: string | undefined): Agent[] => useStore(useTree(chatId).agents);
export const useJobs = (chatId: string | undefined): Job[] => useStore(useTree(chatId).jobs);
/** One agent of a tree that another hook holds open: the hook for a row. */
export const useAgent = (id: string | null | undefined): Agent | undefined => useStore(agentStores.at(id ?? ''));
/** Their ids, in call order. Changes only when one is added. */
export const useChildren = (id: string | undefined): string[] => useStore(childStores.at(id ?? ''));
