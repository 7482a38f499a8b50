import type { Agent } from '../../protocol/agent.ts';
import { type Model, NO_USAGE, UNREPORTED } from '../../protocol/model.ts';
import { newId } from '../../store/database.ts';

export const BUILT_IN = 'built-in';

/** An idle agent that has done nothing, as the root of a chat of its own. */
export function newAgent(model: Pick<Model, 'ref' | 'contextWindow' | 'engine'>): Agent {
  const id = newId();
  const now = Date.now();
  return {
    id,
    chatId: id,
    parentId: null,
    call: null,
    depth: 0,
    name: 'Chat',
    nickname: 'chat',
    role: 'chat',
    background: false,
    continuable: true,
    model: model.ref,
    modelSource: 'default',
    speed: 'standard',
    state: 'completed',
    usage: NO_USAGE,
    toolCalls: 0,
    latest: '',
    createdAt: now,
    activeAt: now,
    contextTokens: 0,
    contextWindow: model.contextWindow,
    workedMs: 0,
    workedMsBefore: 0,
    // Were these added later, V8 would keep the agent as a hash table, at four times the size.
    effort: undefined,
    reason: undefined,
    detail: undefined,
    until: undefined,
    workingSince: undefined,
    ...(model.engine && { engine: { name: model.engine }, usage: UNREPORTED }),
  };
}

/** An agent with as full a window, on the same model, which need not be within reach until the fork runs. */
export function forkedAgent({ name, model, modelSource, effort, contextTokens, contextWindow, engine }: Agent): Agent {
  return { ...newAgent({ ref: model, contextWindow, engine: engine?.name }), name, effort, modelSource, contextTokens };
}
