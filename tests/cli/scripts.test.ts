import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { programFor } from '../../src/cli/usage/program.ts';
import { exampleIn } from '../docs/examples.ts';
import { bash, heard, inRepository, write } from '../safety/support.ts';
import { BIN, call, delegate, setUp } from '../support/coppice.ts';

const SCHEMA = JSON.stringify({ type: 'object', required: ['ok'], properties: { ok: { type: 'boolean' } } });
const JUDGE = `---
description: Judges.
tools: read, bash(git log *), bash(touch *)
model: haiku
---
You judge harshly.`;

/** Puts `coppice` on the PATH of a shell. */
function shellIn(coppice) {
  coppice.write('../bin/coppice', `#!/bin/sh\nexec '${process.execPath}' '${BIN}' "$@"`);
  chmodSync(join(coppice.root, 'bin/coppice'), 0o755);
  const PATH = `${coppice.root}/bin:${process.env.PATH}`;
  return (script, env = {}) =>
    coppice.start(['--norc', '-eo', 'pipefail', '-c', script], { command: ['bash'], env: { PATH, ...env } }).exited;
}

test("--agent gives the chat's own agent the role's prompt, model, tools and rules, for good", async () => {
  const coppice = await setUp({
    files: { '.coppice/agents/judge.md': JUDGE },
    agents: { ROOT: [write('a', 'a'), bash('touch b; ls'), 'Judged.', write('a', 'a'), 'Again.'] },
  });
  expect((await coppice.cli('run', '--agent', 'judge', '--permissions', 'full', 'ROOT')).stdout).toBe('Judged.\n');
  const [first] = coppice.requests;
  expect([first.system, first.model]).toEqual([
    expect.stringMatching(/^You judge harshly/),
    expect.stringContaining('haiku'),
  ]);
  expect(first.tools.map((tool) => tool.name ?? tool).sort()).toEqual(['bash', 'read']);
  expect(heard(coppice, 'ROOT')).toMatch(/no tool "write".*role allows only/s);
  expect((await coppice.cli('run', '--resume', '--agent', 'general', 'More')).stderr).toContain('has the role judge');
  expect((await coppice.cli('run', '--resume', '--agent', 'judge', 'More')).code).toBe(0);
  expect(['a', 'b'].filter((name) => existsSync(join(coppice.workspace, name)))).toEqual([]);
  expect(await coppice.show()).toMatchObject({ role: 'judge' });
  expect(await coppice.cli('run', '--agent', 'jugde', 'ROOT')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('judge'),
  });
});

test('a read-only role stays so with full access, and so does all that it starts', async () => {
  const coppice = await setUp({
    agents: { ROOT: [delegate('CHILD'), 'Done.'], CHILD: [write('a', 'a'), 'Tried.'] },
  });
  expect((await coppice.run('ROOT', '--agent', 'explore', '--permissions', 'full').exited).code).toBe(0);
  expect(heard(coppice, 'CHILD')).toContain('read-only');
  expect(existsSync(join(coppice.workspace, 'a'))).toBe(false);
});

test('--schema prints only JSON that matches, and a later turn can lift it', async () => {
  const fenced = 'Here:\n```json\n{"ok": true}\n```';
  const coppice = await setUp({
    files: { 'schema.json': `\ufeff${SCHEMA}` },
    agents: { ROOT: ['{"ok": 1}', fenced, 'No.', 'No.', 'No.', 'Prose.'] },
  });
  expect(await coppice.cli('run', '--schema', 'schema.json', 'ROOT')).toMatchObject({
    code: 0,
    stdout: '{"ok": true}\n',
  });
  expect(heard(coppice, 'ROOT')).toContain('"required":["ok"]');
  expect((await coppice.resume('Once more').exited).done).toMatchObject({ reason: 'schema', exitCode: 1 });
  expect((await coppice.cli('run', '--resume', '--schema', '', 'In words')).stdout).toBe('Prose.\n');
  for (const bad of ['missing.json', '{"type": "objet"}', '{"type":']) {
    expect((await coppice.cli('run', '--schema', bad, 'ROOT')).code).toBe(2);
  }
});

