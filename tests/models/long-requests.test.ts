// A long conversation's bytes are kept and written over. Each request must still be what a fresh start would send.
import { expect, test } from 'vitest';
import { callsOf, MODELS, resultsFor, setUp, user } from './harness.ts';

const CALL = { toolCalls: [{ name: 'read', input: {}, id: 'call_same' }] };

test.for(Object.keys(MODELS))('on %s, a request is right after a retry, a stop and another model', async (wire) => {
  const replies = [];
  const { ask, requests, server } = await setUp(() => replies.shift() ?? CALL);
  const stop = new AbortController();
  const messages = [user('é🌳'.repeat(20_000))];
  const steps = [
    {},
    { first: { status: 500, headers: { 'retry-after': '0' } } },
    { first: { text: 'Never ends.', hangAfter: 1 }, signal: stop.signal, on: { delta: () => stop.abort() } },
    { model: Object.values(MODELS).find((model) => model !== MODELS[wire]) },
    { maxOutput: 500 },
    {},
  ];
  for (const { first, signal, on, ...options } of steps) {
    const request = { model: MODELS[wire], ...options };
    await ask({ ...request, messages: structuredClone(messages) });
    const afresh = requests.length - 1;
    if (first) replies.push(first);
    const { blocks } = await ask({ ...request, messages, signal, on });
    expect(requests.length).toBeGreaterThan(afresh + 1);
    expect(new Set(requests.slice(afresh).map(({ raw }) => String(raw))).size).toBe(1);
    if (!signal) messages.push({ role: 'assistant', blocks }, resultsFor(blocks, 'ü'.repeat(9000)));
  }
  const ids = messages.flatMap(({ blocks = [] }) => callsOf(blocks).map(({ callId }) => callId));
  expect([new Set(ids).size, server.rejected]).toEqual([5, []]);
});
