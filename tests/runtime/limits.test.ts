import { describe, expect, test } from 'vitest';
import { call, delegate, hold, setUp } from '../support/coppice.ts';
import {
  bash,
  everyone,
  FULL,
  heard,
  holding,
  inTurn,
  lastOf,
  look,
  news,
  openApp,
  peak,
  refusal,
  reportsIn,
  set,
  task,
  together,
  toolsOf,
  write,
} from './driving.ts';

const kids = (count, stem = 'KID') => Array.from({ length: count }, (_, index) => `${stem}-${index}`);
const isClosing = (request) => heard(request).includes('This run ends now');
/** Does `work` until it is asked to sum up. */
const tireless = (work) => (request) => (isClosing(request) ? 'My summary.' : work(request));
const varied = ({ step }) => look(`*.${step}`);
const slowly = (reply) => ({ ...reply, pace: { firstTokenMs: 30 } });

describe('the size of a tree', () => {
  test('agents that always delegate are held by the depth, where the tool is withheld and refused', async () => {
    const coppice = await setUp({ script: ({ step }) => (step === 0 ? delegate(kids(3)) : 'Done.') });
    await coppice.run('ROOT').exited;

    expect(everyone(await coppice.show())).toHaveLength(1 + 3 + 9);
    const leaves = coppice.requests.filter((request) => request.step === 1 && !toolsOf(request).includes('delegate'));
    expect(leaves.map(news)).toEqual(Array(9).fill(expect.stringContaining('last depth')));
    expect(coppice.requests).toHaveLength(26);
  });

  test('a depth of 0 turns sub-agents off', async () => {
    const coppice = await setUp({ agents: { ROOT: [delegate('CHILD'), call('nonesuch', {}), 'Done.'] } });
    await coppice.run('ROOT', ...set({ 'subagents.depth': 0 })).exited;

    expect(toolsOf(coppice.requests[0]).filter((name) => /delegate|agent/.test(name))).toEqual([]);
    expect(news(coppice.requests[1])).toContain('cannot delegate');
    expect(news(coppice.requests[2])).not.toContain('delegate');
  });

  test('the total holds for the whole tree, and starts afresh with each turn', async () => {
    const coppice = await setUp({ script: ({ step }) => (step % 2 === 0 ? delegate(kids(3)) : 'Done.') });
    await coppice.run('ROOT', ...set({ 'subagents.total': 5 })).exited;
    expect(everyone(await coppice.show())).toHaveLength(1 + 5);
    expect(coppice.requests.map(news).join()).toContain('this turn allows 5 sub-agents');

    await coppice.resume('--', 'Once more.').exited;
    expect(everyone(await coppice.show())).toHaveLength(1 + 10);
  });
});

describe('slots', () => {
  test('parents that wait hold none, so a tree finishes at a limit of one', async () => {
    const coppice = await setUp({
      agents: {
        ROOT: [delegate(kids(3)), 'Done.'],
        KID: [slowly(delegate(kids(2, 'LEAF'))), slowly({ text: 'Kid.' })],
        LEAF: [slowly(look()), slowly({ text: 'Leaf.' })],
      },
    });
    await coppice.run('ROOT', ...set({ 'subagents.parallel': 1 })).exited;

    expect(everyone(await coppice.show()).map(({ state }) => state)).toEqual(Array(10).fill('completed'));
    expect(peak(coppice.requests.filter(({ agent }) => agent !== 'ROOT'))).toBe(1);
  });

  test('the queue slides: one slow child holds up nobody', async () => {
    const slow = hold();
    const coppice = await setUp({
      agents: { ROOT: [delegate(['SLOW', ...kids(4)]), 'Done.'], SLOW: [slow.reply], KID: [slowly({ text: 'Kid.' })] },
    });
    const run = coppice.run('ROOT', ...set({ 'subagents.parallel': 2 }));
    await run.event({ name: 'KID-3', state: 'completed' });
    slow.release();
    await run.exited;
    expect(peak(coppice.requests.filter(({ agent }) => agent !== 'ROOT'))).toBe(2);
  });

  test('refusing when full counts live children only, however the others ended', async () => {
    const round = [
      delegate(['FINE', 'FAILS']),
      delegate('FINE', { agent: 'nobody' }),
      delegate('HELD', { background: true }),
      call('delegate', { tasks: [task('FINE'), task('FINE')] }),
      (request) => call('stop_agent', { id: [...heard(request).matchAll(/background: (\w+)/g)].at(-1)[1] }),
    ];
    const coppice = await setUp({
      agents: {
        ROOT: [...round, ...round, 'Done.'],
        FINE: ['Fine.'],
        FAILS: [refusal(400, 'invalid_request_error', 'No.')],
        HELD: [hold().reply],
      },
    });
    await coppice.run('ROOT', ...set({ 'subagents.parallel': 2, 'subagents.whenFull': 'refuse' })).exited;

    const states = ['completed', 'failed', 'stopped'];
    expect((await coppice.show()).children.map(({ state }) => state)).toEqual([...states, ...states]);
    expect(heard(lastOf(coppice, 'ROOT')).match(/at most 2 sub-agents/g)).toHaveLength(2);
  });

  test("an endpoint's limit of one is never passed, and an agent with a warm prompt keeps its turn", async () => {
    const coppice = await setUp({
      wire: 'chat',
      agents: {
        ROOT: [delegate(kids(6)), 'Done.'],
        KID: [slowly(call('read_agent', {})), slowly(call('wait_agents', {})), slowly({ text: 'Kid.' })],
      },
    });
    expect((await coppice.run('ROOT', ...set({ 'providers.custom.concurrency': 1 })).exited).code).toBe(0);

    expect(peak(coppice.requests)).toBe(1);
    const order = coppice.requestsOf('KID').map(({ messages }) => messages[0].text);
    expect(order.filter((name, index) => name !== order[index - 1]).length).toBeLessThan(order.length / 2);
  });
});

