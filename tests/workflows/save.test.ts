import { mkdirSync, symlinkSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { draftScript } from '../../src/features/workflows/save/script.ts';
import { parseScript } from '../../src/features/workflows/script.ts';
import { parseSaveRequest } from '../../src/protocol/save-workflow.ts';
import { call, setUp } from '../support/coppice.ts';
import { commitAll, taskOf } from './support.ts';

const AsyncFunction = (async () => {}).constructor;

/** The calls of `agent` that the saved script makes. */
async function callsOf(tasks, typed, args) {
  const stage = { isChain: false, tasks: tasks.map((task) => ({ label: 'Task', options: {}, ...task })) };
  const { text } = draftScript({ request: 'Do it', stages: [stage] }, parseSaveRequest(typed));
  const calls = [];
  const agent = (prompt, { label: _, ...options }) => calls.push({ prompt, options });
  await new AsyncFunction('agent', 'phase', 'args', parseScript(text).body)(agent, () => {}, args);
  return calls;
}

test('with no arguments, a saved workflow gives each agent exactly the prompt and options that it had', async () => {
  const word = fc.constantFrom(
    'a',
    'src/a.ts',
    'b c',
    ' ',
    '. ',
    '\n',
    '\r\n',
    '`',
    '$',
    '{',
    '\\',
    '"',
    "'",
    'é',
    '{previous}',
    '$&',
  );
  const text = fc.array(word, { maxLength: 8 }).map((words) => words.join(''));
  await fc.assert(
    fc.asyncProperty(
      text,
      text,
      fc.array(text, { minLength: 1, maxLength: 3 }),
      fc.boolean(),
      async (head, tail, items, twice) => {
        const tasks = items.map((item) => ({
          prompt: `topic ${head}${item}${tail}${twice ? item : ''}`,
          options: { check: `test ${item}`, schema: { description: head + tail } },
        }));
        for (const typed of ['job', 'job about=topic']) expect(await callsOf(tasks, typed)).toEqual(tasks);
      },
    ),
    { seed: 1, numRuns: 200 },
  );
});

test.each([
  [
    ['Read a.ts, and test a.ts.', 'Read b.ts, and test b.ts.'],
    'job',
    'x.ts, y.ts',
    ['Read x.ts, and test x.ts.', 'Read y.ts, and test y.ts.'],
  ],
  [['Review it for data loss now', 'Review it for speed now'], 'job', 'odd names', ['Review it for odd names now']],
  [['Find XSS in a', 'Find XSS in b'], 'job topic=XSS', 'races', ['Find races in a', 'Find races in b']],
  [['Find XSS in a', 'Find XSS in b'], 'job topic=XSS', ['c'], ['Find XSS in c']],
  [['Read old/a', 'Read old/b'], 'job dir=old', { dir: 'new' }, ['Read new/a', 'Read new/b']],
  [
    ['Count the tests', 'Draw a map of it'],
    'job',
    'Be brief',
    ['Count the tests\n\nBe brief', 'Draw a map of it\n\nBe brief'],
  ],
])('%j saved as %j and run with %j', async (prompts, typed, args, expected) => {
  const calls = await callsOf(
    prompts.map((prompt) => ({ prompt })),
    typed,
    args,
  );
  expect(calls.map(({ prompt }) => prompt)).toEqual(expected);
});

test.each([
  ['', 'needs a name'],
  ['../job', 'needs a name'],
  ['job topic', 'topic is no argument'],
  ['job topic="open', 'is no argument'],
  ['job topic=absent', 'would replace nothing'],
  ['job items=Read', 'is kept for'],
])('/save-workflow %s is refused', (typed, why) => expect(callsOf([{ prompt: 'Read' }], typed)).rejects.toThrow(why));

test('a fan-out with merges and a chain is saved, and runs on other files', async () => {
  const fix = (file) => ({
    description: `Fix ${file}`,
    prompt: `Remove each TODO from ${file}.`,
    check: `test -f ${file}`,
  });
  const root = [
    call('delegate', { tasks: ['a.txt', 'b.txt'].map(fix), isolation: 'checkout' }),
    call('merge_agent', { id: 'alder' }),
    call('delegate', {
      agent: 'explore',
      chain: [{ prompt: 'List what is left.' }, { prompt: 'Rank these: {previous}' }],
    }),
    'Done.',
  ];
  let left = 'one';
  const coppice = await setUp({
    files: { 'keep.txt': '' },
    script(request) {
      const [task, { step }] = [taskOf(request), request];
      const [, path] = /from (\w\.txt)/.exec(task) ?? [];
      if (path) return step ? 'Removed.' : call('write', { path, content: task });
      return task.startsWith('Clean up') ? root[step] : task.startsWith('List') ? left : task;
    },
  });
  commitAll(coppice);
  expect((await coppice.run('Clean up', '--permissions', 'workspace').exited).code).toBe(0);
  coppice.requests.length = 0;
  const saved = await coppice.resume('/save-workflow tidy mark=TODO').exited;
  expect(saved.result, saved.stdout).toMatch(
    /Saved `\.coppice\/workflows\/tidy\.js`.*\/tidy \{"mark":"TODO","items":\["a\.txt","b\.txt"\]\}/s,
  );
  expect(coppice.requests).toEqual([]);
  const text = coppice.read('.coppice/workflows/tidy.js');
  expect(await coppice.resume('/save-workflow tidy').exited).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('is taken by'),
  });
  expect(coppice.read('.coppice/workflows/tidy.js')).toBe(text);

  left = 'two';
  const again = await coppice.run('/tidy {"mark": "FIXME", "items": ["c.txt"]}', '--permissions', 'workspace').exited;
  expect(again.result, again.stdout).toMatch(/^## c\.txt\n\nRemoved\..*Rank these: two$/s);
  expect(coppice.read('c.txt')).toBe('Remove each FIXME from c.txt.');
});

test("a script that the agent wrote is saved under the user's name for it, if the chat may write", async () => {
  const script = "export const meta = { name: 'draft' };\nreturn agent('KID ' + args.n);";
  const coppice = await setUp({
    agents: { ROOT: [call('workflow', { script, args: { n: 1 } }), 'Done.'], KID: [taskOf] },
  });
  expect((await coppice.run('/save-workflow mine').exited).stdout).toContain('nothing to save');
  await coppice.run('ROOT', '--permissions', 'read-only').exited;
  mkdirSync(join(coppice.root, 'elsewhere'));
  symlinkSync(join(coppice.root, 'elsewhere'), join(coppice.workspace, '.coppice'));
  expect((await coppice.resume('/save-workflow mine').exited).stdout).toContain('Nothing was saved');
  unlinkSync(join(coppice.workspace, '.coppice'));
  expect((await coppice.resume('/save-workflow mine').exited).stdout).toContain('read-only');
  const saved = await coppice.resume('--permissions', 'workspace').exited;
  expect(saved.result).toContain('/mine {"n":1}');
  expect(coppice.read('.coppice/workflows/mine.js')).toContain("name: 'mine'");
  expect((await coppice.run('/mine {"n": 2}').exited).result).toBe('KID 2');
  await coppice.json('undo', JSON.parse(saved.stdout.split('\n')[0]).id);
  expect(() => coppice.read('.coppice/workflows/mine.js')).toThrow();
});
