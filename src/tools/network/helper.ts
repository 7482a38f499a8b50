import { type ChildProcess, spawn } from 'node:child_process';

/**
 * Node cannot join a namespace, but a socket stays in the one where it was made. So a helper makes sockets there, and
 * hands them over its channel. `entrance` is what goes before it. It is to end once that channel closes.
 */
export function startHelper(entrance: string[], script: string): ChildProcess {
  const [program = '', ...args] = [...entrance, process.execPath, '-e', script];
  const env = { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH };
  const helper = spawn(program, args, { cwd: '/', env, stdio: ['ignore', 'ignore', 'ignore', 'ipc'], detached: true });
  // Whoever waits for it hears `disconnect`.
  return helper.on('error', () => {});
}

export function stopHelper(helper: ChildProcess): void {
  if (helper.connected) helper.disconnect();
}

/** Lets Coppice end while the helper is there. */
export function unrefHelper(helper: ChildProcess): void {
  helper.unref();
  helper.channel?.unref();
}
