// SIGSTOP cannot be caught, so it can stop a process in the middle of a transaction, with the write lock held.
import { readFileSync, realpathSync, statSync } from 'node:fs';

function isStopped(pid: number): boolean {
  return /\) T [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, 'latin1'));
}

/** Whether it has the file open. An inode's number alone may be that of a file on another disk. */
function hasMapped(pid: number, path: string): boolean {
  return readFileSync(`/proc/${pid}/maps`, 'utf8').includes(realpathSync(path));
}

/** The stopped process that holds a write lock on the database, if there is one. Only Linux tells. */
export function findStoppedWriter(path: string): number | undefined {
  try {
    // In WAL mode, the locks are on the index beside the database.
    const index = `${path}-shm`;
    const lock = new RegExp(` WRITE (\\d+) \\w+:\\w+:${statSync(index, { bigint: true }).ino} `, 'g');
    const writers = [...readFileSync('/proc/locks', 'latin1').matchAll(lock)].map(([, pid]) => Number(pid));
    return writers.find((pid) => isStopped(pid) && hasMapped(pid, index));
  } catch {
    return undefined;
  }
}

export function signalWriter(pid: number, signal: 'SIGCONT' | 'SIGSTOP'): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended, and its lock has gone with it.
  }
}
