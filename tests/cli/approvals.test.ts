import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BIN, call, delegate, setUp } from '../support/coppice.ts';

const COMMAND = "touch 'made it.txt'";
const agents = {
  ROOT: [delegate('CHILD'), 'All done.', call('bash', { command: COMMAND, access: 'write' }), 'Made.'],
  CHILD: [call('bash', { command: COMMAND, access: 'write' }), 'Tried.'],
};
const made = (coppice) => existsSync(join(coppice.workspace, 'made it.txt'));

async function crashWhileAsking(coppice) {
  const run = coppice.run('ROOT', '--wait-for-approvals');
  const { id } = await run.event({ type: 'approval' });
  run.signal('SIGKILL');
  await run.exited;
  return { id, chatId: run.events[0].id };
}

test('with nobody to ask, the run exits with 3 and prints a command that allows the call', async () => {
  const coppice = await setUp({ agents });
  const { code, stderr, events } = await coppice.run('ROOT').exited;
  expect([code, made(coppice)]).toEqual([3, false]);
  expect(events.findLast(({ type }) => type === 'approval').answer.verdict).toBe('unanswered');
  expect(stderr).toContain(`${COMMAND} (asked by Chat > CHILD`);

  const [, printed] = /: coppice (run --resume \w+ --allow .+)/.exec(stderr);
  const pasted = await coppice.start([], { command: ['sh', '-c', `"$0" "$1" ${printed}`, process.execPath, BIN] })
    .exited;
  expect([pasted.code, made(coppice)]).toEqual([0, true]);
});

test('--wait-for-approvals prints the id, show lists it, and approve answers it once', async () => {
  const coppice = await setUp({ agents });
  const run = coppice.start(['run', '--model', coppice.model, '--wait-for-approvals', 'ROOT']);
  const [question, id] = await run.printed(/Chat > CHILD \(\w+\) asks[^`]*`coppice approve (\w+)`/);
  expect(question).toContain(COMMAND);
  expect((await coppice.cli('show')).stdout).toContain(question);
  expect((await coppice.show()).children[0].approvals).toMatchObject([
    { id, path: ['Chat', expect.stringContaining('CHILD')] },
  ]);
  expect((await coppice.cli('list')).stdout).toContain('asks you');

  expect((await coppice.cli('approve', id)).code).toBe(0);
  expect([(await run.exited).code, made(coppice)]).toEqual([0, true]);
  expect(await coppice.cli('deny', id)).toMatchObject({ code: 2, stderr: expect.stringContaining('it was approved') });
});

test("show ends with the chat's open question, which no step follows like a result", async () => {
  const coppice = await setUp({ agents: { ROOT: ['1. Write a.', '1. Write b.'] } });
  const { id } = await coppice.run('ROOT', '--plan', '--wait-for-approvals').event({ type: 'approval' });
  expect((await coppice.cli('show')).stdout).toMatch(/`coppice deny \w+`\.\n$/);
  expect((await coppice.cli('deny', id, '--reason', 'Not a.')).stderr).toBe('Sent back: the plan\n');
});

test('deny gives the agent its reason', async () => {
  const coppice = await setUp({ agents });
  const run = coppice.run('ROOT', '--wait-for-approvals');
  const { id } = await run.event({ type: 'approval' });
  await coppice.cli('deny', id, '--reason', 'Not on Fridays');
  expect([(await run.exited).code, made(coppice)]).toEqual([0, false]);
  expect(coppice.requestsOf('CHILD')[1].toolResults[0].text).toContain('Not on Fridays');
});

test('approve --for chat allows the next such call too', async () => {
  const coppice = await setUp({ agents });
  const run = coppice.run('ROOT', '--wait-for-approvals');
  await coppice.cli('approve', (await run.event({ type: 'approval' })).id, '--for', 'chat');
  await run.exited;
  expect(await coppice.resume('Once more.').exited).toMatchObject({ code: 0, result: 'Made.' });
});

test('after a crash, approve only records the answer, and the call runs on resuming', async () => {
  const coppice = await setUp({ agents });
  const { id, chatId } = await crashWhileAsking(coppice);
  const { code, stderr } = await coppice.cli('approve', id);
  expect([code, made(coppice), coppice.requests.length]).toEqual([0, false, 2]);
  expect(stderr).toContain(`coppice run --resume ${chatId}`);
  expect([(await coppice.resume().exited).code, made(coppice)]).toEqual([0, true]);
});

test('a question that a crash left open is printed again on resuming', async () => {
  const coppice = await setUp({ agents });
  const { id } = await crashWhileAsking(coppice);
  const resumed = coppice.resume('--wait-for-approvals');
  await resumed.printed(new RegExp(`coppice approve ${id}`));
  await resumed.event({ type: 'approval', id });
  await coppice.cli('approve', id);
  expect([(await resumed.exited).code, made(coppice)]).toEqual([0, true]);
});
