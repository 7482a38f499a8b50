import type { Agent } from '../protocol/agent.ts';
import { Context, type Renderer, readPrefix } from '../runtime/index.ts';
import { scratchOfAgent } from '../settings/home.ts';
import type { Store } from '../store/store.ts';

export interface RecordSources {
  home: string;
  store: Store;
  renderer: Renderer;
}

/** What an agent's model is shown, now or as of the entry `until`, whoever runs the chat. */
export function recordedContext({ home, store, renderer }: RecordSources, agent: Agent, until = Infinity): Context {
  const epoch = store.records.conversation(agent, until).findLast((entry) => entry.kind === 'epoch');
  const source = {
    store,
    renderer,
    prefix: (id: string) => readPrefix(store, id),
    scratchFolder: (agentId: string) => scratchOfAgent(home, agent.chatId, agentId),
  };
  return new Context(source, agent.id, epoch?.prefix ?? store.agents.launch(agent.id).prefix, until);
}
