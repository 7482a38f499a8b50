import type { Agent } from '../../protocol/agent.ts';
import type { Mail } from '../../protocol/record.ts';
import { unspent } from '../budget/budget.ts';
import type { CallContext } from '../seam/handles.ts';
import type { ChildPlan } from '../seam/values.ts';
import { forkedAgent } from './new-agent.ts';

/** Another vendor's agent keeps its conversation to itself, so nobody else can go on from it. */
export const canBeFollowedUp = ({ state, engine }: Agent): boolean => state === 'completed' && !engine;

/** A new sub-agent with all that a completed one had: its record, its cached prefix and its access. */
export function planFollowUp({ run: { chat }, call }: CallContext, earlier: Agent, mail: Mail[]): ChildPlan {
  const { chatId, parentId, depth, role, speed, budget } = earlier;
  const until = earlier.ending ?? 0;
  const changed = chat.store.records
    .history(earlier.id, until)
    .map((entry) => entry.kind === 'message' && entry.options);
  const options = Object.assign({}, ...changed);
  return {
    agent: {
      ...forkedAgent(earlier),
      chatId,
      parentId,
      depth,
      role,
      speed,
      call,
      budget: budget && unspent({ usd: budget.usd, tokens: budget.tokens }),
      background: true,
      continuable: false,
      state: 'queued',
    },
    launch: { ...chat.store.agents.launch(earlier.id), after: undefined, fork: { agent: earlier.id, until } },
    mail: mail.map((each) => (each.from === 'parent' ? { ...each, brief: true, options } : each)),
  };
}
