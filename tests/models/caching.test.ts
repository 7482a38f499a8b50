import { expect, test } from 'vitest';
import { inTurn, MODELS, PREFIX, resultsFor, setUp, user } from './harness.ts';

const LARGE = { ...PREFIX, system: 'Be careful. '.repeat(1000) };
const SLOW = { text: 'Done.', pace: { firstTokenMs: 50 } };
const siblings = (ask, request) =>
  Promise.all(['a', 'b', 'c'].map((agent) => ask({ agent, messages: [user(agent)], ...request })));
const waited = (replies) => replies.map(({ pauses }) => pauses.length > 0);

test('siblings wait for the first response to begin and read its entry, and later ones do not wait', async () => {
  const { ask } = await setUp(SLOW);
  const replies = await siblings(ask, { prefix: LARGE });
  expect(replies.map(({ usage }) => usage.cacheReadTokens > 3000)).toEqual([false, true, true]);
  expect(waited(await siblings(ask, { prefix: LARGE }))).toEqual([false, false, false]);
});

test.each([
  ['a small prefix', {}],
  ['a provider whose entries may not be readable in time', { prefix: LARGE, model: MODELS.chat }],
])('siblings do not wait for %s', async (_, request) => {
  const { ask } = await setUp(SLOW);
  expect(waited(await siblings(ask, request))).toEqual([false, false, false]);
});

test('siblings go on when the first one fails', async () => {
  const { ask } = await setUp(inTurn({ status: 400 }, SLOW));
  expect((await siblings(ask, { prefix: LARGE })).map(({ finish }) => finish)).toEqual(['broken', 'stop', 'stop']);
});

test('the next step and a fork read the whole last request from the cache, past the lookback', async () => {
  const { ask } = await setUp(inTurn({ toolCalls: Array(30).fill({ name: 'read' }) }, { text: 'Done.' }));
  const task = user('A long task. '.repeat(2000));
  const first = await ask({ messages: [task] });
  const history = [task, { role: 'assistant', blocks: first.blocks }, resultsFor(first.blocks)];
  for (const messages of [[...history, user('Your part')], history, [task, user('Another part')]])
    expect((await ask({ messages })).usage.cacheReadTokens).toBeGreaterThanOrEqual(first.usage.cacheWriteTokens);
  expect(first.usage.cacheWriteTokens).toBeGreaterThan(6000);
});
