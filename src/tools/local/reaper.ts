// A program, built as dist/reaper.cjs. The guard starts it, to end the processes of a Coppice that has been killed.
import { endProcesses } from './processes.ts';

for (const [name, stamp = ''] of Object.entries(process.env)) {
  const pid = /^GUARDED_(\d+)$/.exec(name)?.[1];
  if (pid) void endProcesses({ pid: Number(pid), stamp }, { watched: false });
}
