// The user's own git and gh, run as in their terminal: with their hooks, signing and credentials, and no sandbox.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { stripVTControlCharacters } from 'node:util';
import { UserError } from '../../protocol/errors.ts';
import { AwakeTimer } from '../../time/awake.ts';
import type { GitEnvironment } from '../../tools/checkout/git.ts';
import { findProgram } from '../../tools/local/programs.ts';

const DEADLINE_MINUTES = { git: 15, gh: 1 };
/** A hook or ssh may leave a daemon that holds the pipes open. */
const LAST_OUTPUT_MS = 1000;
const KEPT_CHARS = 8 << 20;
const CAUSE_CHARS = 4000;
const MISSING = {
  git: 'git is not installed.',
  gh: 'GitHub’s command `gh` is not installed. Get it from https://cli.github.com, and run `gh auth login`.',
};
const NO_PROMPTS = { GIT_TERMINAL_PROMPT: '0', GH_PROMPT_DISABLED: '1', GH_NO_UPDATE_NOTIFIER: '1', NO_COLOR: '1' };
/** They would turn git on another repository, or put colours into gh's JSON. */
const UNWANTED = /^(GIT_(DIR|COMMON_DIR|WORK_TREE|INDEX_FILE)|GH_FORCE_TTY|CLICOLOR_FORCE)$/;

interface Options {
  /** The first words of the error, such as "Nothing was pushed". What the program said follows them. */
  failure: string;
  input?: string;
  cwd?: string;
  variables?: Record<string, string>;
}

export class Programs {
  constructor(
    private readonly host: GitEnvironment,
    private readonly top: string,
    private readonly signal: AbortSignal,
  ) {}

  /** Returns its output. */
  async run(name: 'git' | 'gh', args: string[], { failure, input = '', cwd, variables }: Options): Promise<string> {
    const { env, redactor } = this.host;
    const program = findProgram(name, env, this.top);
    if (!program) throw new UserError(`${failure}: ${MISSING[name]}`);
    if (this.signal.aborted) throw new UserError(`${failure}: Coppice is shutting down.`);
    const inherited = Object.entries(redactor.withoutKeys(env)).filter(([variable]) => !UNWANTED.test(variable));
    // In a session of its own, it cannot wait for a password at the server's terminal, and its hooks end with it.
    const child = spawn(program, args, {
      cwd: cwd ?? this.top,
      env: { ...Object.fromEntries(inherited), ...NO_PROMPTS, ...variables },
      detached: true,
    });
    child.stdin.on('error', () => {}).end(input);
    const said = { stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr'] as const) {
      child[stream].setEncoding('utf8').on('data', (text: string) => {
        said[stream] += text;
        if (said[stream].length > 2 * KEPT_CHARS) said[stream] = said[stream].slice(-KEPT_CHARS);
      });
    }

    let interruption = '';
    function end(why: string): void {
      interruption = why;
      // A hook such as pre-commit puts back the user's unstaged changes for this signal, and not for SIGTERM.
      if (child.pid && child.exitCode === null && !child.signalCode) process.kill(-child.pid, 'SIGINT');
    }
    const minutes = DEADLINE_MINUTES[name];
    const deadline = new AwakeTimer(minutes * 60_000, () => end(`${name} was ended after ${minutes} min.`));
    const onShutdown = (): void => end('Coppice was shut down.');
    this.signal.addEventListener('abort', onShutdown);
    child.once('exit', () => {
      setTimeout(() => [child.stdout, child.stderr].map((stream) => stream.destroy()), LAST_OUTPUT_MS).unref();
    });
    const [exit] = await once(child, 'close').finally(() => {
      deadline.cancel();
      this.signal.removeEventListener('abort', onShutdown);
    });
    if (exit === 0) return said.stdout;
    const cause = redactor.mask(stripVTControlCharacters(said.stdout + said.stderr + interruption)).trim();
    throw new UserError(`${failure}:\n${cause.slice(-CAUSE_CHARS) || `${name} exited with ${exit}.`}`, 'conflict');
  }
}
