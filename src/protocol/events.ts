// The events that `coppice run --json` prints and the library yields.
import type { Agent, Reason, State } from './agent.ts';
import type { Approval } from './chat.ts';
import { isReported, type Usage } from './model.ts';
import type { Progress } from './modes.ts';
import type { Entry } from './record.ts';

type Identity = 'id' | 'parentId' | 'name' | 'nickname' | 'role' | 'depth' | 'model' | 'modelSource';

export interface Done {
  type: 'done';
  id: string;
  state: State;
  reason?: Reason;
  detail?: string;
  result: string;
  /** The whole tree's. Absent where an outside engine reports none. */
  usage?: Usage;
}

export type RunEvent =
  | ({ type: 'agent' } & Pick<Agent, Identity | 'state' | 'reason' | 'detail'> & { usage?: Usage })
  | { type: 'text'; agent: string; text: string }
  | { type: 'note'; agent: string; text: string; progress?: Progress }
  | { type: 'call'; agent: string; id: number; tool: string; input: string }
  | { type: 'result'; agent: string; call: number; error: boolean; preview: string }
  | ({ type: 'approval'; agent: string } & Pick<Approval, 'id' | 'path' | 'question' | 'answer'>)
  | Done;

const RESULT_CHARS = 500;

/** An agent has an event only when this changes. */
export const standing = ({ state, reason, ending }: Agent): string => `${state} ${reason} ${ending}`;

export function agentEvent(agent: Agent): RunEvent {
  const { id, parentId, name, nickname, role, depth, model, modelSource, state, reason, detail } = agent;
  const usage = isReported(agent.usage) ? agent.usage : undefined;
  return { type: 'agent', id, parentId, name, nickname, role, depth, model, modelSource, state, reason, detail, usage };
}

export function entryEvent(entry: Entry): RunEvent | undefined {
  const agent = entry.agentId;
  switch (entry.kind) {
    case 'text':
      return { type: 'text', agent, text: entry.text };
    case 'note':
      return { type: 'note', agent, text: entry.text, progress: entry.progress };
    case 'call':
      return { type: 'call', agent, id: entry.id, tool: entry.tool, input: entry.input };
    case 'result': {
      const preview = entry.text.slice(0, RESULT_CHARS).toWellFormed();
      return { type: 'result', agent, call: entry.call, error: !!entry.error, preview };
    }
    default:
      return undefined;
  }
}

export const approvalEvent = ({ id, agentId, path, question, answer }: Approval): RunEvent => {
  return { type: 'approval', id, agent: agentId, path, question, answer };
};

export const doneEvent = ({ id, state, reason, detail }: Agent, result: string, usage: Usage): Done => {
  return { type: 'done', id, state, reason, detail, result, usage: isReported(usage) ? usage : undefined };
};
