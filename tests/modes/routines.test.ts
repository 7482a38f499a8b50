import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call, hold, setUp } from '../support/coppice.ts';
import { serve } from '../support/server.ts';
import { soon, withDatabase } from '../traces/support.ts';

const EACH_SECOND = '* * * * * *';
const add = (coppice, ...flags) => coppice.cli('routine', 'add', 'digest', 'ROOT', '--model', coppice.model, ...flags);

test('a routine is saved, run by hand with nobody attending, and has a history', async () => {
  const write = call('write', { path: 'a.txt', content: 'a' });
  const coppice = await setUp({ agents: { ROOT: [write, ({ messages }) => messages.at(-1).text] } });
  expect(await add(coppice, '--cron', '0 25 * * *')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('hour'),
  });
  await add(coppice, '--cron', '0 9 1 1 *', '--time-zone', 'Asia/Tokyo');
  const [{ nextAt }] = await coppice.json('routine');
  expect(new Date(nextAt).toISOString()).toMatch(/-01-01T00:00:00/);

  expect(await coppice.cli('routine', 'run', 'digest')).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('nobody is there'),
  });
  await coppice.cli('routine', 'edit', 'digest', '--permissions', 'workspace');
  expect((await coppice.cli('routine', 'run', 'digest')).code).toBe(0);
  expect(coppice.read('a.txt')).toBe('a');
  expect(await coppice.json('routine', 'history', 'digest')).toMatchObject([
    { state: 'completed', unanswered: 0 },
    { state: 'completed', unanswered: 1 },
  ]);
  expect((await coppice.cli('routine', 'history', 'digest')).stdout).toContain('completed, 1 request not approved');
});

test('a time of day is a schedule, a pause goes with its schedule, and Plan mode is refused', async () => {
  const coppice = await setUp();
  const bench = await serve(coppice);
  const { id, schedule } = await bench.api('POST /routines', { name: 'a', prompt: 'ROOT', schedule: '9:05' });
  expect(schedule).toBe('5 9 * * *');
  const refusal = async (route, body) => (await bench.request(route, { body })).json.error.message;
  const change = `PATCH /api/routines/${id}`;
  expect(await refusal(change, { schedule: '25:00' })).toContain('hour');
  for (const schedule of ['9:00 on Mondays', 'daily 9:00'])
    expect(await refusal(change, { schedule })).toContain('not a cron pattern');

  await bench.api(`PATCH /routines/${id}`, { paused: true });
  await bench.api(`PATCH /routines/${id}`, { schedule: '' });
  expect(await bench.api('GET /routines')).toMatchObject([{ paused: false }]);
  expect(await refusal(change, { paused: true })).toContain('no schedule to pause');

  expect(await refusal(change, { settings: { mode: 'plan' } })).toContain('Plan mode');
  await bench.api('PATCH /settings', { set: { mode: 'plan' } });
  expect(await refusal(`POST /api/routines/${id}/runs`, {})).toContain('Plan mode');
});

test('with two servers, a schedule fires once, and runs do not overlap', async () => {
  const held = hold();
  const coppice = await setUp({ agents: { ROOT: [call('write', { path: 'a.txt', content: 'a' }), held.reply] } });
  const [one] = await Promise.all([serve(coppice), serve(coppice)]);
  await add(coppice, '--cron', EACH_SECOND);
  // It has gone past the approval that nobody gave.
  await held.reached;
  const routine = async () => (await one.api('GET /routines'))[0];
  await expect.poll(async () => (await routine()).problem, { timeout: 30_000 }).toContain('still running');
  expect((await coppice.cli('routine', 'run', 'digest')).stderr).toContain('still running');
  expect([(await routine()).runs.length, coppice.requests.length]).toEqual([1, 2]);
});

test('a restart goes on with the run that was cut, and missed times do not pile up', async () => {
  const held = hold();
  const resumed = hold();
  let attempts = 0;
  const coppice = await setUp({ agents: { ROOT: () => (attempts++ ? resumed.reply : held.reply) } });
  await add(coppice, '--cron', EACH_SECOND);
  const first = await serve(coppice);
  await held.reached;
  first.process.signal('SIGKILL');
  await first.process.exited;

  const second = await serve(coppice);
  await resumed.reached;
  const [{ id, runs }] = await second.api('GET /routines');
  await second.api(`PATCH /routines/${id}`, { paused: true });
  resumed.release();
  await second.until(runs[0].id, 'completed');
  expect(await coppice.json('routine', 'history', 'digest')).toMatchObject([{ id: runs[0].id, state: 'completed' }]);
});

test('after years without a server, two that start together catch up with one run', async () => {
  const coppice = await setUp({ agents: { ROOT: ['Done.'] } });
  await add(coppice, '--cron', '0 9 29 2 *');
  const [{ nextAt }] = await coppice.json('routine');
  withDatabase(join(coppice.home, 'coppice.db'), (db) =>
    db.exec("UPDATE routines SET next_at = 1, body = json_set(body, '$.nextAt', 1)"),
  );
  const [one] = await Promise.all([serve(coppice), serve(coppice)]);
  await soon(() => one.api('GET /routines')).toMatchObject([{ nextAt, runs: [{ state: 'completed' }] }]);
  expect(coppice.requests).toHaveLength(1);
});

test("an edit may set a provider that only the routine's own settings name", async () => {
  const coppice = await setUp();
  await add(coppice, '--set', `providers.lab.baseUrl=${coppice.server.origin}/v1`);
  const edit = (name) => coppice.cli('routine', 'edit', 'digest', '--set', `providers.${name}.concurrency=2`);
  expect([(await edit('lab')).code, (await edit('lob')).code]).toEqual([0, 2]);
});

test("a key is masked in a routine's name and prompt, and refused in its settings", async () => {
  const key = 'dummy-key-for-tests';
  const bench = await serve(await setUp());
  const { id } = await bench.api('POST /routines', { name: `Use ${key}`, prompt: `First ${key}` });
  await bench.api(`PATCH /routines/${id}`, { prompt: `Then ${key}` });
  const body = { settings: { 'goal.verify': [`check ${key}`] } };
  expect((await bench.request(`PATCH /api/routines/${id}`, { body })).json.error.message).toContain('provider key');
  const routines = await bench.api('GET /routines');
  expect(routines).toMatchObject([{ prompt: expect.stringMatching(/^Then \S/) }]);
  expect(JSON.stringify(routines)).not.toContain(key);
});
