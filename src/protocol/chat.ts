import type { Intent } from './access.ts';
import type { State } from './agent.ts';
import type { Overrides } from './settings.ts';

/** What the whole tree has used since the user's last message. */
export interface Turn {
  starts: number;
  usd: number;
  /** All tokens, and those among them with no known price. */
  tokens: number;
  unpricedTokens: number;
  /** Each top-up adds the budget once more. */
  topUps: number;
}

export const NEW_TURN: Turn = { starts: 0, usd: 0, tokens: 0, unpricedTokens: 0, topUps: 0 };

export interface Chat {
  id: string;
  folder: string;
  title: string;
  /** Its own agent's state. */
  state: State;
  /** How many approvals wait for the user. */
  asking: number;
  settings: Overrides;
  turn: Turn;
  createdAt: number;
  updatedAt: number;
  /** The live process that runs it now, if any. `reachable` is false once it has stopped renewing its lease. */
  holder?: { pid: number; kind: 'run' | 'serve'; reachable: boolean };
  /** Set only in a list of changes. */
  deleted?: true;
}

export type Question =
  { kind: 'tool'; intent: Intent; input: string } | { kind: 'budget'; spent: string; topUp: string };

export interface Answer {
  /** `chat` and `project` allow it and keep `rules` at that scope. The last two are the runtime's own. */
  verdict: 'once' | 'chat' | 'project' | 'deny' | 'unanswered' | 'withdrawn';
  rules?: string[];
  reason?: string;
}

export const isAllowed = ({ verdict }: Answer): boolean =>
  verdict === 'once' || verdict === 'chat' || verdict === 'project';

export interface Approval {
  id: string;
  chatId: string;
  agentId: string;
  /** Who asks: names from the chat down to the agent. */
  path: string[];
  question: Question;
  createdAt: number;
  answer?: Answer;
}

/** A command that runs in the background. */
export interface Job {
  id: number;
  chatId: string;
  agentId: string;
  command: string;
  /** The file that takes its output. */
  log: string;
  startedAt: number;
  endedAt?: number;
  exit?: number | null;
}

/** All that a user can do to a chat. Whichever process holds the chat carries it out. */
export type Command =
  /** Starts a turn, steers a running agent, follows up, or resumes an agent that did not complete. */
  | { type: 'message'; agent: string; text: string; attachments?: string[] }
  /** Goes on from where it was stopped, failed or interrupted, with those that were stopped with it. */
  | { type: 'resume'; agent: string; model?: string }
  /** Cuts the present reply and its foreground sub-agents. Background ones go on. */
  | { type: 'interrupt'; agent: string }
  /** Stops the agent with its subtree. For the chat's own agent, that is everything. */
  | { type: 'stop'; agent: string }
  /** Stops everything and ends the chat's processes. */
  | { type: 'kill' }
  | { type: 'end_job'; job: number }
  | { type: 'answer'; approval: string; answer: Answer }
  /** Changes settings at chat scope. A new model or thinking level applies from the next step. */
  | { type: 'configure'; set?: Overrides; unset?: string[] };
