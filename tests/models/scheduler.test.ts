import { channel } from 'node:diagnostics_channel';
import { afterEach, expect, test, vi } from 'vitest';
import { deferred, inTurn, resultsFor, setUp, user } from './harness.ts';

const OK = { text: 'Done.' };
const CALL = { toolCalls: [{ name: 'read' }] };
const limited = (headers) => ({
  status: 429,
  headers,
  body: { error: { type: 'rate_limit_error', message: 'Slow down' } },
});
const many = (count, each) => Promise.all(Array.from({ length: count }, (_, i) => each(i)));

/** Puts waits on a clock that the test moves. Sockets keep their own. */
const useClock = () => vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date', 'performance'] });
const skipWaits = { pause: () => vi.advanceTimersToNextTimer() };
afterEach(() => vi.useRealTimers());

test('with one place, an agent keeps it while its prompt is warm, and nobody starves', async () => {
  let most = 0;
  const { ask, server, requests } = await setUp(
    ({ messages, toolResults }) => {
      most = Math.max(most, server.open);
      return toolResults.length < (messages[0].text === 'a' ? 9 : 2) ? CALL : OK;
    },
    { 'providers.anthropic.concurrency': 1 },
  );
  async function work(agent) {
    for (const messages = [user(agent)]; ; ) {
      const { blocks } = await ask({ agent, messages: [...messages] });
      if (blocks[0].kind === 'text') return;
      messages.push({ role: 'assistant', blocks }, resultsFor(blocks));
    }
  }
  await Promise.all(['a', 'b', 'c'].map(work));
  expect(most).toBe(1);
  expect(requests.map(({ messages }) => messages[0].text).join('')).toBe('aaaaaaaabbbcccaa');
});

test('a place that is kept for an agent who does not return goes to the next', async () => {
  const { ask } = await setUp(CALL, { 'providers.anthropic.concurrency': 1 });
  const replies = await many(2, (i) => ask({ agent: `agent ${i}` }));
  expect(replies.map(({ finish, pauses }) => [finish, pauses])).toEqual([
    ['stop', []],
    ['stop', [{ reason: 'queue', detail: 'Waiting for the provider: 1 request at a time' }]],
  ]);
});

test('a rate limit pauses everyone, and halves concurrency once for a whole burst', async () => {
  const [burst, resumed, release] = [deferred(), deferred(), deferred()];
  const { ask, server } = await setUp(async ({ entry }) => {
    if (entry.id === 8) burst.resolve();
    if (entry.id <= 8) return burst.promise.then(() => limited({ 'retry-after': '1' }));
    if (entry.id === 12) resumed.resolve();
    return release.promise.then(() => OK);
  });
  const [paused, queued] = [deferred(), deferred()];
  let waiting = 0;
  const on = {
    pause: ({ reason }) => (reason === 'rate_limit' ? paused.resolve() : ++waiting === 5 && queued.resolve()),
  };
  const first = many(8, () => ask({ on }));
  await paused.promise;
  const latecomer = ask({ on });
  await Promise.all([resumed.promise, queued.promise]);
  expect(server.open).toBe(4);
  release.resolve();
  expect((await latecomer).pauses[0]).toMatchObject({
    reason: 'rate_limit',
    detail: expect.stringContaining('Slow down'),
  });
  expect((await first).map(({ finish, retries }) => [finish, retries])).toEqual(Array(8).fill(['stop', []]));
});

test('rate limits use up no retries, and a long reset is waited for', async () => {
  useClock();
  const start = Date.now();
  const { ask } = await setUp(inTurn(...Array(9).fill(limited()), limited({ 'retry-after': '10800' }), OK));
  const { finish, pauses, usage } = await ask({ on: skipWaits });
  expect([finish, pauses.length, usage.modelCalls]).toEqual(['stop', 10, 1]);
  expect(pauses.at(-1).until - start).toBeGreaterThan(10_800_000);
});

test.each([
  ['resets in a day', { 'retry-after': '86400' }, 1],
  ['never lifts', {}, 21],
])('a limit that %s ends the reply', async (_, headers, requests) => {
  useClock();
  const { ask, server } = await setUp(limited(headers));
  expect((await ask({ on: skipWaits })).failure.message).toMatch(/limiting requests.*Resume later/);
  expect(server.log).toHaveLength(requests);
});

