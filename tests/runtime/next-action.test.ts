import { expect, test } from 'vitest';
import { limitReached, nextAction } from '../../src/runtime/loop/next-action.ts';

/** The model has given a final reply, and nothing else is going on. */
const ANSWERED = {
  hasSummarised: false,
  lastFinish: 'stop',
  hasReplied: true,
  hitOutputLimit: false,
  awaitsReply: false,
  isInterrupted: false,
  isTimedOut: false,
  hasMail: false,
  hasLiveChildren: false,
};

test.for([
  ['a final reply is reviewed', {}, 'review'],
  ['results are sent to the model', { awaitsReply: true }, 'callModel'],
  ['mail is read before the model is called', { awaitsReply: true, hasMail: true }, 'readMail'],
  ['mail is read while children work', { hasMail: true, hasLiveChildren: true }, 'readMail'],
  ['no reply is final while children work', { hasLiveChildren: true }, 'waitForChildren'],
  ['background children do not hold up the model', { hasLiveChildren: true, awaitsReply: true }, 'callModel'],
  ['a cut reply is finished before mail is read', { hitOutputLimit: true, hasMail: true }, 'askToContinue'],
  ['an interrupt ends a cut reply', { hitOutputLimit: true, isInterrupted: true }, 'endInterrupted'],
  ['an interrupted model stays silent', { isInterrupted: true, awaitsReply: true }, 'endInterrupted'],
  ['an interrupt leaves children at work', { isInterrupted: true, hasLiveChildren: true }, 'waitForChildren'],
  ['mail follows an interrupt', { isInterrupted: true, hasMail: true }, 'readMail'],
  ['a stopped reply is no answer', { lastFinish: 'stopped' }, 'askToResume'],
  ['a refusal ends the run', { lastFinish: 'refused', hasMail: true }, 'endRefused'],
  ["an earlier run's refusal does not", { lastFinish: 'refused', hasReplied: false, hasMail: true }, 'readMail'],
  ['a run out of time sums up, and waits for nobody', { isTimedOut: true, hasLiveChildren: true }, 'callModel'],
  ['nothing follows the summary', { hasSummarised: true, hasMail: true, awaitsReply: true }, 'endAtLimit'],
])('%s', ([, situation, action]) => {
  expect(nextAction({ ...ANSWERED, ...situation })).toBe(action);
});

test.for([
  ['no limit', { modelCalls: 9999, toolCalls: 9999 }, undefined, undefined],
  ['two model calls left', { modelCalls: 3 }, { modelCalls: 5 }, undefined],
  ['one left, which is the summary', { modelCalls: 4 }, { modelCalls: 5 }, 'call_limit'],
  ['a tool call left', { toolCalls: 4 }, { toolCalls: 5 }, undefined],
  ['no tool call left', { toolCalls: 5 }, { toolCalls: 5 }, 'call_limit'],
  ['going in circles', { isLooping: true }, {}, 'loop'],
  ['out of time and of calls', { timedOut: 'Too late.', toolCalls: 5 }, { toolCalls: 5 }, 'time_limit'],
])('limits: %s', ([, used, limits, reason]) => {
  expect(limitReached({ modelCalls: 0, toolCalls: 0, isLooping: false, ...used }, limits)?.reason).toBe(reason);
});
