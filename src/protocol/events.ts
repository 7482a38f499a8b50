// The events that `coppice run --json` prints and the library yields.
import type { Agent, Reason, State } from './agent.ts';
import type { Approval } from './chat.ts';
import { isReported, type Usage } from './model.ts';
import type { Progress } from './modes.ts';
import type { Draft, Entry } from './record.ts';

type Identity = 'id' | 'parentId' | 'name' | 'nickname' | 'role' | 'depth' | 'model' | 'modelSource';

/** A piece of a block that is being written. It replaces all of the block from `offset` on, which is usually its end. */
export interface Delta {
  kind: 'delta';
  agentId: string;
  block: Draft['kind'];
  offset: number;
  text: string;
}

/** What has changed in a chat. Agents may be the runtime's live objects: copy what you keep. */
export interface ChatUpdate {
  agents: Agent[];
  entries: (Entry | Delta)[];
  approvals: Approval[];
  /** More entries are stored already, and the agents and approvals stand as they do after those. */
  behind: boolean;
}

export interface Done {
  type: 'done';
  id: string;
  state: State;
  reason?: Reason;
  detail?: string;
  result: string;
  /** The whole tree's. Absent where an outside engine reports none. */
  usage?: Usage;
  /** Where the work is, if that is a private checkout. */
  checkout?: Agent['checkout'];
}

export type RunEvent =
  | ({ type: 'agent' } & Pick<Agent, Identity | 'state' | 'reason' | 'detail'> & { usage?: Usage })
  | { type: 'delta'; agent: string; offset: number; text: string }
  | { type: 'text'; agent: string; text: string }
  | { type: 'note'; agent: string; text: string; progress?: Progress }
  | { type: 'call'; agent: string; id: number; tool: string; input: string }
  | { type: 'result'; agent: string; call: number; error: boolean; preview: string }
  | ({ type: 'approval'; agent: string } & Pick<Approval, 'id' | 'path' | 'question' | 'answer'>)
  | Done;

const RESULT_CHARS = 500;

/** An agent has an event only when this changes. */
const statusKey = ({ state, reason, ending }: Agent): string => `${state} ${reason} ${ending}`;

function agentEvent(agent: Agent): RunEvent {
  const { id, parentId, name, nickname, role, depth, model, modelSource, state, reason, detail } = agent;
  const usage = isReported(agent.usage) ? agent.usage : undefined;
  return { type: 'agent', id, parentId, name, nickname, role, depth, model, modelSource, state, reason, detail, usage };
}

function entryEvent(entry: Entry | Delta): RunEvent | undefined {
  const agent = entry.agentId;
  switch (entry.kind) {
    case 'delta':
      return entry.block === 'text' ? { type: 'delta', agent, offset: entry.offset, text: entry.text } : undefined;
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

function approvalEvent({ id, agentId, path, question, answer }: Approval): RunEvent {
  return { type: 'approval', id, agent: agentId, path, question, answer };
}

export function doneEvent({ id, state, reason, detail, checkout }: Agent, result: string, usage: Usage): Done {
  return { type: 'done', id, state, reason, detail, result, usage: isReported(usage) ? usage : undefined, checkout };
}

/** Turns one reader's updates into events. An agent is introduced before its entries, and its new state follows them. */
export class EventMapper {
  /** The status key of each agent's last event. */
  readonly #told = new Map<string, string>();
  /** These wait until the reader has the entries that led to them. */
  readonly #heldAgents = new Map<string, Agent>();
  readonly #heldApprovals = new Map<string, Approval>();

  map({ agents, entries, approvals, behind }: ChatUpdate): RunEvent[] {
    const events: RunEvent[] = [];
    const tell = (agent: Agent): void => {
      const key = statusKey(agent);
      if (this.#told.get(agent.id) !== key) events.push(agentEvent(agent));
      this.#told.set(agent.id, key);
    };
    for (const agent of agents) {
      if (this.#told.has(agent.id)) this.#heldAgents.set(agent.id, agent);
      else tell(agent);
    }
    for (const approval of approvals) this.#heldApprovals.set(approval.id, approval);
    for (const entry of entries) {
      const event = entryEvent(entry);
      if (event) events.push(event);
    }
    if (behind) return events;
    for (const agent of this.#heldAgents.values()) tell(agent);
    for (const approval of this.#heldApprovals.values()) events.push(approvalEvent(approval));
    this.#heldAgents.clear();
    this.#heldApprovals.clear();
    return events;
  }
}
