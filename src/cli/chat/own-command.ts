// `!COMMAND`: the user's own, so it has their shell and environment, and passes no gate or sandbox.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { escapeControls } from '../output.ts';
import { asDisplayed, dim, hanging, paint, safeLines } from './theme.ts';
import type { Ui } from './ui.ts';

const KEPT_CHARACTERS = 30_000;
const PRINTED_CHARACTERS = 200_000;
const LAST_LINES = 50;
const GRACE_MS = 2000;

const shell = (): string => process.env.SHELL || 'sh';

const describeExit = (code: unknown, signal: unknown): string[] =>
  code === 0 ? [] : [signal ? `Ended by ${signal}` : `Exit ${code}`];

/** Prints whole lines as they come. Of a flood, it prints the start and then, when it is over, the end. */
class Output {
  #tail = '';
  #size = 0;
  #partial = '';

  constructor(private readonly print: (lines: string[]) => void) {}

  add(text: string): void {
    this.#size += text.length;
    this.#tail = (this.#tail + text).slice(-KEPT_CHARACTERS);
    if (this.#size > PRINTED_CHARACTERS) return;
    const unprinted = this.#partial + text;
    const whole = unprinted.lastIndexOf('\n') + 1;
    this.#partial = unprinted.slice(whole);
    this.print(
      escapeControls(asDisplayed(unprinted.slice(0, whole)))
        .split('\n')
        .slice(0, -1),
    );
  }

  /** Gives what is kept. Half a line could be half a secret, which would no longer be recognised. */
  end(): string {
    const kept = asDisplayed(this.#size > KEPT_CHARACTERS ? this.#tail.replace(/^.*/, '…') : this.#tail).trimEnd();
    if (this.#size > PRINTED_CHARACTERS)
      this.print([dim('… much more, which ends with:'), ...safeLines(kept).slice(-LAST_LINES)]);
    else if (this.#partial) this.print(safeLines(asDisplayed(this.#partial)));
    return kept;
  }
}

/** Prints its output as it comes, and gives the end of it. */
export async function runCaptured({ screen, conversation }: Ui, command: string, stop: AbortSignal): Promise<string> {
  const group = {};
  screen.print(hanging(paint('magenta', '!'), command, screen.width, 'bold'), group);
  const child = spawn(shell(), ['-c', command], {
    cwd: conversation.folder,
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  const kill = (signal: string): void => {
    try {
      if (child.pid) process.kill(-child.pid, signal);
    } catch {
      // It has ended.
    }
  };
  const end = (): void => {
    // As Ctrl-C would in a shell. Tools such as pre-commit put back the files that they have stashed only for this one.
    kill('SIGINT');
    setTimeout(() => {
      kill('SIGKILL');
      for (const stream of [child.stdout, child.stderr]) stream.destroy();
    }, GRACE_MS).unref();
  };
  stop.addEventListener('abort', end);

  const output = new Output((lines) => screen.print(lines, group));
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => output.add(text));
  const [code, signal] = await once(child, 'close').finally(() => stop.removeEventListener('abort', end));
  const [kept, exit] = [output.end(), describeExit(code, signal)];
  screen.print(exit.map(dim), group);
  return [`$ ${command}`, kept, ...exit].filter(Boolean).join('\n');
}

/** `!!COMMAND` gets the terminal, as an editor or a sign-in needs. */
export async function runInteractive({ screen, conversation }: Ui, command: string): Promise<void> {
  screen.print(hanging(paint('magenta', '!'), command, screen.width, 'bold'));
  const start = () => spawn(shell(), ['-c', command], { cwd: conversation.folder, stdio: 'inherit' });
  const [code, signal] = await screen.lend(() => once(start(), 'exit'));
  screen.print(['', dim(describeExit(code, signal)[0] ?? 'Exit 0')]);
}
