import { execFile } from 'node:child_process';
import { utimesSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import { findProgram } from '../../tools/local/programs.ts';

const MOST_AT_ONCE = 8;
/** Keeps a command line well under the system's limit. */
const MOST_FOLDERS = 2500;
const DEADLINE_MS = 120_000;
const GONE = /: (No such file or directory|Not a directory)$/;

/** Where `find` cannot tell, every folder may have changed. */
function findAmong(program: string, root: string, folders: string[], tests: string[]): Promise<string[]> {
  const args = [...folders.map((name) => `./${name}`), ...tests, '-print0'];
  const options = { cwd: root, env: { LC_ALL: 'C' }, maxBuffer: 256 << 20, timeout: DEADLINE_MS };
  return new Promise((resolve) => {
    execFile(program, args, options, (error, output, complaint) => {
      const lines = complaint.trimEnd().split('\n');
      if (error && !(error.code === 1 && lines.every((line) => GONE.test(line)))) return resolve(folders);
      const changed = output.split('\0').slice(0, -1);
      resolve(changed.flatMap((name) => [join(name), dirname(join(name))]));
    });
  });
}

/**
 * Those of the folders that have changed since a time, or, with a `depth` of 1, that have an entry that has. `find` asks
 * for the times at a fraction of Node's cost, off this thread and on several cores.
 */
export async function changedFolders(
  { root, env, scratch }: { root: string; env: NodeJS.ProcessEnv; scratch: string },
  folders: string[],
  since: number,
  depth: 0 | 1,
): Promise<string[]> {
  const program = findProgram('find', env, root);
  if (!program) return folders;
  const reference = join(scratch, 'since');
  writeFileSync(reference, '');
  utimesSync(reference, since / 1000, since / 1000);
  const tests = ['-maxdepth', String(depth), '-cnewer', reference];
  const lanes = depth === 0 ? 1 : Math.min(availableParallelism(), MOST_AT_ONCE);
  const size = Math.min(MOST_FOLDERS, Math.ceil(folders.length / lanes));
  const changed = new Set<string>();
  let next = 0;
  async function lane(program: string): Promise<void> {
    while (next < folders.length) {
      next += size;
      for (const name of await findAmong(program, root, folders.slice(next - size, next), tests)) changed.add(name);
    }
  }
  await Promise.all(Array.from({ length: lanes }, () => lane(program)));
  return folders.filter((name) => changed.has(name));
}
