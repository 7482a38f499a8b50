import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { delegate, setUp } from '../support/coppice.ts';
import { world } from '../tools/support.ts';
import { ATTENDED, asked, bash, heard, write } from './support.ts';

const questionsIn = ({ events }) => events.filter(({ type, answer }) => type === 'approval' && !answer);

test('"all edits" covers every file in the workspace, and neither a command nor a file outside', async () => {
  const steps = [write('a/one.txt', '1'), write('.hidden', '2'), write('b/c/d.txt', '3'), write('../out.txt', '4')];
  const coppice = await setUp({ agents: { ROOT: [...steps, bash('touch e', { access: 'write' }), 'Done.'] } });
  const run = coppice.run('ROOT', ATTENDED);
  const ids = [(await asked(run, 'tool')).id];
  expect((await coppice.cli('approve', ids[0], '--all-edits')).code).toBe(0);
  for (const subject of [join(coppice.root, 'out.txt'), 'touch e']) {
    const { id, question } = await asked(run, 'tool', ids);
    ids.push(id);
    expect(question.intent.subject).toBe(subject);
    expect((await coppice.cli('approve', id, '--all-edits')).stderr).toContain('would not cover');
    await coppice.cli('deny', id);
  }
  expect(questionsIn(await run.exited)).toHaveLength(3);
  expect(coppice.read('b/c/d.txt')).toBe('3');
});

test.each([
  ['approve', 'ran\nran\n'],
  ['deny', ''],
])('%s answers the identical requests that wait, and no other', async (verb, log) => {
  const append = (access) => [bash('echo ran >> log', { access }), 'Tried.'];
  const coppice = await setUp({
    files: { log: '' },
    agents: {
      ROOT: [delegate(['ONE', 'TWO', 'WIDER']), 'Done.'],
      ONE: append('write'),
      TWO: append('write'),
      WIDER: append('full'),
    },
  });
  const run = coppice.run('ROOT', ATTENDED);
  await run.event(() => questionsIn(run).length === 3);
  const idOf = (name) => questionsIn(run).find(({ path }) => path[1].startsWith(name)).id;
  expect((await coppice.cli(verb, idOf('ONE'))).stderr).toContain('Likewise 1 identical request.');
  expect((await coppice.cli('deny', idOf('WIDER'))).code).toBe(0);
  await run.exited;
  expect(coppice.read('log')).toBe(log);
  expect(heard(coppice, 'TWO').includes('denied')).toBe(verb === 'deny');
});

function project(settings = {}) {
  const w = world({
    '.gitignore': 'node_modules/\n.cache/\nresults/\ndist\n.env\n*.db\n*.tsbuildinfo\n',
    'src/cache.js': 'source',
    'node_modules/dep/index.js': 'dep',
    'dist/a.js': 'old',
    'dev.db': 'rows',
    'key.pem': 'closed',
  });
  w.commitAll();
  const { bash } = w.agent('ash', { mode: 'ask', settings });
  /** Runs a script as a program of the project would, so that the command does not show what it writes. */
  const program = (script) => bash(`sh -ec '${script}'`);
  const state = () => [w.git('status', '--porcelain', '--ignored', '-uall'), w.text('dist/a.js'), w.text('dev.db')];
  return { ...w, bash, program, state };
}

test('in ask mode, a command that writes only caches succeeds, and they are thrown away', async () => {
  const { program, bash, state, home } = project();
  const before = state();
  for (const [script, named] of [
    ['mkdir -p .cache/a; echo 1 > .cache/a/b; cat .cache/a/b', '.cache/'],
    ['mkdir results; touch results/a', 'results/'],
    ['rm -r dist; mkdir dist; echo new > dist/a.js', 'dist/a.js'],
  ]) {
    const { text, ran, lacked } = await program(script);
    expect([ran.exit, lacked, text]).toEqual([0, undefined, expect.stringContaining(`to ${named} was thrown away`)]);
  }
  // A tool's own cache is spoken of only after a failure.
  for (const [script, named] of [
    ['mkdir -p node_modules/.vite src/node_modules/.cache; touch node_modules/.vite/a', 'node_modules/.vite/a'],
    ['mkdir -p node_modules/.cache/a; cd node_modules/.cache/a; touch 1f 2e 3d 4c', 'node_modules/.cache/a/'],
    ['touch node_modules/dep/tmp.tsbuildinfo', 'node_modules/dep/tmp.tsbuildinfo'],
    ['mkdir src/__pycache__; touch config.tmp.mjs; rm config.tmp.mjs; : 3<> dev.db', 'src/__pycache__/'],
  ]) {
    expect(await program(script)).toMatchObject({ text: '[No output.]', lacked: undefined });
    expect((await program(`${script}; false`)).text).toContain(`to ${named} was thrown away`);
  }
  expect((await bash('mkdir .cache && echo kept > .cache/a && cat .cache/a')).text).toMatch(/^kept\n/);
  expect(await program('git status --short; exit 3')).toMatchObject({ text: '[Exit code 3.]', lacked: undefined });
  expect(state()).toEqual(before);
  await expect.poll(() => readdirSync(join(home, 'tmp'))).toEqual([]);
});

test('any other write fails and names the access that it needs', async () => {
  const { program, bash, state, git } = project({ deny: ['read(*.pem)'] });
  const before = state();
  const scripts = [
    'echo new > src/cache.js',
    'mkdir .cache; touch new.txt',
    'rm src/cache.js',
    'rm -r src; mkdir src',
    'chmod +x src/cache.js',
    'echo A=1 > .env',
    'echo more >> dev.db',
    'rm -r dist',
    'mkdir node_modules/flat-cache; touch node_modules/flat-cache/index.js',
    'echo "*" > .gitignore; mkdir new',
    'git commit --allow-empty -m More',
  ];
  for (const script of scripts) expect(await program(script), script).toMatchObject({ error: true, lacked: 'write' });
  expect((await bash('echo new > src/cache.txt && echo WROTE')).error).toBe(true);
  expect((await bash('touch a && echo WROTE')).text).not.toContain('WROTE');
  expect((await program('cat key.pem')).text).not.toContain('closed');
  expect([...state(), git('log', '--format=%s')]).toEqual([...before, 'Start']);
});

test('a read-only agent, and a folder that git does not know, get no layer', async () => {
  for (const agent of [project().agent('elm', { mode: 'read-only' }), world().agent('elm', { mode: 'ask' })]) {
    expect((await agent.bash(`sh -c 'mkdir .cache'`)).text).toContain('Read-only file system');
  }
});
