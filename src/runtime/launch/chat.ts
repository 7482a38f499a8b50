import type { Agent, Launch } from '../../protocol/agent.ts';
import type { Model } from '../../protocol/model.ts';
import type { Settings } from '../../protocol/settings.ts';
import type { Session } from '../chat/session.ts';
import { chatPrompt } from '../prompts.ts';
import { offeredEffort } from './choose-model.ts';
import { BUILT_IN, newAgent } from './launch.ts';

/** A chat's own agent, idle. */
export function chatAgent(name: string, model: Model, settings: Settings): Agent {
  const effort = offeredEffort(model, settings.get('thinking'));
  return { ...newAgent(model), name, effort, modelSource: settings.source('model') };
}

/** An idle agent on the same model, which need not be within reach until the fork runs. */
export function forkedAgent({ name, model, modelSource, effort, contextWindow, engine }: Agent): Agent {
  return { ...newAgent({ ref: model, contextWindow, engine: engine?.name }), name, effort, modelSource };
}

/** It has no prefix yet: `chatPrefix` makes one for each turn. */
export function chatLaunch({ engine }: Agent, tools: string[]): Launch {
  return { engine: engine?.name ?? BUILT_IN, source: BUILT_IN, prefix: '', tools, only: [] };
}

export async function chatPrefix(session: Session): Promise<string> {
  const { services, chat } = session;
  const { agents } = await services.definitions(chat.folder);
  return session.prefixes.save([chatPrompt(chat), session.extras?.prompt ?? ''], session.tools.forChat(), agents);
}
