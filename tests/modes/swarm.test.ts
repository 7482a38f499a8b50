import { expect, test } from 'vitest';
import { heard, ISOLATED, inRepository, together, WRITABLE, write } from '../safety/support.ts';
import { call, delegate, hold, setUp } from '../support/coppice.ts';
import { crash, heldOnce } from './support.ts';

test('a swarm asks for writers in checkouts, and goes on after a crash with the same prompt', async () => {
  const held = hold();
  const merges = together(call('merge_agent', { id: 'alder' }), call('merge_agent', { id: 'birch' }));
  const coppice = await inRepository({
    agents: {
      ROOT: [delegate(['ONE', 'TWO'], ISOLATED), merges, 'Both are in.'],
      ONE: [write('one.txt', '1'), 'Wrote one.'],
      TWO: [write('two.txt', '2'), heldOnce(held, 'Wrote two.')],
    },
  });
  const first = coppice.run('ROOT', '--swarm', ...WRITABLE);
  await held.reached;
  await crash(first);
  expect((await coppice.resume().exited).code).toBe(0);
  expect(coppice.git('status', '--short')).toBe('?? one.txt\n?? two.txt');
  const prompts = new Set(coppice.requestsOf('ROOT').map(({ system }) => system));
  expect([...prompts]).toEqual([expect.stringMatching(/Swarm mode.*isolation "checkout"/)]);
  expect(coppice.requestsOf('ONE')[0].system).not.toContain('Swarm');
});

test('a swarm grants no access, and a plain chat hears of no mode', async () => {
  const coppice = await setUp({
    agents: { ROOT: [delegate('KID'), 'Done.'], KID: [write('a.txt', 'a'), 'Refused.'], PLAIN: ['Hello.'] },
  });
  await coppice.run('ROOT', '--swarm', '--permissions', 'read-only').exited;
  expect(heard(coppice, 'KID')).toContain('your access is read-only');
  await coppice.run('PLAIN').exited;
  const [{ system, tools }] = coppice.requestsOf('PLAIN');
  expect(system).not.toMatch(/ mode:/);
  expect(JSON.stringify(tools)).not.toMatch(/research|goal-reviewer/);
});

test.each([
  [['--swarm', '--plan'], 'cannot be used with'],
  [['--rounds', '3'], 'Add --verify'],
  [['--verify', ' '], 'none of them blank'],
])('%j is wrong usage', async (flags, message) => {
  const { code, stderr } = await (await setUp()).run('ROOT', ...flags).exited;
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});
