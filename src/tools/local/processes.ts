import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { awakeNow } from '../../time/awake.ts';
import { fromPs, hasProc, inspect, type ProcessInfo, readMark } from '../process-mark.ts';
import type { ProcessMark } from '../workspace.ts';

const GRACE_MS = 2000;
/** A process that is stuck in the kernel, or is another user's, cannot be killed, and must not hold up a stop. */
const GIVE_UP_MS = 4000;

export const tagVariable = (tag: string): string => `COPPICE_COMMAND_${tag}`;

function allProcesses(): ProcessInfo[] {
  if (!hasProc) return fromPs(['-axEww']);
  return readdirSync('/proc').flatMap((name) => (/^\d/.test(name) && inspect(Number(name))) || []);
}

function carries({ pid, name }: ProcessInfo, tag: string): boolean {
  try {
    return (hasProc ? readFileSync(`/proc/${pid}/environ`, 'latin1') : name).includes(`${tagVariable(tag)}=`);
  } catch {
    return false;
  }
}

/** A command's living processes: those in its session, those that inherited its tag, and their descendants. */
function findProcesses(mark: ProcessMark, watched: boolean, known: Map<number, number>): ProcessInfo[] {
  const origin = readMark(mark);
  if (!origin) return [];
  const { started, tag } = origin;
  const younger = allProcesses().filter((each) => each.started >= started && each.pid !== process.pid);
  // Once the shell is gone its id may be reused, so after a crash only a tagged member vouches for the session.
  const session = younger.filter((each) => each.leader === mark.pid);
  const shell = younger.find((each) => each.pid === mark.pid);
  const tagged = younger.filter((each) => tag !== undefined && carries(each, tag));
  const ownSession = shell ? shell.started === started : watched || session.some((each) => tagged.includes(each));
  const found = new Set([
    ...(ownSession ? session : []),
    ...tagged,
    ...younger.filter((each) => known.get(each.pid) === each.started),
  ]);
  for (const member of found) {
    for (const each of younger) if (each.parent === member.pid) found.add(each);
  }
  return [...found].filter((each) => !each.zombie);
}

export function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has just ended.
  }
}

/** Python runs its `finally` blocks only for SIGINT. In one of those, pre-commit puts back the user's unstaged changes. */
function gentlestSignal(pid: number): NodeJS.Signals {
  try {
    const caught = /^SigCgt:\s*\w*(\w)$/m.exec(readFileSync(`/proc/${pid}/status`, 'latin1'))?.[1] ?? '0';
    const catchesInterrupt = (Number.parseInt(caught, 16) & 0b10) !== 0;
    return catchesInterrupt && /\/python[^/]*$/i.test(readlinkSync(`/proc/${pid}/exe`)) ? 'SIGINT' : 'SIGTERM';
  } catch {
    return 'SIGTERM';
  }
}

/** Bubblewrap leaves with the command's shell, and that kills all inside it. So it stands still until they have ended. */
function holdSandbox(pid: number, left: ProcessInfo[]): void {
  const sandboxes = left.filter(({ name }) => name === 'bwrap');
  if (sandboxes.some((each) => each.pid === pid)) send(pid, sandboxes.length > 1 ? 'SIGSTOP' : 'SIGCONT');
}

/**
 * Ends all of a command's processes, by force after a grace period.
 * `watched` says that this process started the command, and has seen its shell until just now.
 */
export async function endProcesses(mark: ProcessMark, { watched }: { watched: boolean }): Promise<void> {
  const begun = awakeNow();
  const known = new Map([[mark.pid, readMark(mark)?.started ?? -1]]);
  const asked = new Set<number>();
  for (let pause = 1; ; pause = Math.min(pause * 2, 100)) {
    const waited = awakeNow() - begun;
    const left = findProcesses(mark, watched, known);
    if (left.length === 0 || waited > GIVE_UP_MS) return;
    holdSandbox(mark.pid, left);
    // What a process starts once it has been asked is part of its cleaning up.
    const cleaning = new Set(left.map(({ pid }) => pid).filter((pid) => asked.has(pid)));
    for (const { pid, parent, name, started } of left) {
      known.set(pid, started);
      if (waited > GRACE_MS) send(pid, 'SIGKILL');
      else if (!asked.has(pid) && name !== 'bwrap') {
        asked.add(pid);
        if (cleaning.has(parent)) cleaning.add(pid);
        else send(pid, gentlestSignal(pid));
      }
    }
    await sleep(pause);
  }
}