describe('a run that hits a limit returns a summary marked partial', () => {
  const partial = (reason) => ({ state: 'failed', reason, partial: 'true', text: 'My summary.' });
  async function runChild(script, settings) {
    const coppice = await setUp({ agents: { ROOT: [delegate('CHILD'), 'Done.'], CHILD: script } });
    expect((await coppice.run('ROOT', ...FULL, ...set(settings)).exited).code).toBe(0);
    return { coppice, requests: coppice.requestsOf('CHILD'), report: reportsIn(lastOf(coppice, 'ROOT'))[0] };
  }

  test('model calls, and it can be continued', async () => {
    const coppice = await setUp({
      agents: {
        ROOT: [
          delegate('CHILD'),
          call('message_agent', { id: 'alder', message: 'Go on.' }),
          call('wait_agents', {}),
          'Done.',
        ],
        CHILD: [varied, varied, tireless(varied), 'Finished.'],
      },
    });
    await coppice.run('ROOT', ...set({ 'subagents.modelCalls': 3 })).exited;
    expect(reportsIn(lastOf(coppice, 'ROOT'))).toMatchObject([
      { ...partial('call_limit'), note: expect.stringMatching(/3 model calls.*message_agent/) },
      { state: 'completed', text: 'Finished.' },
    ]);
  });

  test('model calls, even if every stream breaks after a call', async () => {
    const { requests, report } = await runChild(
      (request) => (request.step < 9 ? { ...varied(request), dropAfterCall: 1 } : 'Late.'),
      {
        'subagents.modelCalls': 3,
      },
    );
    expect(requests).toHaveLength(3);
    expect(report).toMatchObject({ state: 'failed', reason: 'call_limit' });
  });

  test('tool calls, also within one reply', async () => {
    const calls = together(...[1, 2, 3].map((line) => bash(`echo ${line} >> log`)));
    const { coppice, report } = await runChild(
      tireless(() => calls),
      { 'subagents.toolCalls': 2 },
    );
    expect(report).toMatchObject(partial('call_limit'));
    expect(coppice.read('log')).toBe('1\n2\n');
  });

  test.each([
    ['a command', bash('sleep 60')],
    ['a reply', { text: 'Thinking it over', hangAfter: 0 }],
  ])('minutes, in the middle of %s', async (_, reply) => {
    const { report } = await runChild(
      tireless(() => reply),
      { 'subagents.minutes': 0.01 },
    );
    expect(report).toMatchObject(partial('time_limit'));
  });

  test.each([1, 4])('circles of %i calls, after a nudge', async (length) => {
    const { requests, report } = await runChild(
      tireless(({ step }) => look(`*.${step % length}`)),
      {},
    );
    expect(report).toMatchObject(partial('loop'));
    expect(requests.length).toBeLessThanOrEqual(30);
    expect(heard(requests.at(-2))).toContain('repeating the same calls');
  });

  test("circles whose results differ each time, in the chat's own agent", async () => {
    const coppice = await setUp({ agents: { ROOT: tireless(() => bash('echo $RANDOM$RANDOM')) } });
    expect(await coppice.run('ROOT', ...FULL).exited).toMatchObject({
      code: 1,
      result: 'My summary.',
      done: { reason: 'loop' },
    });
    expect(coppice.requests.length).toBeLessThanOrEqual(30);
  });

  test('the hours of background work', async () => {
    const coppice = await setUp({
      agents: {
        ROOT: [together(delegate('CHILD', { background: true }), call('wait_agents', {})), 'Done.'],
        CHILD: tireless(() => write('a.txt')),
      },
    });
    await coppice.run('ROOT', '--wait-for-approvals', ...set({ 'background.hours': 0.0002 })).exited;
    expect(reportsIn(lastOf(coppice, 'ROOT'))).toMatchObject([partial('time_limit')]);
  });
});

