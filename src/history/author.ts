import type { Author } from '../protocol/blame.ts';
import type { RecordedTurn } from '../protocol/steps.ts';
import type { ListedEdit } from '../store/files.ts';
import type { Tables } from '../store/store.ts';

/** Names the agent, step and prompt behind an edit. It reads each agent's record once. */
export function authorDescriber(store: Tables): (edit: ListedEdit) => Author {
  const records = new Map<string, RecordedTurn[]>();
  return ({ id, call, agentId, via, uncertain }) => {
    const agent = store.agents.get(agentId);
    const turns = records.get(agentId) ?? (agent ? store.records.turns(agent) : []);
    records.set(agentId, turns);
    const turn = turns.findLast(({ message }) => message.id <= (call ?? id));
    // A merge's call is the parent's, and an edit of an earlier release has none.
    const isAbandoned = call !== undefined && via !== 'merge' && !turn?.entries.some((entry) => entry.id === call);
    const step = via === 'merge' || isAbandoned ? undefined : turn?.steps.findLast((each) => each.id <= (call ?? id));
    return {
      chat: agent?.chatId ?? '',
      agent: agentId,
      nickname: agent?.nickname ?? agentId,
      step: step?.number ?? null,
      turn: isAbandoned ? null : (turn?.number ?? null),
      prompt: isAbandoned ? '' : (turn?.message.typed ?? turn?.message.text ?? ''),
      via,
      at: (call === undefined ? step?.entries[0] : store.records.get(call))?.at ?? null,
      ...(uncertain && { uncertain: true as const }),
    };
  };
}
