import type { Access } from './access.ts';
import type { CheckoutRef } from './changes.ts';
import type { Definition } from './definition.ts';
import type { OnEngine } from './engines.ts';
import type { Effort, Speed, Usage } from './model.ts';
import type { OnWorker } from './workers.ts';

export type LiveState = 'queued' | 'running' | 'waiting';
export type EndState = 'completed' | 'failed' | 'stopped' | 'not_started' | 'unknown';
/** `interrupted` is a live state whose process has died. Resuming carries on the same run. */
export type State = LiveState | 'interrupted' | EndState;

export type WaitReason = 'children' | 'approval' | 'rate_limit' | 'budget' | 'answer' | 'worker';
export type FailReason =
  | 'error'
  | 'call_limit'
  | 'time_limit'
  | 'budget'
  | 'out_of_funds'
  | 'loop'
  | 'stalled'
  | 'refused'
  | 'overflow'
  | 'output_limit'
  | 'no_result'
  | 'schema'
  | 'check'
  | 'not_met'
  | 'declined'
  | 'unanswered';
/** Who stopped it. Those stopped with an `ancestor` go on when that ancestor is resumed. */
export type StopReason = 'user' | 'parent' | 'ancestor';
export type Reason = WaitReason | FailReason | StopReason;

/** Access only narrows, so an agent that was launched read-only stays so. */
export const neverWrites = ({ access, role }: Launch): boolean =>
  access?.mode === 'read-only' || Boolean(role?.readOnly);

export const isLive = (state: State): state is LiveState =>
  state === 'queued' || state === 'running' || state === 'waiting';

export type ModelSource = 'task' | 'call' | 'chat' | 'project' | 'global' | 'definition' | 'parent' | 'default';

export interface Spend {
  usd: number;
  tokens: number;
}

export interface TopUps {
  topUps: number;
  /** What they have added. Where release 0.1 stored none, each added the whole budget. */
  added?: Spend;
}

/** A budget of `allowance` with its top-ups. */
export const toppedUp = (allowance: number, unit: keyof Spend, { topUps, added }: TopUps): number =>
  added ? allowance + added[unit] : allowance * (1 + topUps);

/** What a task may spend in one run, with all beneath it. */
export interface AgentBudget extends TopUps {
  usd?: number;
  tokens?: number;
  spent: Spend;
}

/** What a workflow was started with. The script itself is read anew at each resume. */
export interface WorkflowLaunch {
  /** Its file. A script that a model wrote has none, and is the text of a message. */
  source?: string;
  /** Whether the models that the file names are the user's choice: always, never, or while the file is trusted. */
  origin: 'user' | 'model' | 'project';
  args?: unknown;
  /** The output tokens that its agents may write. */
  outputTokens?: number;
}

/** On an agent that a workflow started. */
export interface WorkflowStep {
  /** Stands for its prompt, its options, and how many such calls came before. */
  key: string;
  phase?: string;
}

