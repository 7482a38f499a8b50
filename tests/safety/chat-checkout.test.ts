// A checkout for a whole chat, and what needs no approval in a checkout.
import { mkdirSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { withAgent } from '../engines/fake-acp.ts';
import { REVIEWER, verdict } from '../modes/support.ts';
import { call, delegate, setUp } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';
import { ATTENDED, asked, bash, edit, heard, ISOLATED, inRepository, stallOnce, withGit, write } from './support.ts';

const questions = ({ events }) => events.filter(({ type, answer }) => type === 'approval' && !answer);
const changed = async (coppice, id) => (await coppice.json('diff', id)).files.map(({ path }) => path);

test('a chat and its sub-agents work in one checkout, unasked, over several turns, until the user merges', async () => {
  const coppice = await inRepository({
    files: { 'a.txt': 'one\n', '.gitignore': 'built\n' },
    agents: {
      ROOT: [
        ...edit('a.txt', 'one', 'two'),
        bash('echo output > built'),
        delegate('SHARER'),
        delegate('LONER', ISOLATED),
        call('merge_agent', { id: 'birch' }),
        'Done.',
        bash('cat built > d.txt'),
        'Done again.',
      ],
      SHARER: [bash('cp a.txt b.txt'), 'Copied.'],
      LONER: [bash('cp b.txt c.txt'), 'Copied.'],
    },
  });
  const first = await coppice.run('ROOT', '--checkout').exited;
  const { id, checkout } = first.done;
  expect([first.code, first.events.filter(({ type }) => type === 'approval')]).toEqual([0, []]);
  expect(first.stderr).toContain(`saved as ${checkout.ref}`);
  expect(first.stderr).toContain(`merge ${id}`);
  expect(coppice.git('status', '--short', '--ignored')).toBe('');
  expect(await changed(coppice, id)).toEqual(['a.txt', 'b.txt', 'c.txt']);
  await coppice.json('merge', id);
  expect(coppice.read('c.txt')).toBe('two\n');

  expect((await coppice.resume(id, 'More.').exited).code).toBe(0);
  expect(coppice.has('d.txt')).toBe(false);
  expect((await coppice.json('merge', id)).changed).toEqual(['d.txt']);
  expect(coppice.read('d.txt')).toBe('output\n');
  await coppice.json('undo', id);
  expect(coppice.git('status', '--short')).toBe('');
});

test.for(['SIGINT', 'SIGKILL'])('its work outlasts a %s, and it goes on in the checkout', async (signal) => {
  const stall = stallOnce(bash('cp a.txt b.txt'));
  const coppice = await inRepository({ agents: { ROOT: [bash('echo one > a.txt'), stall.step, 'Done.'] } });
  const run = coppice.run('ROOT', '--checkout');
  await stall.reached;
  const { id } = await run.event({ type: 'agent' });
  expect((await coppice.cli('merge', id)).stderr).toContain('The chat is still working');
  run.signal(signal);
  await run.exited;
  expect(await changed(coppice, id)).toEqual(['a.txt']);
  expect((await coppice.resume(id).exited).code).toBe(0);
  expect(await changed(coppice, id)).toEqual(['a.txt', 'b.txt']);
  expect(coppice.git('status', '--short')).toBe('');
});

test('a fork has a checkout of its own, with the work so far, and outlasts the original', async () => {
  const bench = withGit(
    await startWorkbench({
      agents: {
        ROOT: [
          bash('echo one > a.txt'),
          'Done.',
          bash('echo two > a.txt; touch b.txt'),
          'Done.',
          bash('cp a.txt c.txt; echo three > a.txt'),
          'Done.',
        ],
      },
    }),
  );
  const { id } = await bench.startChat('ROOT', { 'checkout.wholeChat': true });
  await bench.until(id, 'completed');
  await bench.json('merge', id);
  await bench.cli('send', id, 'More.');
  await bench.until(id, 'completed');
  const fork = await bench.api(`POST /chats/${id}/fork`);
  expect(await changed(bench, fork.id)).toEqual(['a.txt', 'b.txt']);
  await bench.api(`DELETE /chats/${id}`);
  expect((await bench.resume(fork.id, 'More.').exited).code).toBe(0);
  expect(bench.read('a.txt')).toBe('one\n');
  await bench.json('merge', fork.id);
  expect(['a.txt', 'b.txt', 'c.txt'].map(bench.read)).toEqual(['three\n', '', 'two\n']);
});

test('only the latest chats keep their copy on disk, and an older one is put back and set up again', async () => {
  const coppice = await inRepository({
    files: { '.gitignore': 'dist\n' },
    agents: { OLD: [write('a.txt', 'one'), 'Done.', bash('cat a.txt dist/ready > b.txt'), 'Done.'], NEW: ['Done.'] },
  });
  const { done } = await coppice.run('OLD', '--checkout', '--set', 'checkout.setup=mkdir dist; echo ! > dist/ready')
    .exited;
  for (let chats = 0; chats < 8; chats++) await coppice.run('NEW', '--checkout').exited;
  expect(readdirSync(join(coppice.home, 'checkouts'))).not.toContain(basename(done.checkout.ref));
  await coppice.resume(done.id, 'More.').exited;
  await coppice.json('merge', done.id);
  expect(coppice.read('b.txt')).toBe('one!\n');
});

test('in the workbench, a background command outlasts the turn and a merge', async () => {
  const waiter = bash('until [ -e go ]; do sleep 0.05; done; touch seen', { background: true });
  const ROOT = [waiter, write('a.txt', ''), 'Done.', bash('touch go; until [ -e seen ]; do sleep 0.05; done'), 'Done.'];
  const bench = withGit(await startWorkbench({ agents: { ROOT } }));
  const { id } = await bench.startChat('ROOT', { 'checkout.wholeChat': true });
  await bench.until(id, 'completed');
  expect((await bench.api(`POST /agents/${id}/merge`)).changed).toEqual(['a.txt']);
  await bench.cli('send', id, 'More.');
  await bench.until(id, 'completed');
  expect(await changed(bench, id)).toEqual(['a.txt', 'go', 'seen']);
});

test('it follows a folder that has moved', async () => {
  const coppice = await inRepository({
    agents: { ROOT: [write('a.txt', 'one'), 'Done.', bash('cp a.txt b.txt'), 'Done.'] },
  });
  const { id } = (await coppice.run('ROOT', '--checkout').exited).done;
  const cwd = join(coppice.root, 'moved');
  renameSync(coppice.workspace, cwd);
  for (const args of [
    ['move', id],
    ['run', '--resume', id, 'More.'],
    ['merge', id],
  ]) {
    const { code, stderr } = await coppice.start(args, { cwd }).exited;
    expect(code, stderr).toBe(0);
  }
  expect(coppice.read(join(cwd, 'b.txt'))).toBe('one');
});

test("an outside engine works in the chat's checkout", async () => {
  const turn = async ({ say }) => {
    process.getBuiltinModule('node:fs').writeFileSync('a.txt', 'one');
    say('top', 'Done.');
  };
  const coppice = await withAgent(turn, {}, inRepository);
  const { done } = await coppice.go('--checkout').exited;
  expect([await changed(coppice, done.id), coppice.has('a.txt')]).toEqual([['a.txt'], false]);
});

test('a folder without git gets no chat, and a chat cannot move into a checkout', async () => {
  const coppice = await setUp({ agents: { ROOT: ['Done.'] } });
  expect((await coppice.run('ROOT', '--checkout').exited).stderr).toMatch(/git/);
  expect(await coppice.json('list')).toEqual([]);
  const { done } = await coppice.run('ROOT').exited;
  const { code, stderr } = await coppice.resume(done.id, '--checkout', 'More.').exited;
  expect([code, stderr]).toEqual([2, expect.stringContaining('works in the folder itself')]);
});

test("a goal is checked and reviewed by the checkout's files", async () => {
  const coppice = await inRepository({
    files: { 'a.txt': 'one\n' },
    agents: { ROOT: [bash('echo two > a.txt'), 'Done.'], [REVIEWER]: [verdict('met')] },
  });
  const { code, done } = await coppice.run('ROOT', '--checkout', '--verify', 'grep two a.txt && touch checked').exited;
  expect(code).toBe(0);
  expect(JSON.stringify(coppice.requests.at(-1).messages)).toContain('+two');
  expect(await changed(coppice, done.id)).toEqual(['a.txt', 'checked']);
  expect(coppice.git('status', '--short')).toBe('');
});

test('a plan changes nothing until it is approved, and the checkout is set up then', async () => {
  const coppice = await inRepository({
    agents: { ROOT: [write('early.txt', ''), 'The plan.', bash('cp ready late.txt'), 'Done.'] },
  });
  const run = coppice.run('ROOT', '--checkout', '--plan', '--set', 'checkout.setup=touch ready', ATTENDED);
  const plan = await asked(run, 'plan');
  expect(await changed(coppice, plan.agent)).toEqual([]);
  await coppice.cli('approve', plan.id);
  expect((await run.exited).code).toBe(0);
  expect(await changed(coppice, plan.agent)).toEqual(['late.txt', 'ready']);
});

test("a CSV job's workers share the checkout, and its results go where the user said", async () => {
  const coppice = await inRepository({
    files: { 'in.csv': 'name\nash\noak\n' },
    script: ({ messages, step }) => (step ? 'Made.' : bash(`touch ${/"name":"(\w+)/.exec(messages.at(-1).text)[1]}`)),
  });
  const { code, done } = await coppice.run('Make it.', '--checkout', '--csv', 'in.csv', '--out', 'out.csv').exited;
  expect(code).toBe(0);
  expect(await changed(coppice, done.id)).toEqual(['ash', 'oak']);
  expect(coppice.git('status', '--short')).toBe('?? out.csv');
});

test("an isolated sub-agent's set-up, edits, commands and check ask nothing; its merge does, with the diff", async () => {
  const coppice = await inRepository({
    agents: {
      ROOT: [delegate('CHILD', { ...ISOLATED, check: 'touch checked' }), call('merge_agent', { id: 'alder' }), 'Done.'],
      CHILD: [write('a.txt', 'one\n'), bash('cp a.txt b.txt', { access: 'write' }), 'Done.'],
    },
  });
  const run = coppice.run('ROOT', '--set', 'checkout.setup=touch ready', ATTENDED);
  const { id, question } = await asked(run, 'tool');
  expect(question.intent.tool).toBe('merge_agent');
  expect(question.changes.map(({ path }) => path)).toEqual(['a.txt', 'b.txt', 'checked', 'ready']);
  await coppice.cli('approve', id);
  expect(questions(await run.exited)).toHaveLength(1);
  expect(coppice.read('b.txt')).toBe('one\n');
});

test('unasked work has no credentials and no network, and asking gives them', async () => {
  const look = () =>
    `echo "variable:\${DEPLOY_TOKEN:+set} file:$(wc -c < ~/.aws/config)"; (: < /dev/tcp/127.0.0.1/${new URL(coppice.server.origin).port}) && echo online`;
  const coppice = await inRepository({
    env: { DEPLOY_TOKEN: 'dummy-deploy-1234567890' },
    agents: { ROOT: [() => bash(look()), () => bash(look(), { access: 'network' }), 'Done.'] },
  });
  mkdirSync(join(coppice.env.HOME, '.aws'));
  writeFileSync(join(coppice.env.HOME, '.aws/config'), 'dummy');
  const settings = ['--set', 'sandbox.network=true', '--set', 'sandbox.read=["~/.aws"]'];
  const run = coppice.run('ROOT', '--checkout', ...settings, ATTENDED);
  const { id } = await asked(run, 'tool');
  expect(heard(coppice, 'ROOT')).toMatch(/^variable: file:$/m);
  expect(heard(coppice, 'ROOT')).not.toMatch(/^online/m);
  await coppice.cli('approve', id);
  await run.exited;
  expect(heard(coppice, 'ROOT')).toMatch(/variable:set file:5\nonline/);
});

test.for([
  ['--local', 'sh tidy.sh', []],
  ['--global', 'sh tidy.sh', []],
  ['--local', '"git-crypt" clean', ['tidy.sh']],
  ['--global', 'git-lfs clean -- %f', ['tidy.sh']],
])('work asks where a save would run a git filter that can load its files: %s', async ([scope, filter, work]) => {
  const coppice = await inRepository({ agents: { ROOT: [write('tidy.sh', 'cat'), 'Done.'] } });
  coppice.git('config', scope, 'filter.tidy.clean', filter);
  const { done } = await coppice.run('ROOT', '--checkout', '--trust').exited;
  expect(await changed(coppice, done.id)).toEqual(work);
  expect(heard(coppice, 'ROOT').includes('needs approval')).toBe(work.length === 0);
});

test('sandbox.write opens nothing unasked, to a command or to a file tool', async () => {
  const coppice = await inRepository({
    agents: {
      ROOT: [bash('touch ~/out/a'), write('~/out/b', ''), bash('touch ~/out/c', { access: 'network' }), 'Done.'],
    },
  });
  const out = join(coppice.env.HOME, 'out');
  mkdirSync(out);
  await coppice.run('ROOT', '--checkout', '--set', 'sandbox.write=["~/out"]', '--allow', 'bash(network: touch *c)')
    .exited;
  expect(readdirSync(out)).toEqual(['c']);
});

test.for([
  ['without a sandbox', ['--set', 'sandbox.enabled=false'], 'needs approval'],
  ['when read-only', ['--permissions', 'read-only'], 'your access is read-only'],
  ['against a deny rule', ['--set', 'deny=["edit(a.txt)","bash(touch *)"]'], 'a deny rule covers'],
])('a checkout lets nothing through %s', async ([, flags, refusal]) => {
  const coppice = await inRepository({
    agents: { ROOT: [write('a.txt', ''), bash('touch b.txt', { access: 'write' }), 'Done.'] },
  });
  const { done } = await coppice.run('ROOT', '--checkout', ...flags).exited;
  expect(heard(coppice, 'ROOT').split(refusal)).toHaveLength(3);
  expect(await changed(coppice, done.id)).toEqual([]);
});
