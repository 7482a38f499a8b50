import { UserError } from '../protocol/errors.ts';
import { clip } from '../protocol/format.ts';
import { awakeTimeout } from '../time/awake.ts';
import { isSendable } from './keys.ts';

/** Well within the life of the tokens that clouds issue. */
const KEPT_MS = 5 * 60_000;
const TIMEOUT_SECONDS = 60;

interface Run {
  key: Promise<string>;
  until: number;
  /** Set once it has printed. */
  value?: string;
}

/** A command of the user's that prints a short-lived key. All requests share one run of it. */
export class KeyCommand {
  /** Every key so far, since an earlier one may still be valid. */
  readonly printed = new Set<string>();
  #latest?: Run;

  constructor(
    private readonly setting: string,
    private readonly command: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  key(): Promise<string> {
    if (this.#latest && Date.now() < this.#latest.until) return this.#latest.key;
    const latest: Run = { key: this.#run(), until: Date.now() + KEPT_MS };
    this.#latest = latest;
    latest.key.then(
      (value) => {
        latest.value = value;
      },
      () => {
        latest.until = 0;
      },
    );
    return latest.key;
  }

  /** The provider has refused this key. Of many requests that find so, only the first has the command run again. */
  expire(key: string | undefined): void {
    if (key && this.#latest?.value === key) this.#latest = undefined;
  }

  #run(): Promise<string> {
    const { exec } = process.getBuiltinModule('node:child_process');
    // Not in the workspace, where an agent's files could decide what runs.
    const options = {
      env: this.env,
      cwd: '/',
      signal: awakeTimeout(TIMEOUT_SECONDS * 1000),
      killSignal: 'SIGKILL',
    } as const;
    return new Promise((resolve, reject) => {
      const fail = (why: string) => reject(new UserError(`The command in ${this.setting} ${why}`));
      const kill = () => child.kill('SIGKILL');
      const child = exec(this.command, options, (error, stdout, stderr) => {
        process.off('exit', kill);
        const key = stdout.trim();
        if (error?.name === 'AbortError') return fail(`did not finish in ${TIMEOUT_SECONDS} s.`);
        if (error) return fail(`failed: ${clip(stderr.trim().replace(/\s+/g, ' '), 300) || `exit code ${error.code}`}`);
        if (!isSendable(key)) return fail('must print the key and nothing else.');
        this.printed.add(key);
        resolve(key);
      });
      child.stdin?.end();
      process.once('exit', kill);
    });
  }
}