describe('what is not held against an agent', () => {
  test('editing and testing in turn is no circle', async () => {
    const work = ({ step }) => (step === 60 ? 'Done.' : step % 2 ? look() : write(`${step}.txt`));
    const coppice = await setUp({ agents: { ROOT: work } });
    expect((await coppice.run('ROOT', ...FULL).exited).code).toBe(0);
    expect(heard(lastOf(coppice, 'ROOT'))).not.toContain('repeating');
  });

  test('time in the queue, and time spent waiting for children or the user', async () => {
    const blocker = holding({ text: 'Blocker.' });
    const coppice = await setUp({
      agents: {
        ROOT: [delegate(['PARENT', 'ASKS', 'BLOCKER', 'QUEUED']), 'Done.'],
        PARENT: [delegate('QUEUED-LEAF'), 'Parent.'],
        ASKS: [write('a.txt'), 'Wrote.'],
        BLOCKER: inTurn(blocker.reply, 'My summary.'),
        QUEUED: ['Queued.'],
      },
    });
    const live = openApp(coppice);
    await live.start({ 'subagents.parallel': 1, 'subagents.minutes': 0.03 });
    // The blocker uses up a whole allowance while all the others wait.
    await live.reaches('BLOCKER', 'time_limit');
    await live.answer((await live.asked())[0], 'once');
    await live.settled();
    expect(live.agents().filter(({ state }) => state !== 'completed')).toMatchObject([{ name: 'BLOCKER' }]);
  });
});

describe('the budget', () => {
  const usage = { input: 9900, output: 100, cacheRead: 0, cacheWrite: 0 };
  const spender = (request) => ({ ...(isClosing(request) ? { text: 'My summary.' } : varied(request)), usage });
  const spent = (coppice) =>
    coppice.server.log.reduce(
      (sum, { usage }) => sum + usage.input + usage.output + usage.cacheRead + usage.cacheWrite,
      0,
    );
  const total = ({ inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens }) =>
    inputTokens + outputTokens + cacheReadTokens + cacheWriteTokens;

  test.each([100_000, 108_000])('parallel children cannot jointly overshoot %i tokens', async (budget) => {
    const coppice = await setUp({
      wire: 'chat',
      agents: { ROOT: [delegate(kids(3)), 'Done.'], KID: (request) => ({ text: 'So far.', ...spender(request) }) },
    });
    const { done } = await coppice.run('ROOT', ...set({ 'budget.tokens': budget })).exited;

    expect(spent(coppice)).toBeLessThanOrEqual(budget);
    expect(total(done.usage)).toBe(spent(coppice));
    expect((await coppice.show()).children).toMatchObject(
      Array(3).fill({ state: 'failed', reason: 'budget', result: expect.stringMatching(/./) }),
    );
  });

  test('dollars are held to theirs, and a resume with more goes on', async () => {
    const coppice = await setUp({
      agents: { ROOT: (request) => (request.step > 7 ? 'Done.' : { ...varied(request), usage }) },
    });
    const { code, done, stderr } = await coppice.run('ROOT', ...set({ 'budget.usd': 0.2 })).exited;
    expect([code, done.reason]).toEqual([1, 'budget']);
    expect(done.usage.costUsd).toBeLessThanOrEqual(0.2);
    expect(stderr).toContain('--set budget.usd=');

    expect(await coppice.resume(...set({ 'budget.usd': 1 })).exited).toMatchObject({ code: 0, result: 'Done.' });
    expect(heard(lastOf(coppice, 'ROOT'))).toMatch(/This run ends now[\s\S]*may now go on/);
  });

  test('one question tops it up for everyone, and a refusal ends the work with summaries', async () => {
    const coppice = await setUp({ wire: 'chat', agents: { ROOT: [delegate(kids(3)), 'Done.'], KID: spender } });
    const live = openApp(coppice);
    await live.start({ 'budget.tokens': 100_000 });
    for (const [verdict, limit] of [
      ['once', 100_000],
      ['deny', 200_000],
    ]) {
      await live.until(() => kids(3).every((name) => live.agent(name)?.reason === 'approval'));
      const questions = await live.asked();
      expect(questions).toMatchObject([{ question: { kind: 'budget' } }]);
      expect(spent(coppice)).toBeLessThanOrEqual(limit);
      await live.answer(questions[0], verdict);
    }
    await live.settled();

    expect(spent(coppice)).toBeGreaterThan(100_000);
    expect(spent(coppice)).toBeLessThanOrEqual(200_000);
    expect(kids(3).map((name) => live.agent(name).reason)).toEqual(['budget', 'budget', 'budget']);
  });
});
