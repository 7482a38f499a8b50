import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createApp } from '../../src/app/app.ts';
import { Maintenance } from '../../src/server/maintenance.ts';
import { SearchIndex } from '../../src/store/search.ts';
import { Store } from '../../src/store/store.ts';
import { DAY_MS } from '../../src/time/day.ts';
import { indexBatch } from '../../src/traces/indexer.ts';
import { call, delegate, hold, setUp } from '../support/coppice.ts';
import { serve, startWorkbench } from '../support/server.ts';
import { age, agentsOf, entriesOf, finish, scratchFiles, soon, withDatabase } from './support.ts';

const read = (path) => ({ thinking: 'Let me look.', ...call('read', { path }) });
const removals = async (bench, { id }) => (await entriesOf(bench, id, 'result')).map(({ removed }) => removed?.days);

test('a sweep removes old tool text of ended sub-agents everywhere, keeps the rest, and lets them resume', async () => {
  const running = hold();
  const bench = await startWorkbench({
    files: { 'old.txt': 'zebrafish', 'kept.txt': 'kingfisher' },
    agents: {
      ROOT: [read('kept.txt'), delegate('CHILD', { continuable: true }), 'Done.', 'Heard.'],
      CHILD: [
        read('old.txt'),
        call('bash', { command: 'seq 20000' }),
        delegate('LEAF'),
        'The final result.',
        'Resumed.',
      ],
      LEAF: [call('chart', { title: 'Chart', spec: { mark: 'bar', data: { values: [{ x: 1 }] } } }), 'From the leaf.'],
      SECOND: [delegate('RUNNING'), 'Done.'],
      RUNNING: [read('kept.txt'), running.reply],
    },
  });
  const id = await finish(bench, 'ROOT', { permissions: 'full', tools: ['chart'] });
  const second = await bench.startChat('SECOND');
  await running.reached;
  const { chat, CHILD, LEAF } = await agentsOf(bench, id);
  const before = await entriesOf(bench, CHILD.id);
  const [spilled] = scratchFiles(bench.home);
  const work = join(dirname(spilled), 'draft.md');
  writeFileSync(work, 'Its own work.');
  expect(basename(spilled)).toMatch(/^output-/);
  expect((await bench.api('GET /traces?search=zebrafish')).hits).toHaveLength(1);

  const [brief, output] = ['message', 'result'].map((wanted) =>
    join(dirname(spilled), `entry-${before.find(({ kind }) => kind === wanted).id}.txt`),
  );
  for (const path of [brief, output]) writeFileSync(path, 'What did not fit the window.');
  age(bench.home, 10, [spilled, work, brief, output]);
  await bench.api('PATCH /settings', { set: { 'retention.days': 7 } });
  await soon(() => removals(bench, CHILD)).toEqual([7, 7, 7]);
  await soon(async () => (await bench.api('GET /traces?search=zebrafish')).hits).toEqual([]);

  const after = await entriesOf(bench, CHILD.id);
  const said = (entries) =>
    entries.filter(({ kind }) => kind !== 'call' && kind !== 'result').map((entry) => ({ ...entry, at: 0 }));
  expect(said(after)).toEqual(said(before));
  expect(after.map(({ size }) => size)).toEqual(before.map(({ size }) => size));
  expect(after.find(({ kind }) => kind === 'call').input).toBe(
    '{"description":"old.txt","input":"removed after 7 days"}',
  );
  expect(after.findLast(({ kind }) => kind === 'result').reports).toMatchObject([{ result: 'From the leaf.' }]);
  expect((await bench.show(id)).children[0].result).toBe('The final result.');
  expect([spilled, output, work, brief].map(existsSync)).toEqual([false, false, true, true]);
  await bench.cli('backup', join(bench.root, 'copy'));
  expect(readFileSync(join(bench.root, 'copy/coppice.db')).includes('zebrafish')).toBe(false);
  const [firstStep, laterStep] = after.filter(({ kind }) => kind === 'step');
  expect((await bench.api(`GET /entries/${firstStep.id}/request`)).exact).toBe(true);
  expect((await bench.request(`GET /api/entries/${laterStep.id}/request`)).json.error.message).toMatch('Retention');

  await bench.command(id, { type: 'message', agent: CHILD.id, text: 'Go on' });
  await soon(async () => (await bench.api(`GET /agents/${CHILD.id}`)).result).toBe('Resumed.');
  expect(await entriesOf(bench, CHILD.id, 'epoch')).toHaveLength(1);
  const resumed = String(bench.requestsOf('CHILD').at(-1).raw);
  expect(resumed).toContain('[Output removed after 7 days.]');
  expect(resumed).not.toMatch(/zebrafish|"signature"/);
  const lastStep = (await entriesOf(bench, CHILD.id, 'step')).at(-1);
  expect((await bench.api(`GET /entries/${lastStep.id}/request`)).body).toBe(resumed);

  for (const spared of [chat, LEAF, (await agentsOf(bench, second.id)).RUNNING]) {
    expect(new Set(await removals(bench, spared))).toEqual(new Set([undefined]));
  }
  running.release();
});

