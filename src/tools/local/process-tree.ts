// Linux only. It reads a few files for each process of one command, however many the machine has.
import { readdirSync, readFileSync } from 'node:fs';

/** Empty once the process has ended. */
export function readProc(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'latin1');
  } catch {
    return '';
  }
}

export function listProc(pid: number, folder: string): string[] {
  try {
    return readdirSync(`/proc/${pid}/${folder}`);
  } catch {
    return [];
  }
}

/** A process and its descendants, parents first. In a sandbox that is all of them, since orphans stay beneath it. */
export function processTree(root: number): number[] {
  const tree = new Set([root]);
  for (const pid of tree) {
    for (const thread of listProc(pid, 'task')) {
      for (const child of readProc(pid, `task/${thread}/children`).match(/\d+/g) ?? []) tree.add(Number(child));
    }
  }
  return [...tree];
}
