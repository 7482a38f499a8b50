import { describe, expect, test } from 'vitest';
import { call, delegate, setUp } from '../support/coppice.ts';
import {
  expectGrowth,
  inTurn,
  lastOf,
  look,
  news,
  openApp,
  refusal,
  reportsIn,
  set,
  task,
  together,
} from './driving.ts';

describe('malformed calls', () => {
  test.each(['anthropic', 'chat'])('each gets an error that says what to mend, on the %s wire', async (wire) => {
    const mistakes = [
      [call('reed', { path: 'a' }), /no tool "reed".*read, /],
      [call('read', '{"path": oops}'), /not valid JSON.*read takes: path/],
      [call('read', '["a.txt"]'), /must be an object/],
      [call('read', {}), /"path" is missing/],
      [call('delegate', {}), /Give a "prompt"/],
      [delegate('X', { context: 'shared' }), /"context" must be one of: fresh, fork/],
      [call('delegate', { tasks: [task('X')], chain: [task('X')] }), /not both/],
      [call('delegate', { tasks: [task('X'), { description: 'Y' }] }), /Task 2 has no "prompt"/],
      [call('wait_agents', { ids: ['ghost'] }), /no sub-agent "ghost"/],
    ];
    const coppice = await setUp({ wire, agents: { ROOT: [together(...mistakes.map(([reply]) => reply)), 'Done.'] } });
    expect((await coppice.run('ROOT').exited).code).toBe(0);
    expect(lastOf(coppice, 'ROOT').toolResults.map(({ text }) => text)).toEqual(
      mistakes.map(([, error]) => expect.stringMatching(error)),
    );
  });

  test("another product's names for a role and for the background are understood", async () => {
    const habit = delegate('CHILD', { subagent_type: 'Explore', run_in_background: true });
    const coppice = await setUp({ agents: { ROOT: [habit, 'Started.', 'Done.'], CHILD: ['Seen.'] } });
    const run = coppice.run('ROOT');
    await run.exited;
    expect(await run.event({ name: 'CHILD' })).toMatchObject({ role: 'explore' });
    expect(coppice.requestsOf('ROOT')[1].toolResults[0].text).toBe('Started in the background: alder (CHILD).');
  });

  test('blank optional arguments count as absent, and values sent as strings are understood', async () => {
    const blanks = { agent: '', model: null, thinking: ' ', tasks: [], chain: null, schema: {}, check: '' };
    const asText = call('delegate', { tasks: JSON.stringify([task('CHILD')]), background: 'false' });
    const coppice = await setUp({
      agents: { ROOT: [together(delegate('CHILD', blanks), asText), 'Done.'], CHILD: ['Seen.'] },
    });
    await coppice.run('ROOT').exited;
    expect(reportsIn(lastOf(coppice, 'ROOT')).map(({ text }) => text)).toEqual(['Seen.', 'Seen.']);
  });
});

describe('streams that fail', () => {
  test('a passing fault is retried with the same request, and its text is not doubled', async () => {
    const text = 'The whole answer, once.';
    const coppice = await setUp({
      agents: { ROOT: [look(), inTurn({ text, dropAfter: 2 }, { text, errorAfter: 3 }, text)] },
    });
    expect(await coppice.run('ROOT').exited).toMatchObject({ code: 0, result: text });
    expect(new Set(coppice.requests.slice(1).map(({ raw }) => raw)).size).toBe(1);
  });

  test("silence, keep-alives and endless blanks end as stalled, with the partial work and the siblings' results", async () => {
    const text = 'What I found so far';
    const blanks = { text, ...call('glob', `{${' '.repeat(100_000)}}`), pace: { tokensPerSecond: 200 } };
    const coppice = await setUp({
      agents: {
        ROOT: [delegate(['SILENT', 'PINGS', 'BLANKS', 'FINE']), 'Done.'],
        SILENT: [look(), { text, hangAfter: 99 }],
        PINGS: [look(), { text, keepAliveAfter: 99 }],
        BLANKS: [look(), blanks],
        FINE: ['Fine.'],
      },
    });
    await coppice.run('ROOT', ...set({ 'providers.anthropic.progressSeconds': 0.3 })).exited;

    const stalled = { state: 'failed', reason: 'stalled', partial: 'true', text };
    expect(reportsIn(lastOf(coppice, 'ROOT'))).toMatchObject([stalled, stalled, stalled, { text: 'Fine.' }]);
    expect(coppice.requestsOf('SILENT')).toHaveLength(4);
  });

  test('a long think is not silence, and its allowance can be raised while it lasts', async () => {
    const coppice = await setUp({ agents: { ROOT: [{ text: 'Worth the wait.', pace: { firstTokenMs: 2000 } }] } });
    const live = openApp(coppice);
    await live.start({ 'providers.anthropic.firstTokenSeconds': 1.5, 'providers.anthropic.progressSeconds': 0.5 });
    await live.reaches('ROOT', 'running');
    await live.configure({ 'providers.anthropic.firstTokenSeconds': 60 });
    expect([(await live.settled()).state, coppice.requests.length]).toEqual(['completed', 1]);
  });

  const limited = (seconds) => refusal(429, 'rate_limit_error', 'Slow down.', { 'retry-after': String(seconds) });

  test('a rate limit pauses the child, with the reason shown, and it goes on from the same step', async () => {
    const coppice = await setUp({
      agents: { ROOT: [delegate('CHILD'), 'Done.'], CHILD: [look(), inTurn(limited(1), 'Child.')] },
    });
    const { code, events } = await coppice.run('ROOT').exited;

    expect(code).toBe(0);
    expect(events.find(({ reason }) => reason === 'rate_limit')).toMatchObject({
      name: 'CHILD',
      state: 'waiting',
      detail: expect.stringContaining('Slow down'),
    });
    expect(coppice.requestsOf('CHILD').map(({ step }) => step)).toEqual([0, 1, 1]);
    expectGrowth(coppice.requestsOf('CHILD'));
  });

  test('the user may switch its model instead of waiting', async () => {
    const other = await setUp({ wire: 'chat', agents: { CHILD: (request) => `Elsewhere, after ${news(request)}` } });
    const coppice = await setUp({
      env: { CUSTOM_BASE_URL: other.env.CUSTOM_BASE_URL },
      files: { 'a.txt': '' },
      agents: { ROOT: [delegate('CHILD')], CHILD: [{ thinking: 'Hm.', ...look() }, limited(3600)] },
    });
    const live = openApp(coppice);
    await live.start();
    await live.reaches('CHILD', 'rate_limit');
    expect(live.agent('CHILD').until).toBeGreaterThan(Date.now());
    await live.command('resume', 'CHILD', { model: other.model });
    await live.reaches('CHILD', 'completed');
    expect(live.result('CHILD')).toBe('Elsewhere, after a.txt');
  });

  test('a wrong key is one line that names the fix, and the chat can be resumed', async () => {
    const coppice = await setUp({
      agents: { ROOT: inTurn(refusal(401, 'authentication_error', 'invalid x-api-key'), 'Done.') },
    });
    const { code, stderr } = await coppice.run('ROOT').exited;
    expect([code, stderr.trim().split('\n')]).toEqual([1, [expect.stringContaining('ANTHROPIC_API_KEY')]]);
    expect((await coppice.resume().exited).result).toBe('Done.');
    expect(coppice.requests[1].raw).toBe(coppice.requests[0].raw);
  });
});
