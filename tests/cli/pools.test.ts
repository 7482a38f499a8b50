import { expect, test } from 'vitest';
import { heard } from '../safety/support.ts';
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
