import { spawn } from 'node:child_process';
import type { Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import type { ProcessMark } from '../workspace.ts';

/** Keeps a variable for each process. Its input closes however Coppice ends, and the reaper then gets those left. */
const SCRIPT = `left=0
while read -r pid stamp; do
  if [ "$stamp" ]; then export "GUARDED_$pid=$stamp"; left=$((left + 1)); else unset "GUARDED_$pid"; left=$((left - 1)); fi
done
[ "$left" = 0 ] || exec "$@"`;

let shell: Writable | undefined;

function startShell(): Writable | undefined {
  const reaper = fileURLToPath(new URL('../reaper.cjs', import.meta.url));
  const forget = () => {
    shell = undefined;
  };
  const child = spawn('/bin/sh', ['-c', SCRIPT, 'coppice-guard', process.execPath, reaper], {
    cwd: '/',
    env: { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH },
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  // Without a guard, what a crash leaves is still ended when its chat is next opened.
  child.on('error', forget).on('exit', forget).unref();
  return child.stdin?.on('error', () => {});
}

/** Has a process, with all that it starts, ended if Coppice dies. Call the result once they are gone. */
export function guard({ pid, stamp }: ProcessMark): () => void {
  shell ??= startShell();
  const told = shell;
  told?.write(`${pid} ${stamp}\n`);
  return () => {
    told?.write(`${pid}\n`);
  };
}
