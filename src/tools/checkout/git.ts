import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { isAbsolute } from 'node:path';
import { text } from 'node:stream/consumers';
import { UserError } from '../../protocol/errors.ts';
import { concatPaced } from '../../time/pace.ts';
import { killAfter } from '../local/deadline.ts';
import { resolveLinks } from '../local/paths.ts';
import { findProgram } from '../local/programs.ts';
import { tempFolder } from '../local/temp.ts';
import type { Redactor } from '../secrets/redactor.ts';

export interface GitEnvironment {
  home: string;
  env: NodeJS.ProcessEnv;
  redactor: Redactor;
}

const DEADLINE_MS = 600_000;

/** Git runs outside the sandbox here, so it starts no hook or helper, and does nothing clever with an index. */
const SETTINGS = `core.hooksPath=/dev/null core.fsmonitor=false core.alternateRefsCommand=true core.splitIndex=false
  core.untrackedCache=false core.ignoreStat=false core.sparseCheckout=false index.sparse=false core.safecrlf=false
  core.quotePath=false submodule.recurse=false gc.auto=0 maintenance.auto=false protocol.version=2 checkout.workers=0`
  .split(/\s+/)
  .flatMap((setting) => ['-c', setting]);

/** Git spreads its work over all cores. That takes more CPU, and gains nothing once there is a git for each core. */
const ON_ONE_CORE = ['-c', 'core.preloadIndex=false', '-c', 'checkout.workers=1', '-c', 'index.threads=1'];
const CORES = availableParallelism();
let running = 0;

const FIXED = {
  LC_ALL: 'C',
  GIT_ALLOW_PROTOCOL: 'file',
  GIT_NO_LAZY_FETCH: '1',
  GIT_OPTIONAL_LOCKS: '0',
  GIT_AUTHOR_NAME: 'Coppice',
  GIT_AUTHOR_EMAIL: 'coppice@localhost',
  GIT_COMMITTER_NAME: 'Coppice',
  GIT_COMMITTER_EMAIL: 'coppice@localhost',
};

/** Git heads a hunk with the first 80 bytes of an earlier line. A secret that is cut there could no longer be masked. */
export const withoutHeadings = (patch: string): string => patch.replace(/(\n@@ [-+\d, ]+ @@) [^\n]*/g, '$1');

/** As git reads a string in its config and in a stream of commands. */
export const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;

export class Git {
  constructor(
    readonly host: GitEnvironment,
    readonly cwd: string,
    private readonly variables: Record<string, string> = {},
    private readonly maxBytes = Infinity,
    private readonly signal?: AbortSignal,
  ) {}

  with(variables: Record<string, string>): Git {
    return new Git(this.host, this.cwd, { ...this.variables, ...variables }, this.maxBytes, this.signal);
  }

  in(cwd: string): Git {
    return new Git(this.host, cwd, this.variables, this.maxBytes, this.signal);
  }

  /** Keeps only about this much of the output. */
  upTo(maxBytes: number): Git {
    return new Git(this.host, this.cwd, this.variables, maxBytes, this.signal);
  }

  until(signal: AbortSignal | undefined): Git {
    return new Git(this.host, this.cwd, this.variables, this.maxBytes, signal);
  }

  /** Leaves the exit code to the caller. */
  async attempt(
    args: string[],
    input: string | Buffer = '',
  ): Promise<{ exit: number | null; output: Buffer; complaint: string }> {
    const { env, redactor } = this.host;
    const program = findProgram('git', env, this.cwd);
    if (!program) throw new UserError('This needs git, which is not installed.');
    const inherited = Object.entries(redactor.withoutKeys(env)).filter(
      ([name]) => !/^GIT_(?!CONFIG_|EXEC_)/.test(name),
    );
    // A relative entry would find a filter, such as git-lfs, among an agent's files.
    const PATH = env.PATH?.split(':').filter(isAbsolute).join(':');
    const child = spawn(program, [...SETTINGS, ...(running + 1 >= CORES ? ON_ONE_CORE : []), ...args], {
      cwd: this.cwd,
      signal: this.signal,
      env: { ...Object.fromEntries(inherited), PATH, ...FIXED, ...this.variables },
    });
    killAfter(child, DEADLINE_MS);
    child.stdin.on('error', () => {}).end(input);
    const chunks: Buffer[] = [];
    let size = 0;
    child.stdout.on('data', (chunk: Buffer) => {
      if (size < this.maxBytes) chunks.push(chunk);
      size += chunk.length;
    });
    running++;
    const closed = once(child, 'close').finally(() => running--);
    const [[exit], complaint] = await Promise.all([closed, text(child.stderr)]);
    return { exit, output: await concatPaced(chunks), complaint };
  }

  async run(args: string[], input?: string | Buffer): Promise<string> {
    const { exit, output, complaint } = await this.attempt(args, input);
    // Git only warns of a folder that it cannot list, and carries on as though it were empty.
    if (exit !== 0 || complaint.includes('could not open directory')) {
      const cause = complaint.trim().split('\n')[0] || `exit ${exit}`;
      const guess = /unable to write/i.test(cause) ? ' (the disk may be full)' : '';
      throw new UserError(`git ${args.find((arg) => !/^-|=/.test(arg))} failed in ${this.cwd}: ${cause}${guess}`);
    }
    return output.toString().replace(/\n$/, '');
  }

  /** For a command that prints names with `-z`. */
  async list(args: string[]): Promise<string[]> {
    return (await this.run(args)).split('\0').slice(0, -1);
  }

  /** For a command that reads names with `-z --stdin`. */
  async feed(args: string[], names: string[]): Promise<void> {
    if (names.length > 0) await this.run([...args, '-z', '--stdin'], `${names.join('\0')}\0`);
  }
}

/**
 * The user's repository, with `folder` as its work tree, if the work needs one. A checkout's own `.git`, with its config
 * and hooks, is never consulted.
 */
export const gitOn = (host: GitEnvironment, repository: string, folder = repository): Git =>
  new Git(host, folder, { GIT_DIR: repository, GIT_COMMON_DIR: repository, GIT_WORK_TREE: folder });

/** A folder that no agent can reach, for as long as the work takes. */
export async function withTempFolder<T>({ home }: GitEnvironment, work: (folder: string) => Promise<T>): Promise<T> {
  const folder = resolveLinks(tempFolder(home));
  try {
    return await work(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