test('a server sweeps soon after it starts, but not what is young, kept always, or needed by a fork', async () => {
  const coppice = await setUp({
    files: { 'a.txt': 'alpha', 'b.txt': 'beta' },
    script({ messages, step }) {
      const [first, last] = [messages[0].text, messages.at(-1).text];
      if (last.includes('FORK') && messages.at(-1).role === 'user') return 'Forked.';
      if (first.includes('ROOT')) return step ? 'Done.' : delegate(['PINNED', 'FREE']);
      const fork = delegate('FORK', { context: 'fork', continuable: first.includes('PINNED') });
      return [read('a.txt'), fork, read('b.txt'), 'Over.'][step];
    },
  });
  const run = async (...flags) => {
    await coppice.run('ROOT', ...flags).exited;
    return (await coppice.show()).children;
  };
  const [pinned, free] = await run();
  const [, always] = await run('--set', 'retention.days=always');
  age(coppice.home, 2);
  const [, young] = await run();
  age(coppice.home, 89);
  const bench = await serve(coppice);
  await soon(() => removals(bench, free)).toEqual([90, 90, 90]);
  await soon(() => removals(bench, pinned)).toEqual([undefined, 90, 90]);
  for (const agent of [always, young]) expect(await removals(bench, agent)).toEqual([undefined, undefined, undefined]);

  await coppice.cli('config', 'set', 'retention.days', '30');
  await soon(() => removals(bench, young)).toEqual([30, 30, 30]);
  expect(await removals(bench, always)).toEqual([undefined, undefined, undefined]);
  expect((await coppice.cli('config', 'set', 'retention.days', '1')).stderr).toMatch('7, 14, 30, 90, always');
});

test('the daily sweep goes by the clock, so days that the computer slept through count', async () => {
  const coppice = await setUp({
    files: { 'a.txt': 'alpha' },
    agents: { ROOT: [delegate('CHILD'), 'Done.'], CHILD: [read('a.txt'), 'Over.'] },
  });
  await coppice.run('ROOT').exited;
  const [child] = (await coppice.show()).children;
  const app = createApp({ env: { COPPICE_HOME: coppice.home }, kind: 'serve', attended: false });
  vi.useFakeTimers({ toFake: ['Date', 'setTimeout', 'clearTimeout'] });
  const maintenance = new Maintenance(app);
  onTestFinished(() => {
    maintenance.close();
    vi.useRealTimers();
    return app.close();
  });
  const removal = () => app.store.records.page(child.id).find(({ kind }) => kind === 'result').removed?.days;
  await vi.advanceTimersByTimeAsync(5000);
  expect(removal()).toBeUndefined();
  vi.setSystemTime(Date.now() + 91 * DAY_MS);
  await vi.advanceTimersByTimeAsync(60_000);
  await soon(removal).toBe(90);
});

test('a backup of a home in use is a home of its own, in which the running chat can be resumed', async () => {
  const held = hold();
  let asked = 0;
  const bench = await startWorkbench({
    agents: { ROOT: [delegate('CHILD'), 'Done.'], CHILD: () => (asked++ ? 'From the copy.' : held.reply) },
  });
  await bench.api('PATCH /settings', { set: { 'subagents.parallel': 3 } });
  const { id } = await bench.startChat('ROOT');
  await held.reached;
  const copy = join(bench.root, 'backups', 'today');
  for (const name of ['idle', 'caches']) mkdirSync(join(bench.home, name, 'some'), { recursive: true });
  expect((await bench.cli('backup', copy)).code).toBe(0);
  expect(statSync(copy).mode & 0o077).toBe(0);
  expect(withDatabase(join(copy, 'coppice.db'), (db) => db.pragma('integrity_check', { simple: true }))).toBe('ok');
  expect(['search.db', 'idle', 'caches'].filter((name) => existsSync(join(copy, name)))).toEqual([]);

  const inCopy = (...args) => bench.start(args, { env: { COPPICE_HOME: copy } }).exited;
  expect((await inCopy('config', 'get', 'subagents.parallel')).stdout).toBe('3\n');
  expect(JSON.parse((await inCopy('show', '--json')).stdout)).toMatchObject({ id, state: 'interrupted' });
  expect((await inCopy('run', '--json', '--resume')).result).toBe('Done.');
  held.release();
  await bench.until(id, 'completed');
  expect((await bench.show()).children[0].result).toBe('Held, then done.');

  expect(await bench.cli('backup', copy)).toMatchObject({ code: 2, stderr: expect.stringContaining('already exists') });
  expect(await bench.cli('backup', join(bench.home, 'copy'))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('inside'),
  });
});

test('a run sweeps when it is done, also the copy that an approval has and an index that a server left', async () => {
  const coppice = await setUp({
    agents: {
      ROOT: [delegate('CHILD'), 'Done.'],
      CHILD: [call('write', { path: 'a.txt', content: 'zebrafish' }), 'Refused.'],
      LATER: ['Done.'],
    },
  });
  const count = (file, sql) => withDatabase(join(coppice.home, file), (db) => db.prepare(sql).pluck().get());
  const copies = () => [
    count('coppice.db', "SELECT count(*) FROM entries WHERE body LIKE '%zebrafish%'"),
    count('coppice.db', "SELECT count(*) FROM approvals WHERE body LIKE '%zebrafish%'"),
    count('search.db', "SELECT count(*) FROM words('zebrafish')"),
  ];
  await coppice.run('ROOT', '--permissions', 'ask').exited;
  const store = new Store(coppice.home, () => false);
  const index = new SearchIndex(coppice.home);
  while (indexBatch(store, index));
  index.close();
  store.close();
  age(coppice.home, 10);
  await coppice.run('LATER').exited;
  expect(copies()).toEqual([1, 1, 1]);
  await coppice.cli('config', 'set', 'retention.days', '7');
  expect((await coppice.run('LATER').exited).code).toBe(0);
  expect(copies()).toEqual([0, 0, 0]);
});
