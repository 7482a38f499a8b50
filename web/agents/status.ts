import type { Agent, FailReason, ModelSource, State, WaitReason } from '../../src/protocol/agent.ts';
import { formatCacheHits, formatSpentTokens } from '../../src/protocol/format.ts';
import type { Usage } from '../../src/protocol/model.ts';
import type { GlyphName } from '../ui/Glyph.tsx';

export interface Status {
  glyph: GlyphName;
  word: string;
}

const STATES: Record<State, Status> = {
  queued: { glyph: 'queued', word: 'Queued' },
  running: { glyph: 'running', word: 'Running' },
  waiting: { glyph: 'waiting', word: 'Waiting' },
  interrupted: { glyph: 'attention', word: 'Interrupted' },
  completed: { glyph: 'done', word: 'Completed' },
  failed: { glyph: 'failed', word: 'Failed' },
  stopped: { glyph: 'stopped', word: 'Stopped' },
  not_started: { glyph: 'skipped', word: 'Not started' },
  unknown: { glyph: 'unknown', word: 'Unknown' },
};

export function agentStatus({ state, reason, abandoned }: Pick<Agent, 'state' | 'reason' | 'abandoned'>): Status {
  if (abandoned) return { ...STATES[state], word: 'Abandoned' };
  return state === 'waiting' && reason === 'approval' ? { glyph: 'attention', word: 'Needs approval' } : STATES[state];
}

const WAITS: Record<WaitReason, string> = {
  children: 'Waiting for its sub-agents',
  approval: 'Waiting for your approval',
  rate_limit: 'Rate limited',
  budget: 'Waiting for room in the budget',
  answer: 'Waiting for an answer',
  worker: 'Waiting for a worker',
};

const FAILURES: Record<FailReason, string> = {
  error: 'It hit an error',
  call_limit: 'It reached its call limit',
  time_limit: 'It reached its time limit',
  budget: 'The budget ran out',
  out_of_funds: 'The provider is out of funds',
  loop: 'It kept repeating itself',
  stalled: 'The model stopped responding',
  refused: 'The model refused',
  overflow: 'Its context is full',
  output_limit: 'It reached the output limit',
  no_result: 'It gave no result',
  schema: 'Its result did not match the schema',
  check: 'Its check failed',
  not_met: 'The goal was not met',
  declined: 'You declined it',
  unanswered: 'An approval went unanswered',
};

/** What it waits for, or why it did not complete. */
export function explain({
  state,
  reason,
  detail,
  until,
}: Pick<Agent, 'state' | 'reason' | 'detail' | 'until'>): string | undefined {
  if (state === 'waiting') {
    const wait = detail ?? WAITS[reason as WaitReason];
    return until
      ? `${wait} · ${reason === 'worker' ? 'gives up' : 'resumes'} at ${new Date(until).toLocaleTimeString()}`
      : wait;
  }
  if (state === 'failed') return detail ?? FAILURES[reason as FailReason];
  if (state === 'interrupted') return detail ?? 'The process that ran it ended';
  if (state === 'queued') return detail ?? 'Waiting for its turn';
  return state === 'running' || state === 'completed' ? undefined : detail;
}

export const MODEL_SOURCES: Record<ModelSource, string> = {
  task: 'chosen for this task',
  call: 'chosen for this call',
  chat: 'from chat settings',
  project: 'from project settings',
  global: 'from global settings',
  definition: 'from its definition',
  parent: 'from its parent',
  default: 'the default',
};

export const kindLabel = (agent: Agent): string =>
  agent.state === 'unknown' ? 'unknown kind' : agent.continuable ? 'continuable' : 'one-shot';

export const shortModel = (ref: string): string => ref.slice(ref.indexOf('/') + 1);
export const tokensLabel = (usage: Usage): string | undefined => formatSpentTokens([usage]);

export const formatCached = (usage: Usage): string | undefined => formatCacheHits(usage)?.concat(' cached');