/** Who an agent is and how it stands: all that a row, a card or a header shows. A chat's id is its root agent's. */
export interface Agent {
  id: string;
  chatId: string;
  parentId: string | null;
  /** The `call` entry, in the parent's record, that started it. */
  call: number | null;
  depth: number;
  /** The task's short description. */
  name: string;
  /** Unique in its chat. */
  nickname: string;
  role: string;
  background: boolean;
  continuable: boolean;
  model: string;
  modelSource: ModelSource;
  effort?: Effort;
  speed: Speed;
  state: State;
  reason?: Reason;
  /** What it waits for, or why it failed, in a sentence. */
  detail?: string;
  /** When a rate limit ends. */
  until?: number;
  /** Its own, over all its runs. */
  usage: Usage;
  toolCalls: number;
  /** Its newest step, such as `Read index.ts`, or the end of its text. */
  latest: string;
  /** What the runtime does for it just now in place of a step: a check, or a summary. See `currentStep`. */
  doing?: string;
  contextTokens: number;
  contextWindow: number;
  createdAt: number;
  /** When its record last grew. */
  activeAt: number;
  endedAt?: number;
  /** Working time, without the stretch that began at `workingSince`. */
  workedMs: number;
  workingSince?: number;
  /** The part of `workedMs` that earlier runs took. */
  workedMsBefore: number;
  /** The `ending` entry of its latest finished run. */
  ending?: number;
  /** Set where another vendor's agent runs it. */
  engine?: OnEngine;
  /**
   * One of a crowd that may be too large for any tree to list. Its parent bounds how many work at once, so it takes none of the chat's
   * slots, and counts their usage as its own.
   */
  unlisted?: true;
  /** It is the parent of such a crowd. */
  hasUnlisted?: true;
  /** A rewind has abandoned the step that started it, or an ancestor. It is only a record now. */
  abandoned?: true;
  /** It has run while `traces.capture` was off. */
  untraced?: true;
  budget?: AgentBudget;
  /** Set where it has a private checkout, apart from its parent's folder. */
  checkout?: CheckoutRef;
  /** Set where its files and commands are on another machine. */
  worker?: OnWorker;
  /** Set on the agent that stands for a workflow: the titles of the phases that its script announces. */
  phases?: string[];
  /** The phases that its script has entered, with the present one last. */
  phasesBegun?: string[];
  /** The name of the slash command that it is carrying out in place of its model. See `busyWith`. */
  answering?: string;
  /** Set where a workflow has started it. */
  step?: WorkflowStep;
  /** The `call` entry with which it has asked its parent a question. */
  asking?: number;
  /** That another agent has edited the same file during this run. */
  warning?: string;
}

export const currentStep = ({ state, doing, latest }: Agent): string => (isLive(state) && doing) || latest;

export const workingTime = (agent: Agent, now: number): number =>
  agent.workedMs + (agent.state === 'running' && agent.workingSince ? Math.max(0, now - agent.workingSince) : 0);

/** Whether a message can reach it. A one-shot sub-agent that has completed is only a record. */
export const takesMessages = (agent: Agent): boolean =>
  !agent.engine?.native &&
  !agent.abandoned &&
  agent.state !== 'not_started' &&
  (agent.continuable || agent.state !== 'completed');

interface Limits {
  modelCalls: number;
  toolCalls: number;
  minutes: number;
}

/** What is frozen when an agent starts. The model and its source are on the Agent, since the user may switch them. */
export interface Launch {
  engine: string;
  /** The definition's file, or `built-in`. */
  source: string;
  /** The stored system prompt and tool list. */
  prefix: string;
  /** The tools that it may call. A fork is shown its parent's list, which can be longer. */
  tools: string[];
  /** The patterns by which it holds MCP tools. */
  mcp?: string[];
  /** Its role's file declares MCP servers of its own. */
  ownServers?: true;
  /** Rules that narrow a tool to patterns. */
  only: string[];
  /** Absent for a chat's own agent, which has the chat's access and no limits but the budget, unless its role narrows them. */
  access?: Access;
  limits?: Partial<Limits>;
  /** Set where a chat's own agent takes a role. */
  role?: Omit<Definition, 'mcpServers'>;
  /** The history that it carries: that agent's entries up to this one. */
  fork?: { agent: string; until: number };
  /** Its provider, where that is not the chat's own and so needs the user's consent. */
  otherProvider?: string;
  /** The provider that the user chose for it or an ancestor. It stands where the chat's own would. */
  chosenProvider?: string;
  /** The private checkout that it works in, by the agent for which that was cut. */
  checkout?: string;
  /** The pool of workers that serves that checkout. */
  pool?: string;
  /** The chain step before it. */
  after?: string;
  schema?: Record<string, unknown>;
  check?: string;
  workflow?: WorkflowLaunch;
  /** The skills whose text it starts with. */
  skills?: string[];
  /** The notes that it keeps. */
  memory?: Required<NonNullable<Definition['memory']>>;
}

/** The `/NAME` that must end before the agent reads a message, such as a workflow or a comparison. */
export const busyWith = ({ state, answering }: Agent): string | undefined =>
  answering && isLive(state) ? `/${answering}` : undefined;