test.each([
  [{ status: 500 }, 6],
  [{ status: 529 }, 7],
  [{ status: 500, headers: { 'x-should-retry': 'false' } }, 1],
])('gives up on %j after %i requests', async (reply, requests) => {
  useClock();
  const { ask, server } = await setUp(reply);
  expect(await ask({ on: skipWaits })).toMatchObject({ finish: 'broken', failure: { kind: 'error' } });
  expect(server.log).toHaveLength(requests);
});

test('endless whitespace in arguments is no progress, and the stall keeps the partial work', async () => {
  const toolCalls = [{ name: 'read', input: `{"path":${' '.repeat(100_000)}` }];
  const reply = { text: 'So far', toolCalls, pace: { tokensPerSecond: 200 } };
  const { ask, server } = await setUp(reply, { 'providers.anthropic.progressSeconds': 0.2 });
  const { failure, blocks } = await ask();
  expect([failure.kind, server.log.length]).toEqual(['stalled', 3]);
  expect(blocks).toEqual([{ kind: 'text', text: 'So far' }]);
});

test('time in the queue is not charged, and a long think can be given more time while it lasts', async () => {
  useClock();
  const steps = [0, 1].map(() => ({ held: deferred(), release: deferred() }));
  const values = { 'providers.anthropic.concurrency': 1, 'providers.anthropic.firstTokenSeconds': 700 };
  const { ask } = await setUp(({ entry }) => {
    const { held, release } = steps[entry.id - 1];
    return { ...OK, holdAfter: 0, onHold: held.resolve, release: release.promise };
  }, values);
  const replies = many(2, (i) => ask({ agent: `agent ${i}` }));
  for (const [i, { held, release }] of steps.entries()) {
    await held.promise;
    vi.advanceTimersByTime(600_000);
    if (i === 1) {
      values['providers.anthropic.firstTokenSeconds'] = 1500;
      vi.advanceTimersByTime(600_000);
    }
    release.resolve();
  }
  expect((await replies).map(({ finish, retries }) => [finish, retries])).toEqual(Array(2).fill(['stop', []]));
});

test.each([
  ['a backoff', { status: 529, headers: { 'retry-after': '200' } }],
  ['a cooldown', limited({ 'retry-after': '200' })],
])('a stop ends %s at once', async (_, reply) => {
  const stop = new AbortController();
  const { ask, server } = await setUp(reply);
  expect(await ask({ signal: stop.signal, on: { pause: () => stop.abort() } })).toMatchObject({ finish: 'stopped' });
  expect(server.log).toHaveLength(1);
});

test('stopped and failed replies give their places back, and a stopped one in the queue never starts', async () => {
  const stop = new AbortController();
  const script = inTurn({ text: 'Working', hangAfter: 1 }, OK);
  const { ask, server } = await setUp(script, { 'providers.anthropic.concurrency': 1 });
  const stopped = await many(3, () => ask({ signal: stop.signal, on: { delta: () => stop.abort() } }));
  expect([stopped.map(({ finish }) => finish), server.log.length]).toEqual([Array(3).fill('stopped'), 1]);
  const block = () => {
    throw new Error('The disk is full.');
  };
  expect((await ask({ on: { block } })).failure.message).toBe('The disk is full.');
  expect(await ask()).toMatchObject({ finish: 'stop', pauses: [] });
});

test('a connection is reused, and one that has gone stale is replaced without a retry', async () => {
  const { ask, requests } = await setUp(({ entry, socket }) => {
    if (entry.id === 2) socket.resetAndDestroy();
    return OK;
  });
  await ask();
  expect(await ask()).toMatchObject({ finish: 'stop', retries: [], pauses: [] });
  expect(requests.map(({ socket }) => socket === requests[0].socket)).toEqual([true, true, false]);
});

test('a reused connection that is reset after the response began is tried again', async () => {
  const { ask, requests } = await setUp(inTurn(OK, { ...OK, holdAfter: 0, release: deferred().promise }, OK));
  await ask();
  // Node publishes here once a client has read a response's headers.
  const responses = channel('http.client.response.finish');
  responses.subscribe(function reset() {
    responses.unsubscribe(reset);
    requests[1].socket.resetAndDestroy();
  });
  expect(await ask()).toMatchObject({ finish: 'stop', blocks: [OK] });
  expect(requests.map(({ socket }) => socket === requests[0].socket)).toEqual([true, true, false]);
});
