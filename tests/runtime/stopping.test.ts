import { describe, expect, test } from 'vitest';
import { call, delegate, hold, setUp } from '../support/coppice.ts';
import {
  bash,
  everyone,
  exists,
  expectGrowth,
  FULL,
  fileAppears,
  heard,
  holding,
  inTurn,
  lastOf,
  news,
  openApp,
  refusal,
  reportsIn,
  set,
  stillRuns,
  stopInMidReply,
  task,
  together,
  write,
} from './driving.ts';

describe('stopping everything', () => {
  test('closes every stream, starts nothing queued or late, wakes nobody, and can be resumed', async () => {
    const [front, leaf] = [hold(), hold()];
    const start = together(delegate('BACK', { background: true }), delegate('FRONT'));
    const more = holding({ ...together(delegate('QUEUED'), delegate('LATE')), holdAfterCall: 1 });
    const coppice = await setUp({
      agents: {
        ROOT: ({ step }) => (step ? 'Done.' : start),
        BACK: ({ step }) => (step ? 'Back.' : delegate('LEAF')),
        FRONT: inTurn(() => leaf.reached.then(() => more.reply), 'Front.'),
        LEAF: inTurn(leaf.reply, 'Leaf.'),
        QUEUED: inTurn(front.reply),
      },
    });
    const run = coppice.run('ROOT', ...set({ 'subagents.parallel': 2 }));
    await run.event({ name: 'QUEUED', state: 'queued' });
    run.signal('SIGINT');
    const { code, stderr } = await run.exited;

    expect([code, coppice.requests.length, coppice.server.open]).toEqual([130, 4, 0]);
    expect(stderr).toContain('--resume');
    expect(everyone(await coppice.show()).map(({ state }) => state)).toEqual(Array(5).fill('stopped'));

    front.release();
    expect((await coppice.resume().exited).code).toBe(0);
    expect(everyone(await coppice.show()).map(({ state }) => state)).toEqual(Array(5).fill('completed'));
    expect(
      reportsIn(lastOf(coppice, 'ROOT'))
        .map(({ text }) => text)
        .sort(),
    ).toEqual(['Back.', 'Front.']);
    for (const name of ['ROOT', 'BACK', 'FRONT', 'LEAF']) expectGrowth(coppice.requestsOf(name));
  });

  test('ends a silent stream, a question, a command that ignores SIGTERM and a back-off, one ending each', async () => {
    const names = ['SILENT', 'ASKS', 'DEAF', 'RETRIES'];
    const silent = hold();
    const coppice = await setUp({
      agents: {
        ROOT: [delegate(names), 'Fine.'],
        SILENT: [silent.reply],
        ASKS: [write('a.txt')],
        DEAF: [bash("trap '' TERM; echo $$ > pid; while :; do sleep 1; done")],
        RETRIES: [refusal(529, 'overloaded_error', 'Overloaded', { 'retry-after': '120' })],
      },
    });
    const live = openApp(coppice);
    await live.start({ 'sandbox.enabled': false, allow: ['bash'] });
    await Promise.all([silent.reached, live.asked(), fileAppears(coppice, 'pid')]);
    await live.until(() => live.agent('RETRIES').state === 'queued' && coppice.requestsOf('RETRIES').length > 0);
    await live.command('stop', 'ROOT');
    // Sent while the command is still being ended.
    await live.send('ROOT', 'Never mind.');

    expect((await live.settled()).state).toBe('completed');
    expect(names.map(live.endings)).toMatchObject(names.map(() => [{ state: 'stopped' }]));
    expect([stillRuns(coppice, 'pid'), live.store.approvals.pending(), coppice.server.open]).toEqual([false, [], 0]);
    expect(reportsIn(lastOf(coppice, 'ROOT')).map(({ task }) => task)).toEqual(names);
    expect(news(lastOf(coppice, 'ROOT'))).toContain('Never mind.');
  });

  test('a chain goes on from the step that was stopped', async () => {
    const second = hold();
    const chain = ['ONE', 'TWO', 'THREE'].map((name) => task(name, { prompt: `${name} {previous}` }));
    const coppice = await setUp({
      agents: { ROOT: [call('delegate', { chain }), 'Done.'], ONE: ['1'], TWO: inTurn(second.reply, '2'), THREE: news },
    });
    const run = coppice.run('ROOT');
    await second.reached;
    run.signal('SIGTERM');
    expect((await run.exited).code).toBe(143);
    expect((await coppice.show()).children.map(({ state }) => state)).toEqual(['completed', 'stopped', 'not_started']);
    await coppice.resume().exited;
    expect(reportsIn(lastOf(coppice, 'ROOT')).map(({ text }) => text)).toEqual(['1', '2', 'THREE 2']);
  });

  test('an agent that was stopped in mid-answer is asked for all of it again', async () => {
    const answer = hold('The first half');
    const coppice = await setUp({ agents: { ROOT: [answer.reply, 'The whole answer.'] } });
    const live = openApp(coppice);
    await stopInMidReply(live);
    expect(live.result('ROOT')).toBe('The ');
    await live.command('resume', 'ROOT');
    await live.settled();
    expect([news(lastOf(coppice, 'ROOT')), live.result('ROOT')]).toEqual([
      expect.stringContaining('whole'),
      'The whole answer.',
    ]);
  });

  test('the answer to a new question holds nothing of the turn that was stopped', async () => {
    const coppice = await setUp({
      agents: { ROOT: [{ text: 'My long plan. '.repeat(50), ...write('a.txt') }, 'Four.'] },
    });
    const live = openApp(coppice);
    await live.start();
    await live.asked();
    await live.command('stop', 'ROOT');
    await live.settled();
    await live.send('ROOT', 'What is two and two?');
    await live.settled();
    expect(live.result('ROOT')).toBe('Four.');
  });

  test.each([
    ['fails', refusal(400, 'invalid_request_error', 'No.')],
    ['refuses', { finish: 'refusal' }],
  ])('a parent that %s takes its background children with it, and they go on when it does', async (_, reply) => {
    const child = hold();
    const failure = () => child.reached.then(() => reply);
    const coppice = await setUp({
      agents: {
        ROOT: inTurn(delegate('CHILD', { background: true }), failure, call('wait_agents', {}), 'Done.'),
        CHILD: inTurn(child.reply, 'Child.'),
      },
    });
    expect((await coppice.run('ROOT').exited).code).toBe(1);
    expect((await coppice.show()).children).toMatchObject([{ state: 'stopped' }]);
    expect((await coppice.resume().exited).code).toBe(0);
    expect(reportsIn(lastOf(coppice, 'ROOT'))).toMatchObject([{ state: 'completed', text: 'Child.' }]);
  });
});

