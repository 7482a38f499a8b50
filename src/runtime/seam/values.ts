// Plain data that passes between the core and its features.
import type { Intent } from '../../protocol/access.ts';
import type { Agent, EndState, FailReason, Launch, Reason, WaitReason } from '../../protocol/agent.ts';
import type { Effort, Speed } from '../../protocol/model.ts';
import type { EntryOf, Facts, Mail } from '../../protocol/record.ts';
import type { Outcome } from '../../tools/types.ts';

/** How a run went. Its result and facts come from the record, unless they are given here. */
export interface Verdict {
  state: EndState;
  reason?: Reason;
  detail?: string;
  result?: string;
  facts?: Partial<Facts>;
}

/** Sends a final reply back to the model, to be mended. */
export interface Feedback {
  feedback: string;
  /** How the run fails once feedback for this reason has been given `chances` times (2 by default). */
  failure?: { reason: FailReason; detail: string; chances?: number };
}

/** What a run waits for, as the user is shown it. */
export interface Wait {
  reason: WaitReason;
  detail?: string;
  until?: number;
}

/** A wait for its turn at the provider, which keeps the slot but stops the clock. */
export interface Queue {
  reason: 'queue';
  detail: string;
}

/** A tool's outcome, with what only tools that know the runtime can give. */
export type Result = Outcome &
  Pick<EntryOf<'result'>, 'denied' | 'hook' | 'reports' | 'merged' | 'rendered' | 'unfinished' | 'loaded'>;

/** Work that may change the workspace's files. */
export interface Write {
  /** A `tool` keeps its own edits. */
  via: 'tool' | 'command' | 'hook' | 'engine';
  /** The entry that it is done for. */
  call: number;
  /** Its words, which tell what files it is likely to change. */
  command?: string;
  /** What the gate let through, if it passed the gate. */
  intent?: Intent;
}

/** A write whose changes are being followed. */
export interface OpenWrite {
  /** Files that could not be brought back, and that the sandbox therefore keeps as they are. */
  readOnly: string[];
  /** Resolves once the run may go on. Its changes are on record before any later write. It never rejects. */
  end(): Promise<void>;
  /** In place of `end`, for a command that is left running. */
  detach(exited: Promise<number | null>): void;
  /** Puts the changes so far, and later ones, down to another call. For an engine that tells of calls only afterwards. */
  credit(agentId: string, call: number, command: string): Promise<void>;
}

/** One sub-agent's job, as its parent put it. */
export interface Task {
  description: string;
  prompt: string;
  role: string;
  /** The model that the task asks for, and the one that its whole call does. */
  model?: string;
  callModel?: string;
  /** The user named `model` for this very task. That is consent, and it runs as a chat on that model would. */
  isUsersChoice?: boolean;
  /** `model` comes from a file that the user trusts, so no message need name its provider. */
  isFromTrustedFile?: boolean;
  thinking?: Effort | 'inherit';
  speed?: Speed;
  /** Whether it carries its parent's history. */
  fork?: boolean;
  background?: boolean;
  continuable?: boolean;
  budget?: { usd?: number; tokens?: number };
  /** The file that its prompt comes from. */
  loaded?: Mail['loaded'];
  attachments?: Mail['attachments'];
  /** The values of features' `taskOptions`. */
  options?: Record<string, unknown>;
}

/** All that a sub-agent starts with. */
export interface ChildPlan {
  agent: Agent;
  launch: Launch;
  mail: Mail[];
  /** Why its model is not the one that was asked for. */
  note?: string;
}

/** `copies` sub-agents that are alike, and share the plan's budget. */
export type PlannedBatch = ChildPlan & { copies?: number };

export interface PlannedModelCall {
  input: number;
  /** The most that it could write. */
  maxOutput: number;
  /** It may use what was kept back, but for its ancestors' summaries. */
  closing?: boolean;
  /** It must not be cut short, so it may write all that is left while others wait. */
  takesAll?: boolean;
}

export interface Reservation {
  /** The request must ask for no more. */
  maxOutput: number;
  /** Whether there is still room for it, now that an attempt that broke has been charged. */
  stands(): boolean;
  release(): void;
}