test("the docs' CI job passes a clean change, and fails one with a finding", async () => {
  const yaml = exampleIn('cli', 'Review in CI');
  const { run: script } = parse(yaml).jobs.review.steps.at(-1);
  const verdict = (...findings) => JSON.stringify({ findings });
  const coppice = await inRepository({
    agents: {
      '+SOUND': [bash('git log --oneline'), verdict()],
      '+UNSOUND': [verdict({ place: 'a.js:1', problem: 'It throws.' })],
    },
  });
  const shell = shellIn(coppice);
  const env = {
    BASE: coppice.git('rev-parse', 'HEAD'),
    RUNNER_TEMP: coppice.root,
    GITHUB_STEP_SUMMARY: join(coppice.root, 'summary'),
  };
  for (const [content, code] of [
    ['SOUND', 0],
    ['UNSOUND', 1],
  ]) {
    coppice.write('a.js', content);
    coppice.git('add', '-A');
    coppice.git('commit', '-qm', content);
    const ran = await shell(script, env);
    expect(ran.code, ran.stderr).toBe(code);
  }
  expect(coppice.read('../summary')).toBe('- a.js:1: It throws.\n');
});

test('show --transcript prints every turn, call and result whole, and nothing that a terminal would obey', async () => {
  const long = Array.from({ length: 900 }, (_, index) => `line ${index}`).join('\n');
  const coppice = await setUp({
    files: { 'long.txt': long },
    agents: {
      ROOT: [call('read', { path: 'long.txt' }), delegate('CHILD'), 'One\x1b[2J\nYou', 'Two.'],
      CHILD: ['Found it.'],
    },
  });
  await coppice.run('ROOT').exited;
  await coppice.resume('And then?').exited;
  const { stdout } = await coppice.cli('show', '--transcript');
  expect(stdout).toMatch(
    /^You\n {2}ROOT\n\nCall: read\n {2}path: long.txt\n.*line 899\n.*Found it\..* {2}One\\u001b\[2J\n {2}You\n.*And then\?.*Two\.\n\nCompleted\.\n$/s,
  );
  const { transcript } = await coppice.json('show', 'alder', '--transcript');
  expect(transcript.map(({ kind }) => kind)).toEqual(['message', 'text', 'ending']);
});

test('every command, at any depth, has help of its own', async () => {
  const described = (command) =>
    command
      .createHelp()
      .visibleCommands(command)
      .filter((each) => each.parent && each.name() !== 'help');
  const all = (command) => described(command).flatMap((each) => [each, ...all(each)]);
  for (const command of all(await programFor([]))) {
    const parts = [command, ...command.registeredArguments, ...command.options];
    const blank = parts.filter((part) => !(part === command ? part.description() : part.description));
    expect(blank.map((part) => `${command.parent.name()} ${command.name()} ${part.name()}`)).toEqual([]);
  }
  const { cli } = await setUp();
  for (const words of [
    ['help', 'routine', 'add'],
    ['routine', 'add', '--help'],
    ['routine', 'help', 'add'],
  ]) {
    expect((await cli(...words)).stdout).toMatch(/^Usage: coppice routine add.*--cron/s);
  }
  expect(await cli('help', 'routine', 'ad')).toMatchObject({ code: 2, stderr: expect.stringContaining('add, edit') });
});

test('nicknames are completed from the chat that commands take them from, and not from a later routine', async () => {
  const coppice = await setUp({ agents: { ROOT: [delegate('KID'), 'Done.'], KID: ['Did it.'], NIGHTLY: ['Done.'] } });
  await coppice.run('ROOT').exited;
  await coppice.cli('routine', 'add', 'nightly', 'NIGHTLY', '--model', coppice.model);
  expect((await coppice.cli('routine', 'run', 'nightly')).stdout).toBe('Done.\n');
  expect((await coppice.cli('complete', '--', 'merge', 'alde')).stdout).toMatch(/^alder\t/);
});
