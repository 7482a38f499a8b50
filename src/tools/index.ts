import { edit } from './files/edit.ts';
import { read } from './files/read.ts';
import { glob, grep } from './files/search.ts';
import { write } from './files/write.ts';
import { bash } from './shell/bash.ts';
import type { Tool } from './types.ts';
import type { ProcessMark, SandboxStatus } from './workspace.ts';

export { localWorkspace } from './local/workspace.ts';

export const workTools: Tool[] = [read, write, edit, grep, glob, bash];

export const sandboxStatus = async (env = process.env): Promise<SandboxStatus> =>
  (await import('./sandbox/probe.ts')).sandboxStatus(env);

/** Ends what a crashed Coppice left of a command. */
export async function reap(mark: ProcessMark): Promise<void> {
  const { endProcesses } = await import('./local/processes.ts');
  await endProcesses(mark, { watched: false });
}
