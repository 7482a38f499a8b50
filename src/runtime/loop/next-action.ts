// The loop's decisions, as pure functions of where a run stands.
import type { FailReason, Launch } from '../../protocol/agent.ts';
import type { Finish } from '../../protocol/model.ts';

export interface Situation {
  /** The model was asked for a last summary, and has given it. */
  hasSummarised: boolean;
  /** How the model's newest reply ended. */
  lastFinish: Finish | undefined;
  /** Whether that reply belongs to this run, and not to an earlier one. */
  hasReplied: boolean;
  /** The output limit cut that reply, and the model has heard nothing since. */
  hitOutputLimit: boolean;
  /** The record ends with something that the model has not answered. */
  awaitsReply: boolean;
  /** The user cut the reply, so the model stays silent until there is mail. */
  isInterrupted: boolean;
  isTimedOut: boolean;
  hasMail: boolean;
  hasLiveChildren: boolean;
}

export type Action =
  | 'endAtLimit'
  | 'endRefused'
  | 'askToContinue'
  | 'readMail'
  | 'callModel'
  | 'waitForChildren'
  | 'endInterrupted'
  | 'askToResume'
  | 'review';

/** The one thing that is due. The first rule that applies wins. */
export function nextAction(now: Situation): Action {
  if (now.hasSummarised) return 'endAtLimit';
  if (now.hasReplied && now.lastFinish === 'refused') return 'endRefused';
  if (now.hitOutputLimit && !now.isInterrupted) return 'askToContinue';
  if (now.hasMail) return 'readMail';
  // A run whose time is up is called once more, for its summary.
  if ((now.awaitsReply && !now.isInterrupted) || now.isTimedOut) return 'callModel';
  if (now.hasLiveChildren) return 'waitForChildren';
  if (now.isInterrupted) return 'endInterrupted';
  // A reply that was stopped midway is no answer.
  if (now.lastFinish === 'stopped') return 'askToResume';
  return 'review';
}

interface Used {
  modelCalls: number;
  toolCalls: number;
  timedOut: string | undefined;
  isLooping: boolean;
}

/** The limit that makes the next model call a run's last, if any does. */
export function limitReached(used: Used, limits: Launch['limits']): { reason: FailReason; detail: string } | undefined {
  const { modelCalls = Infinity, toolCalls = Infinity } = limits ?? {};
  if (used.timedOut) return { reason: 'time_limit', detail: used.timedOut };
  if (used.modelCalls + 1 >= modelCalls)
    return { reason: 'call_limit', detail: `It reached its limit of ${modelCalls} model calls.` };
  if (used.toolCalls >= toolCalls)
    return { reason: 'call_limit', detail: `It reached its limit of ${toolCalls} tool calls.` };
  return used.isLooping ? { reason: 'loop', detail: 'It kept repeating the same calls.' } : undefined;
}