describe('stopping less', () => {
  test('an interruption cuts the reply and its foreground children; a background one goes on, stops and resumes', async () => {
    const [back, front] = [hold(), hold()];
    const coppice = await setUp({
      agents: {
        ROOT: [together(delegate('BACK', { background: true }), delegate('FRONT')), 'It was stopped.', 'Done.'],
        BACK: inTurn(back.reply, 'Back.'),
        FRONT: [front.reply],
      },
    });
    const live = openApp(coppice);
    await live.start();
    await Promise.all([back.reached, front.reached]);
    await live.command('interrupt', 'ROOT');
    await live.reaches('FRONT', 'stopped');
    expect([live.agent('BACK').state, coppice.requestsOf('ROOT').length]).toEqual(['running', 1]);

    await live.command('stop', 'BACK');
    await live.settled();
    await live.command('resume', 'BACK');
    expect((await live.settled()).state).toBe('completed');
    expect(reportsIn(lastOf(coppice, 'ROOT'))).toMatchObject([
      { task: 'FRONT', state: 'stopped' },
      { task: 'BACK', state: 'stopped' },
      { task: 'BACK', state: 'completed', text: 'Back.' },
    ]);
  });

  test('a child that is stopped and resumed before its parent has heard reports only its answer', async () => {
    const [child, sibling] = [hold(), hold('Sibling.')];
    const coppice = await setUp({
      agents: {
        ROOT: [call('delegate', { tasks: [task('CHILD'), task('SIBLING')] }), 'Done.'],
        CHILD: [delegate('LEAF'), 'Child.'],
        LEAF: inTurn(child.reply, 'Leaf.'),
        SIBLING: [sibling.reply],
      },
    });
    const live = openApp(coppice);
    await live.start();
    await child.reached;
    await live.command('stop', 'CHILD');
    await live.reaches('CHILD', 'stopped');
    expect(['LEAF', 'SIBLING'].map((name) => live.agent(name).state)).toEqual(['stopped', 'running']);
    await live.command('resume', 'CHILD');
    sibling.release();
    await live.settled();
    expect(reportsIn(lastOf(coppice, 'ROOT')).map(({ text }) => text)).toEqual(['Child.', 'Sibling.']);
  });

  test('a stopped child still reports to its parent when it is resumed after a restart', async () => {
    const child = hold();
    const coppice = await setUp({
      agents: { ROOT: [delegate('CHILD'), 'It was stopped.', 'Done.'], CHILD: inTurn(child.reply, 'Child.') },
    });
    const run = coppice.run('ROOT');
    await child.reached;
    const { id } = await run.event({ name: 'CHILD' });
    await coppice.cli('stop', id);
    expect((await run.exited).code).toBe(0);

    expect(await coppice.resume(id).exited).toMatchObject({ code: 0, result: 'Done.' });
    expect(reportsIn(lastOf(coppice, 'ROOT')).map(({ state }) => state)).toEqual(['stopped', 'completed']);
    expectGrowth(coppice.requestsOf('ROOT'));
  });

  test('a call that an interruption overtook is not run, and the model is told', async () => {
    const reply = holding(write('a.txt'));
    const coppice = await setUp({ agents: { ROOT: [reply.reply, 'Fine.'] } });
    const live = openApp(coppice);
    await live.start({ permissions: 'full' });
    await live.until(() => live.agent('ROOT').toolCalls === 1);
    await live.command('interrupt', 'ROOT');
    expect((await live.settled()).state).toBe('stopped');
    await live.send('ROOT', 'Leave it.');
    await live.settled();
    expect([exists(coppice, 'a.txt'), heard(lastOf(coppice, 'ROOT'))]).toEqual([
      false,
      expect.stringContaining('Not run'),
    ]);
  });
});

