import { expect, test } from 'vitest';
import { Slots } from '../../src/runtime/chat/slots.ts';

/** Agents are named, and `through` lists those whose `take` has returned. */
function slotsFor(limit) {
  const slots = new Slots(limit);
  const agents = {};
  const through = [];
  const agent = (name) => Object.assign(agents, { [name]: agents[name] ?? {} })[name];
  return {
    slots,
    take: (name, returning = false) =>
      Promise.resolve(slots.take(agent(name), returning)).then(() => through.push(name)),
    release: (name) => slots.release(agent(name)),
    through: () => new Promise((resolve) => setImmediate(resolve, through)),
  };
}

test('slots go in order of arrival, but begun work goes first', async () => {
  const { take, release, through } = slotsFor(() => 1);
  for (const name of ['a', 'b', 'c']) take(name);
  take('begun', true);
  expect(await through()).toEqual(['a']);
  for (const name of ['a', 'begun']) release(name);
  expect(await through()).toEqual(['a', 'begun', 'b']);
});

test('a holder never waits for a second slot', () => {
  const slots = new Slots(() => 1);
  const agent = {};
  expect([slots.take(agent, false), slots.take(agent, true)]).toEqual([undefined, undefined]);
});

test('leaving the queue ends the wait, and frees no slot', async () => {
  const { take, release, through } = slotsFor(() => 1);
  for (const name of ['a', 'b', 'c']) take(name);
  release('b');
  expect(await through()).toEqual(['a', 'b']);
});

test('a raised limit admits at once, and a lowered one as slots come free', async () => {
  let limit = 1;
  const { slots, take, release, through } = slotsFor(() => limit);
  for (const name of ['a', 'b', 'c']) take(name);
  limit = 2;
  slots.admit();
  limit = 1;
  release('a');
  expect(await through()).toEqual(['a', 'b']);
  release('b');
  expect(await through()).toEqual(['a', 'b', 'c']);
});
