// A message reaches an agent that waits for its foreground sub-agents, and one that is still queued can be taken back.
import { describe, expect, test } from 'vitest';
import { call, delegate, hold, setUp } from '../support/coppice.ts';
import {
  crash,
  exists,
  expectGrowth,
  FULL,
  heard,
  holding,
  inTurn,
  lastOf,
  look,
  news,
  openApp,
  reportsIn,
  together,
  write,
} from './driving.ts';

const results = (coppice, agent = 'ROOT') => reportsIn(lastOf(coppice, agent)).map(({ text }) => text);
const said = (live, text) =>
  live.until(() => live.store.records.page(live.chat().id).some((entry) => entry.text === text));

describe('a steer to a parent that waits for foreground sub-agents', () => {
  test('is read at once, holds back the changes that were to follow them, and each result comes once', async () => {
    const slow = hold('Slow result.');
    const first = together(delegate(['QUICK', 'SLOW']), write('after.txt'));
    const coppice = await setUp({
      agents: { ROOT: [first, 'Noted.', 'Done.'], QUICK: ['Quick result.'], SLOW: [slow.reply] },
    });
    const live = openApp(coppice);
    await live.start({ permissions: 'full' });
    await Promise.all([live.reaches('QUICK', 'completed'), slow.reached]);
    await live.send('ROOT', 'Use tabs.');
    await said(live, 'Noted.');
    expect(news(lastOf(coppice, 'ROOT'))).toMatch(/Quick result.*read a message: \w+ \(SLOW\).*Not run.*Use tabs/s);
    expect(live.agent('SLOW')).toMatchObject({ state: 'running', background: true });

    slow.release();
    expect((await live.settled()).state).toBe('completed');
    expect(results(coppice)).toEqual(['Quick result.', 'Slow result.']);
    expect(exists(coppice, 'after.txt')).toBe(false);
    expectGrowth(coppice.requestsOf('ROOT'));
  });

  test('loses no result to a stop, also further down the tree', async () => {
    const [cut, noted] = [hold(), holding({ text: 'Noted.' })];
    const coppice = await setUp({
      agents: {
        ROOT: [delegate('MIDDLE'), 'Done.'],
        MIDDLE: inTurn(delegate('LEAF'), noted.reply, 'Middle result.'),
        LEAF: inTurn(cut.reply, 'Leaf result.'),
      },
    });
    const live = openApp(coppice);
    await live.start();
    await cut.reached;
    await live.send('MIDDLE', 'Use tabs.');
    await noted.reached;
    await live.command('stop', 'ROOT');
    await live.settled();
    await live.command('resume', 'ROOT');

    expect((await live.settled()).state).toBe('completed');
    expect([results(coppice, 'MIDDLE'), results(coppice)]).toEqual([['Leaf result.'], ['Middle result.']]);
    expect(heard(lastOf(coppice, 'MIDDLE')).match(/Use tabs/g)).toHaveLength(1);
  });

  test('loses no result to a crash', async () => {
    const cut = hold();
    const coppice = await setUp({
      agents: { ROOT: [delegate('CHILD'), 'Noted.', 'Done.'], CHILD: inTurn(cut.reply, 'Child result.') },
    });
    const run = coppice.run('ROOT', ...FULL);
    await cut.reached;
    await coppice.cli('send', (await run.event({ depth: 0 })).id, 'Use tabs.');
    await run.event({ type: 'text', text: 'Noted.' });
    await crash(run);

    expect((await coppice.resume().exited).result).toBe('Done.');
    expect(results(coppice)).toEqual(['Child result.']);
  });

  test('reaches one that waits for a CSV job', async () => {
    const row = hold();
    const job = call('csv_job', { csv: 'in.csv', out: 'out.csv', instruction: 'ROW' });
    const coppice = await setUp({
      files: { 'in.csv': 'name\na\n' },
      agents: { ROOT: [job, 'Noted.'], ROW: [row.reply] },
    });
    const live = openApp(coppice);
    await live.start({ permissions: 'full' }, 'ROOT, from in.csv');
    await row.reached;
    await live.send('ROOT', 'Use tabs.');
    await said(live, 'Noted.');
    expect(news(lastOf(coppice, 'ROOT'))).toMatch(/Moved to the background.*Use tabs/s);
  });
});

describe('a queued message', () => {
  const queued = (live, name) => live.store.records.letters(live.agent(name).id);

  test('can be taken back once, from a working agent or a stopped one, but not after it is read', async () => {
    const [step, last] = [holding(look()), hold()];
    const coppice = await setUp({ agents: { ROOT: inTurn(step.reply, last.reply, 'Done.') } });
    const live = openApp(coppice);
    const takeBack = ({ id }) => live.command('withdraw', 'ROOT', { message: id });
    await live.start();
    await step.reached;
    await live.send('ROOT', 'Wrong.');
    await live.send('ROOT', 'Right.');
    const [wrong, right] = queued(live, 'ROOT');
    await takeBack(wrong);
    step.release();
    await last.reached;
    for (const mail of [wrong, right]) await expect(takeBack(mail)).rejects.toThrow('no longer queued');

    await live.send('ROOT', 'Wrong again.');
    await live.command('stop', 'ROOT');
    await live.settled();
    await takeBack(queued(live, 'ROOT')[0]);
    await live.command('resume', 'ROOT');
    await live.settled();
    expect(heard(lastOf(coppice, 'ROOT')).match(/Wrong|Right/g)).toEqual(['Right']);
  });

  test('that alone had woken a sub-agent leaves it nothing to do', async () => {
    const busy = hold();
    const coppice = await setUp({
      agents: {
        ROOT: inTurn(delegate('ONE', { continuable: true }), delegate('TWO'), 'Done.'),
        ONE: ['First result.'],
        TWO: [busy.reply],
      },
    });
    const live = openApp(coppice);
    await live.start({ 'subagents.parallel': 1 });
    await busy.reached;
    await live.send('ONE', 'Wrong.');
    await live.command('withdraw', 'ONE', { message: queued(live, 'ONE')[0].id });
    busy.release();
    await live.settled();
    expect(coppice.requestsOf('ONE')).toHaveLength(1);
  });
});