describe('no process outlives its agent unseen', () => {
  const SLEEPER = 'echo $$ > pid; exec sleep 300';
  const once = (coppice, reply) => fileAppears(coppice, 'pid').then(() => reply);

  test.each([
    ['in the background', bash(SLEEPER, { background: true })],
    ['detached', bash(`nohup sh -c '${SLEEPER}' > /dev/null 2>&1 & until [ -s pid ]; do sleep 0.01; done`)],
  ])("a child's command that runs %s ends with it", async (how, command) => {
    const root = hold();
    const coppice = await setUp({
      agents: { ROOT: [delegate('CHILD'), root.reply], CHILD: [command, () => once(coppice, 'Child.')] },
    });
    coppice.run('ROOT', ...FULL);
    await root.reached;
    await expect.poll(() => stillRuns(coppice, 'pid'), { timeout: 30_000 }).toBe(false);
    if (how !== 'detached') expect(reportsIn(lastOf(coppice, 'ROOT'))[0].note).toContain('Ended with it');
  });

  test("the chat's own ends with the run", async () => {
    const coppice = await setUp({
      agents: { ROOT: [bash(SLEEPER, { background: true }), () => once(coppice, 'Done.')] },
    });
    expect((await coppice.run('ROOT', ...FULL).exited).code).toBe(0);
    expect(stillRuns(coppice, 'pid')).toBe(false);
  });

  test('a message that arrives while a finished run ends its commands is not lost with that process', async () => {
    const deaf = "trap 'echo > ending' TERM; echo $$ > pid; while :; do sleep 0.02; done";
    const coppice = await setUp({
      agents: { ROOT: [bash(deaf, { background: true }), () => once(coppice, 'Done.'), 'Heard.'] },
    });
    const live = openApp(coppice);
    coppice.run('ROOT', ...FULL);
    await fileAppears(coppice, 'ending');
    await live.send('ROOT', 'One more thing.');
    await live.reaches('ROOT', 'completed');
    expect(live.result('ROOT')).toBe('Heard.');
  });
});
