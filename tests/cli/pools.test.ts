import { expect, test } from 'vitest';
import { heard, withGit } from '../safety/support.ts';
import { delegate, setUp } from '../support/coppice.ts';

const agents = { ROOT: [delegate('KID', { pool: 'build' }), 'Done.'] };
const offered = (coppice) => JSON.stringify(coppice.requests[0].tools);

test('without Temporal no request mentions a pool, and naming one is refused', async () => {
  const coppice = await setUp({ agents });
  await coppice.run('ROOT').exited;
  expect(offered(coppice)).not.toContain('pool');
  expect(heard(coppice, 'ROOT')).toContain('has not set workers.temporal');
});

test('with Temporal set, delegate takes a pool', async () => {
  const coppice = await setUp({ agents: { ROOT: ['Done.'] } });
  await coppice.run('ROOT', '--set', 'workers.temporal=127.0.0.1:1').exited;
  expect(offered(coppice)).toContain('"pool"');
});

test.each([
  [[], "Give Temporal's address"],
  [['--temporal', '127.0.0.1:1', '--pool', 'a b'], "A pool's name"],
  [['--temporal', '127.0.0.1:1'], 'coppice add temporal'],
])('coppice worker %j says what is missing', async (flags, message) => {
  const { code, stderr } = await (await setUp()).cli('worker', ...flags);
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});

test('a CSV job that no pool could take is refused before its chat starts', async () => {
  const coppice = await setUp({ files: { 'in.csv': 'n\n1\n' } });
  const job = ['--csv', 'in.csv', '--out', 'out.csv', '--pool', 'build', '--set', 'workers.temporal=127.0.0.1:0'];
  async function refuses(message, ...flags) {
    const { code, stderr } = await coppice.run('EACH', ...job, ...flags).exited;
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  }
  await refuses('not in a git repository');
  withGit(coppice);
  await refuses('permissions=read-only rules out', '--permissions', 'read-only');
  await refuses('subagents.access=read-only rules out', '--set', 'subagents.access=read-only');
  await refuses('coppice add temporal');
  expect(JSON.parse((await coppice.cli('list', '--json')).stdout)).toEqual([]);
});
