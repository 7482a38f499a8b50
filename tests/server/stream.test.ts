import { expect, test } from 'vitest';
import { call, delegate, hold } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';

const everything = (id, cursor = 0) => ({ home: cursor, [`tree:${id}`]: cursor, [`record:${id}`]: cursor });
const named = ({ agents }, name) => Object.values(agents).find((agent) => agent.name === name);
const settled =
  (id) =>
  ({ chats, agents, records }) =>
    chats[id]?.state === 'completed' && !chats[id].holder && agents[id] && records[id];

test('a reader who joins in mid-block gets the draft so far, then only deltas, then the entry in its place', async () => {
  const text = 'one two three four five six seven eight nine ten '.repeat(4).trim();
  const held = hold(text);
  const bench = await startWorkbench({ agents: { ROOT: [{ ...held.reply, pace: { tokensPerSecond: 40 } }] } });
  const { id } = await bench.startChat('ROOT');
  const early = await bench.stream({ [`record:${id}`]: 0 });
  const start = await early.until(({ records }) => records[id]?.draft);

  const late = await bench.stream({ [`record:${id}`]: 0 });
  expect((await late.until(({ updates }) => updates[0])).draft).toEqual({ kind: 'text', text: start });
  held.release();
  await late.until(({ records }) => records[id].entries.at(-1).kind === 'ending');
  const deltas = late.updates.flatMap(({ delta }) => delta ?? []);
  expect(deltas.length).toBeGreaterThan(0);
  expect(text.startsWith(start + deltas.join(''))).toBe(true);
  const finished = late.updates.find(({ entries }) => entries.some(({ kind }) => kind === 'text'));
  expect([finished.draft, finished.entries[0].text]).toEqual([null, text]);
});

test('a tree brings summaries only, and a record is sent only while it is watched', async () => {
  const held = hold('SECRET words');
  const bench = await startWorkbench({ agents: { ROOT: [delegate('CHILD'), 'Done.'], CHILD: [held.reply] } });
  const { id } = await bench.startChat('ROOT');
  const reader = await bench.stream({ [`tree:${id}`]: 0 });
  await held.reached;
  const child = await reader.until((seen) => named(seen, 'CHILD'));
  expect(reader.records).toEqual({});
  reader.send({ watch: { [`record:${child.id}`]: 0 } });
  await reader.until(({ records }) => records[child.id]?.draft);
  reader.send({ unwatch: [`record:${child.id}`], watch: { home: 0 } });
  await reader.until(({ chats }) => chats[id]);
  held.release();
  await reader.until(({ agents }) => agents[id].state === 'completed');
  expect(reader.records[child.id].entries.map(({ kind }) => kind)).not.toContain('text');
});

test('a reader who comes back with its cursor ends up with exactly what a fresh one gets', async () => {
  const held = hold();
  const agents = {
    ROOT: [delegate(['QUICK', 'SLOW']), 'Done.'],
    QUICK: ['Quick.'],
    SLOW: [held.reply],
    OTHER: ['Hi.'],
  };
  const bench = await startWorkbench({ agents });
  const other = (await bench.startChat('OTHER')).id;
  const { id } = await bench.startChat('ROOT');
  const before = await bench.stream(everything(id));
  await before.until((seen) => named(seen, 'QUICK')?.state === 'completed' && named(seen, 'SLOW').state === 'running');
  before.socket.terminate();
  held.release();
  await bench.api(`DELETE /chats/${other}`);

  const fresh = await bench.stream(everything(id));
  await fresh.until(settled(id));
  const after = await bench.stream(everything(id, before.change));
  await after.until(settled(id));
  expect(named(after, 'QUICK')).toBeUndefined();
  expect({ ...before.agents, ...after.agents }).toEqual(fresh.agents);
  expect([...before.records[id].entries, ...after.records[id].entries]).toEqual(fresh.records[id].entries);
  expect([after.chats[id], after.chats[other].deleted]).toEqual([fresh.chats[id], true]);
});

test('a message is queued until its agent reads it', async () => {
  const held = hold();
  const bench = await startWorkbench({ agents: { ROOT: [held.reply, 'Noted.'] } });
  const { id } = await bench.startChat('ROOT');
  const reader = await bench.stream({ [`record:${id}`]: 0 });
  await held.reached;
  await bench.command(id, { type: 'message', agent: id, text: 'Also this' });
  expect(await reader.until(({ records }) => records[id]?.mail[0])).toMatchObject({ from: 'user', text: 'Also this' });
  held.release();
  await reader.until(({ records }) => records[id].mail.length === 0);
  expect(reader.records[id].entries.map(({ text }) => text)).toContain('Also this');
});

