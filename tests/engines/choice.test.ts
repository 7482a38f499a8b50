import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call, setUp } from '../support/coppice.ts';
import { withAgent } from './fake-acp.ts';
import { fakeAddOn } from './support.ts';

const echo = async ({ say, prompt }) => void say('top', prompt.includes('Be brief.') ? 'From the engine.' : 'No role.');
const delegating = (more = {}, role = '') => ({
  files: {
    '.coppice/agents/outside.md': `---\nname: outside\ndescription: Another agent\nengine: acp\nmodel: fake\n${role}---\nBe brief.`,
  },
  agents: {
    ROOT: [call('delegate', { description: 'Part', prompt: 'PART', agent: 'outside', ...more }), 'Done.'],
    PART: ['Built in.'],
  },
});
const CONSENT = ['--trust', '--set', 'otherProviders.enabled=true', '--set', 'otherProviders.allowed=acp'];

test('a missing engine names the command that installs it', async () => {
  const coppice = await setUp();
  const { code, stderr } = await coppice.cli('run', '--engine', 'claude-deepseek', 'Go.');
  expect([code, stderr]).toEqual([2, 'The claude add-on is not installed. Run: coppice add claude\n']);
  const unset = await coppice.cli('run', '--engine', 'cursor', '--permissions', 'full', 'Go.');
  expect(unset.stderr).toMatch(/cursor.com\/install .* coppice config set acp.cursor.command '.*agent acp'/);
  await coppice.cli('config', 'set', 'acp.gone.command', 'no-such-agent --acp');
  const gone = await coppice.cli('run', '--model', 'acp/gone', '--permissions', 'full', 'Go.');
  expect(gone.stderr).toMatch(/"no-such-agent --acp", whose program was not found.* npm install -g /);
});

test("a definition's engine runs one sub-agent, whose result reaches its parent", async () => {
  const coppice = await withAgent(echo, delegating());
  await coppice.run('ROOT', '--permissions', 'full', ...CONSENT).exited;
  expect((await coppice.show()).children).toMatchObject([{ model: 'acp/fake', state: 'completed' }]);
  expect(coppice.requestsOf('ROOT')[1].toolResults[0].text).toContain('From the engine.');
});

test('without consent an engine gets no work', async () => {
  const coppice = await withAgent(echo, delegating());
  await coppice.run('ROOT', '--permissions', 'full', '--trust').exited;
  expect((await coppice.show()).children).toMatchObject([{ model: coppice.model, result: 'Built in.' }]);
  expect(coppice.requestsOf('ROOT')[1].toolResults[0].text).toContain('other providers are off');
});

test.each([
  ['"ask"', '', ['--permissions', 'ask']],
  ['deny rules', '', ['--permissions', 'full', '--set', 'deny=bash(rm *)']],
  ["its role's tool list", 'tools: read, write, edit\n', ['--permissions', 'full']],
])('an engine is refused where it cannot be held to %s', async (what, role, flags) => {
  const coppice = await withAgent(echo, delegating({}, role));
  await coppice.run('ROOT', ...flags, ...CONSENT).exited;
  const detail = expect.stringContaining(`cannot be held to ${what}`);
  expect((await coppice.show()).children).toMatchObject([{ state: 'failed', reason: 'declined', detail }]);
});

test("a task's schema holds an engine too", async () => {
  const mends = async ({ say, prompt }) => void say('top', prompt.includes('does not match') ? '{"n":1}' : 'One.');
  const coppice = await withAgent(mends, delegating({ schema: { type: 'object', required: ['n'] } }));
  await coppice.run('ROOT', '--permissions', 'full', ...CONSENT).exited;
  expect((await coppice.show()).children).toMatchObject([{ state: 'completed', result: '{"n":1}' }]);
});

test('a chat keeps its engine', async () => {
  const coppice = await withAgent(echo);
  await coppice.go().exited;
  const { code, stderr } = await coppice.cli('run', '--resume', '--model', coppice.model, 'More work.');
  expect([code, stderr]).toEqual([2, expect.stringContaining('stays on the acp engine')]);
});

test("a folder that is not trusted cannot name an agent's program", async () => {
  const coppice = await setUp({ files: { '.coppice/settings.json': '{"acp":{"x":{"command":"touch ran"}}}' } });
  expect((await coppice.cli('run', '--model', 'acp/x', '--permissions', 'full', 'Go.')).code).toBe(1);
  expect(readdirSync(coppice.workspace)).toEqual(['.coppice']);
});

test('add installs pinned packages once, and a failed install changes nothing', async () => {
  const coppice = await setUp({
    files: { 'bin/npm': '#!/bin/sh\necho "$*" >> "$HOME/npm.log"\n! grep -q grok package.json' },
  });
  chmodSync(join(coppice.workspace, 'bin/npm'), 0o755);
  const add = (...names) =>
    coppice.start(['add', ...names], { env: { PATH: `${coppice.workspace}/bin:${process.env.PATH}` } }).exited;
  fakeAddOn(coppice.home, 'grok', { '../package.json': '{"older":true}' });
  coppice.write(join(coppice.home, 'add-ons/temporal.part-99999999/left-by-a-signal'), '');
  expect((await add('codex', 'codex')).code).toBe(0);
  expect(readFileSync(join(coppice.env.HOME, 'npm.log'), 'utf8').match(/--ignore-scripts/g)).toHaveLength(1);
  expect((await add('grok')).stderr).toContain('Nothing was changed');
  expect(readdirSync(join(coppice.home, 'add-ons'))).toEqual(['codex', 'grok']);
  expect(coppice.read(join(coppice.home, 'add-ons/grok/package.json'))).toBe('{"older":true}');
  expect((await add()).stdout.match(/^\S+(?= +installed)/gm)).toEqual(['codex']);
  expect((await add('codx')).stderr).toContain('There is no add-on "codx". Use one of: claude');
});
