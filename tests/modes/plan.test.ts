import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { news, openApp } from '../runtime/driving.ts';
import { ATTENDED, asked, bash, heard, together, WRITABLE, write } from '../safety/support.ts';
import { delegate, setUp } from '../support/coppice.ts';
import { crash } from './support.ts';

test('the tree is read-only until the plan is approved, and the question outlasts a crash', async () => {
  const coppice = await setUp({
    agents: {
      ROOT: [delegate('KID'), write('early.txt', 'x'), '1. Write a.', '1. Write b.', write('c.txt', 'c'), 'Done.'],
      KID: [write('early.txt', 'x'), 'Looked.'],
    },
  });
  const first = coppice.run('ROOT', '--plan', '--permissions', 'full', ATTENDED);
  const { id, question } = await asked(first, 'plan');
  expect(question.plan).toBe('1. Write a.');
  await crash(first);

  const second = coppice.resume(ATTENDED);
  expect((await asked(second, 'plan')).id).toBe(id);
  await coppice.cli('deny', id, '--reason', 'Not a.');
  const revised = await asked(second, 'plan', [id]);
  expect(revised.question.plan).toBe('1. Write b.');
  await coppice.cli('answer', revised.id, '1. Write c.');
  expect(await second.exited).toMatchObject({ code: 0, result: 'Done.' });
  expect(heard(coppice, 'ROOT')).toMatch(/read-only[\s\S]*Not a\.[\s\S]*edited your plan[\s\S]*1\. Write c\./);
  expect([existsSync(join(coppice.workspace, 'early.txt')), coppice.read('c.txt')]).toEqual([false, 'c']);
  expect(coppice.requestsOf('ROOT')).toHaveLength(6);
});

test('the edits and the comment both reach the model, whether the plan is sent back or approved', async () => {
  const coppice = await setUp({ agents: { ROOT: ['1. Write a.', '1. Write b.', '1. Write c.', 'Done.'] } });
  const live = openApp(coppice);
  await live.start({ mode: 'plan' });
  await live.answer((await live.asked())[0], 'deny', { reason: 'Add tests.', reply: '1. Write x.' });
  await live.answer((await live.asked())[0], 'deny', { reply: '1. Write y.' });
  await live.answer((await live.asked())[0], 'once', { reason: 'Be brief.', reply: '1. Write z.' });
  await live.settled();
  expect(coppice.requestsOf('ROOT').slice(1).map(news)).toEqual([
    expect.stringMatching(/not approved.*Add tests\..*1\. Write x\./s),
    expect.stringMatching(/not approved.*1\. Write y\./s),
    expect.stringMatching(/user approved.*Be brief\..*1\. Write z\./s),
  ]);
});

test('with nobody there the plan is the answer; a message sends it back, and a rejection stops the chat', async () => {
  const coppice = await setUp({ agents: { ROOT: ['1. Write a.', '1. Write b.'] } });
  expect(await coppice.run('ROOT', '--plan', ...WRITABLE).exited).toMatchObject({ code: 3, result: '1. Write a.' });

  const resumed = coppice.resume(ATTENDED);
  const { id, agent } = await asked(resumed, 'plan');
  expect(coppice.requests).toHaveLength(1);
  await coppice.cli('send', agent, 'Make it b.');
  await coppice.cli('deny', (await asked(resumed, 'plan', [id])).id);
  expect(await resumed.exited).toMatchObject({ code: 1, done: { state: 'stopped' } });
  expect(heard(coppice, 'ROOT')).toContain('Make it b.');
});

test('no rule, command or check lets an agent two levels down make a change', async () => {
  const coppice = await setUp({
    agents: {
      ROOT: [delegate('KID'), '1. Write a.'],
      KID: [delegate('DEEP', { check: 'touch a.txt; true' }), 'Looked.'],
      DEEP: [together(write('a.txt', 'x'), bash('touch a.txt')), 'Looked.'],
    },
  });
  const wide = ['--permissions', 'full', '--allow', 'bash', '--allow', 'edit'];
  expect((await coppice.run('ROOT', '--plan', ...wide).exited).code).toBe(3);
  expect(heard(coppice, 'DEEP')).toMatch(/read-only/i);
  expect(existsSync(join(coppice.workspace, 'a.txt'))).toBe(false);
});
