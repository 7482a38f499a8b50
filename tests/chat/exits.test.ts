import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { hold, setUp } from '../support/coppice.ts';
import { openTerminal } from '../support/terminal.ts';

/** On SIGUSR2 it throws from a line as long as a bundle's. */
const FAULT = `process.on('SIGUSR2', () => { ${'void 0;'.repeat(2000)} throw new Error('A fault.'); });`;

async function withFault() {
  const held = hold();
  const coppice = await setUp({ files: { 'fault.cjs': FAULT }, script: held.reply });
  coppice.env.NODE_OPTIONS = `--require ${join(coppice.workspace, 'fault.cjs')}`;
  return { coppice, held };
}

test.each([
  ['chat', 'SIGHUP', /exit 129$/],
  ['chat', 'SIGINT', /exit 130$/],
  ['chat', 'SIGQUIT', /exit 131$/],
  ['chat', 'SIGTERM', /exit 143$/],
  ['chat', 'SIGUSR2', /› hello\n+Coppice has crashed: A fault\.\n.*\nexit 1$/],
  ['run', 'SIGHUP', /exit 129$/],
  ['run', 'SIGUSR2', /^Coppice has crashed: A fault\.\n.*\nexit 1$/],
])('%s gives the terminal back after %s', async (command, signal, lastWords) => {
  const { coppice } = await withFault();
  const terminal = await openTerminal(coppice, [command, '--model', coppice.model, 'hello']);
  await terminal.shows(command === 'chat' ? /Held/ : /running/);
  process.kill(Number(execFileSync('ps', ['-o', 'pid=', '--ppid', await terminal.state('pane_pid')])), signal);
  expect(await terminal.shows(lastWords)).not.toMatch(/void 0|Write to steer/);
  expect([await terminal.state('cursor_flag'), await terminal.state('wrap_flag')]).toEqual(['1', '1']);
  expect(await terminal.state('pane_title')).not.toContain('Coppice');
  const modes = execFileSync('stty', ['-a', '-F', await terminal.state('pane_tty')], { encoding: 'utf8' });
  expect(modes).toMatch(/ icanon .* echo /);
  await terminal.tmux('set-buffer', 'pasted', ';', 'paste-buffer', '-p');
  await terminal.shows(/\npasted$/);
});

test('a crash prints its stack on request, and never the line that threw', async () => {
  const { coppice, held } = await withFault();
  const run = coppice.start(['run', 'hello'], { env: { COPPICE_DEBUG: '1' } });
  await held.reached;
  run.signal('SIGUSR2');
  const { code, stderr } = await run.exited;
  expect([code, stderr]).toEqual([1, expect.stringMatching(/crashed: A fault\.\nError: A fault\.\n +at .*fault\.cjs/)]);
  expect(stderr).not.toContain('void 0');
});
