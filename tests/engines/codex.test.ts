import { expect, test } from 'vitest';
import { CodexMapper } from '../../src/engines/codex/mapper.ts';
import { setUp } from '../support/coppice.ts';
import { fakeAddOn } from './support.ts';

test.each([
  [{ type: 'commandExecution', command: "/bin/zsh -lc 'npm test'" }, 'bash', { command: 'npm test' }],
  [{ type: 'commandExecution', command: '/usr/bin/bash -lc make' }, 'bash', { command: 'make' }],
  [{ type: 'commandExecution', command: '/bin/sh -c make;rm' }, 'bash', { command: '/bin/sh -c make;rm' }],
  [{ type: 'imageView', path: '/a.png' }, 'read', { path: '/a.png' }],
])('%j is on record as the agent asked for it', (item, tool, input) => {
  const events = [];
  new CodexMapper((event) => events.push(event)).take('item/started', { item });
  expect(events).toMatchObject([{ type: 'call', tool, input }]);
});

test("an address's password never reaches Codex's command line", async () => {
  const env = { OPENAI_API_KEY: 'dummy-key-for-tests', OPENAI_BASE_URL: 'http://me:open-sesame@127.0.0.1:0/v1' };
  const coppice = await setUp({ env });
  fakeAddOn(coppice.home, 'codex', { '@openai/codex/bin/codex.js': 'console.error(process.argv.join(" "))' });
  const { code, stdout, stderr } = await coppice.cli('run', '--engine', 'codex', 'Go.');
  expect(code).not.toBe(0);
  expect(stderr).toContain('holds a password');
  expect(stdout + stderr).not.toContain('open-sesame');
});
