import type { Intent, PermissionMode } from './access.ts';
import type { Spend, State, TopUps } from './agent.ts';
import type { ChangedFile } from './changes.ts';
import type { Price, Provider } from './model.ts';
import type { Rewind } from './record.ts';
import type { Overrides } from './settings.ts';

/** What the whole tree has used since the user's last message. */
export interface Turn extends TopUps {
  startedAt: number;
  /** The providers that the message named. */
  named: string[];
  starts: number;
  usd: number;
  /** All tokens, and those among them with no known price. */
  tokens: number;
  unpricedTokens: number;
  /** Nobody answers this turn's questions, whoever watches the process. */
  unattended?: boolean;
  /** Another chat's agent began it, and not the user. */
  byAgent?: true;
}

export const NEW_TURN: Turn = {
  startedAt: 0,
  named: [],
  starts: 0,
  usd: 0,
  tokens: 0,
  unpricedTokens: 0,
  topUps: 0,
  added: { usd: 0, tokens: 0 },
};

/** What started a chat in the user's place: a routine, or another chat's agent. */
export interface Starter {
  kind: 'routine' | 'chat';
  id: string;
  name: string;
}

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
  starter?: Starter;
  /** When a provider first ran out of funds. Each sub-agent after that needs the user's approval. */
  outOfFundsAt?: number;
  createdAt: number;
  updatedAt: number;
  /** The live process that runs it now, if any. `reachable` is false once it has stopped renewing its lease. */
  holder?: { pid: number; kind: 'run' | 'serve'; reachable: boolean };
  /** Set only in a list of changes. */
  deleted?: true;
}

/** All that the user is shown before a sub-task goes to a provider. "Allow for chat" covers the same `scope` only. */
export interface Consent {
  kind: 'consent';
  scope: {
    provider: string;
    model: string;
    /** The model's own maker, where the provider is a router. */
    vendor?: string;
    host: string;
    payer: Provider['payer'];
    price?: Price;
    modelCalls: number;
    tools: string[];
    workspace: string;
    mode: PermissionMode;
    sandboxed: boolean;
    network: boolean;
    /** Paths outside the workspace that it may read, and that it may not. */
    read: string[];
    denyRead: string[];
    /** Whether it carries its parent's history, and not only the task. */
    forked: boolean;
  };
  task: string;
  attachments: string[];
}

/** The sub-agents that a turn wants, since the user last agreed to some, and what they may cost. */
export interface FanOut {
  kind: 'fan-out';
  count: number;
  /** Those among them that are under way already. */
  started: number;
  /** How many are on each model. */
  models: Record<string, number>;
  usd: number;
  /** For the models with no known price. */
  unpricedTokens: number;
}

/** Whether to raise a budget that the next call would not fit. Its texts are in the unit that has run out. */
export interface BudgetQuestion {
  kind: 'budget';
  /** The sub-agent whose budget it is; without one, it is the turn's. */
  owner?: string;
  spent: string;
  topUp: string;
  /** The budget now, the budget after a yes, and what that adds. Release 0.1 stored none. */
  raise?: { from: string; to: string; by: Spend };
}

export type Question =
  | Consent
  | FanOut
  /** `changes` is what it would write, where that can be known beforehand. */
  | { kind: 'tool'; intent: Intent; input: string; changes?: ChangedFile[] }
  | BudgetQuestion
  | { kind: 'plan'; plan: string }
  | { kind: 'question'; question: string };

export interface Answer {
  /** `chat` and `project` allow it and keep `rules` at that scope. The last two are the runtime's own. */
  verdict: 'once' | 'chat' | 'project' | 'deny' | 'unanswered' | 'withdrawn';
  rules?: string[];
  reason?: string;
  /** The answer to a `question`, or a `plan` as the user has edited it. */
  reply?: string;
}

export const isAllowed = ({ verdict }: Answer): boolean =>
  verdict === 'once' || verdict === 'chat' || verdict === 'project';

/** How the user left a chat: for a new one, for an earlier one, by leaving the terminal, or by closing it in an editor. */
export type LeaveReason = 'new' | 'resume' | 'exit' | 'close';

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

/** Set where the user is not at hand. An agent's words, `from` a `parent`, carry none of the user's authority. */
export interface Sender {
  from?: 'user' | 'parent';
  unattended?: boolean;
}

/** All that a user can do to a chat. Whichever process holds the chat carries it out. */
export type Command =
  /** Starts a turn, steers a running agent, follows up, or resumes an agent that did not complete. */
  | ({ type: 'message'; agent: string; text: string; attachments?: string[]; model?: string } & Sender)
  /** Takes back a message of the user's that is still queued. */
  | { type: 'withdraw'; agent: string; message: number }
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
  /** The conversation's part of a rewind. Each agent in `cuts`, which must not be live, goes back to the entry `to`. */
  | {
      type: 'rewind';
      agent: string;
      action: Rewind;
      cuts: { agent: string; to: number }[];
      notices: { agent: string; text: string }[];
    }
  /** Changes settings at chat scope. A new model or thinking level applies from the next step. */
  | {
      type: 'configure';
      set?: Overrides;
      unset?: string[];
      /** What a reset of `model` moves the chat to where no setting names one. */
      automaticModel?: string;
    };

/** Whether both ask for the same consent. */
export const sameScope = (a: Question, b: Question): boolean =>
  a.kind === 'consent' && b.kind === 'consent' && JSON.stringify(a.scope) === JSON.stringify(b.scope);
