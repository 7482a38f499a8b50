// Runs the CLI in tmux, on a socket of its own, and reads the screen as a user would.
import { execFile, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, vi } from 'vitest';
import { BIN } from './coppice.ts';

let opened = 0;

export async function openTerminal(coppice, args, { rows = 20, command = [process.execPath, BIN] } = {}) {
  const options = { cwd: coppice.workspace, env: { ...coppice.env, LANG: 'C.UTF-8' } };
  const socket = join(coppice.root, `tmux${opened++}`);
  const tmux = async (...words) =>
    (await promisify(execFile)('tmux', ['-S', socket, '-f', '/dev/null', ...words], options)).stdout;
  // With job control. A job that Ctrl-Z has stopped, which gives 148, is brought back at once.
  const job = 'set -m; "$@"; code=$?; [ $code != 148 ] || { echo back; fg >/dev/null; code=$?; }';
  const shell = ['sh', '-c', `trap : INT; seq "\${LINES_ABOVE:-0}"; ${job}; echo "exit $code"; exec cat`, 'sh'];
  const size = ['-x', coppice.env.COLUMNS ?? '100', '-y', String(rows)];
  await tmux('new-session', '-d', ...size, ...shell, ...command, ...args);
  // A program that is still saving its work would get in the way of the folder's removal.
  onTestFinished(async () => {
    const shellPid = (await tmux('display-message', '-p', '#{pane_pid}')).trim();
    await tmux('kill-session');
    const states = () => spawnSync('ps', ['-o', 'stat=', '--sid', shellPid], { encoding: 'utf8' }).stdout;
    await vi.waitFor(() => expect(states()).not.toMatch(/^[^Z\s]/m), 30_000);
  });
  /** With what has scrolled away. */
  const screen = async (...flags) => (await tmux('capture-pane', '-p', '-S', '-', ...flags)).trimEnd();
  return {
    tmux,
    screen,
    type: (...keys) => tmux('send-keys', ...keys),
    /** Types a line, and Enter. */
    enter: (text) => tmux('send-keys', '-l', '--', `${text}\r`),
    resize: (width) => tmux('resize-window', '-x', String(width)),
    /** One of tmux's formats, such as `pane_title`. */
    state: async (name) => (await tmux('display-message', '-p', `#{${name}}`)).trim(),
    shows: (pattern) =>
      vi.waitFor(async () => {
        const text = await screen();
        expect(text).toMatch(pattern);
        return text;
      }, 30_000),
  };
}