test('approvals of any chat come and go', async () => {
  const bench = await startWorkbench({
    agents: { ROOT: [delegate('CHILD')], CHILD: [call('write', { path: 'a', content: 'a' })] },
  });
  const reader = await bench.stream({ home: 0 });
  const { id } = await bench.startChat('ROOT');
  const approval = await reader.until(({ approvals }) => Object.values(approvals)[0]);
  expect([approval.path.at(-1), reader.chats[id].asking]).toEqual([expect.stringContaining('CHILD'), 1]);
  await bench.command(id, { type: 'stop', agent: id });
  await reader.until(({ approvals }) => approvals[approval.id].answer?.verdict === 'withdrawn');
  await reader.until(({ chats }) => chats[id].asking === 0 && chats[id].state === 'stopped');
});

test('a chat that `coppice run` is running appears, and can be stopped', async () => {
  const bench = await startWorkbench({ agents: { ROOT: [delegate('CHILD')], CHILD: [hold().reply] } });
  const reader = await bench.stream({ home: 0 });
  const run = bench.run('ROOT');
  const { id, holder } = await reader.until(({ chats }) => Object.values(chats)[0]);
  expect(holder).toEqual({ kind: 'run', pid: run.child.pid, reachable: true });
  await bench.until(id, 'running', 'CHILD');
  await bench.command(id, { type: 'stop', agent: id });
  await bench.until(id, 'stopped', 'CHILD');
  expect((await run.exited).code).toBe(1);
});

test('a chat whose process dies without a word shows as interrupted, also to a reader who was away', async () => {
  const held = hold();
  let tries = 0;
  const bench = await startWorkbench({
    agents: { ROOT: [delegate('CHILD'), 'Done.'], CHILD: () => (tries++ ? 'Found.' : held.reply) },
  });
  const run = bench.run('ROOT');
  await held.reached;
  const [{ id }] = await bench.api('GET /chats');
  const present = await bench.stream(everything(id));
  await present.until((seen) => named(seen, 'CHILD')?.state === 'running');
  run.signal('SIGKILL');
  const interrupted = (seen) =>
    [seen.chats[id], seen.agents[id], named(seen, 'CHILD')].every((each) => each?.state === 'interrupted');
  await present.until(interrupted);
  await (await bench.stream(everything(id, present.change))).until(interrupted);
  await bench.command(id, { type: 'resume', agent: id });
  await present.until(settled(id));
});

test('a reader that stops reading is dropped, holds up nobody, and catches up from its cursor', async () => {
  const bench = await startWorkbench({ agents: { ROOT: [hold().reply] } });
  const { id } = await bench.startChat('ROOT');
  const slow = await bench.stream({ [`record:${id}`]: 0 });
  await slow.until(({ records }) => records[id]?.draft);
  slow.socket.pause();
  // Each update repeats all unread mail, which soon fills what the kernel will buffer.
  const quick = await bench.stream({ [`record:${id}`]: 0 });
  for (let sent = 1; sent <= 12; sent++) {
    await bench.command(id, { type: 'message', agent: id, text: 'x'.repeat(400_000) });
    await quick.until(({ records }) => records[id]?.mail.length === sent);
  }
  // A paused socket learns that it was dropped only when it writes.
  const pings = setInterval(() => slow.socket.ping(), 250);
  await slow.closed.finally(() => clearInterval(pings));
  expect(slow.records[id].mail.length).toBeLessThan(12);
  const back = await bench.stream({ [`record:${id}`]: slow.change });
  await back.until(({ records }) => records[id]?.mail.length === 12);
});

test('a bad subscription closes only its own socket', async () => {
  const bench = await startWorkbench();
  for (const watch of [{ everything: 0 }, { home: -1 }, { home: '0' }]) {
    expect(await (await bench.stream(watch)).closed).toBe(1008);
  }
  const reader = await bench.stream({ 'tree:nope': 0, 'record:nope': 0 });
  expect(await reader.until(({ updates }) => updates[0])).toMatchObject({ chat: null, agents: [] });
});

test('a record that is far ahead of its reader comes 2,000 entries at a time, with none lost', async () => {
  const reads = (step) =>
    Array.from({ length: 110 }, (_, index) => ({ name: 'read', input: { path: `${step}-${index}` } }));
  const files = Object.fromEntries(
    Array.from({ length: 10 }, (_, step) => reads(step))
      .flat()
      .map(({ input }) => [input.path, input.path]),
  );
  const bench = await startWorkbench({
    files,
    agents: { ROOT: ({ step }) => (step < 10 ? { toolCalls: reads(step) } : 'Done.') },
  });
  const { id } = await bench.startChat('ROOT');
  await bench.until(id, 'completed');
  const reader = await bench.stream({ [`record:${id}`]: 0 });
  await reader.until(({ records }) => records[id]?.entries.at(-1).kind === 'ending');
  expect([reader.updates.length, reader.updates[0].entries.length]).toEqual([2, 2000]);
  expect(reader.records[id].entries.filter(({ kind }) => kind === 'result')).toHaveLength(1100);
  expect(await bench.api(`GET /agents/${id}/record`)).toMatchObject({
    more: true,
    entries: reader.records[id].entries.slice(-2000),
  });
});
