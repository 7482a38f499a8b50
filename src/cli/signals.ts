import { AwakeTimer } from '../time/awake.ts';
import { say } from './output.ts';

const CODES = { SIGHUP: 129, SIGINT: 130, SIGQUIT: 131, SIGTERM: 143 };
/** Bounds the wait for whatever holds up the exit, such as a reader that takes nothing. */
const DEADLINE_MS = 20_000;
/** npm passes on a Ctrl-C that the terminal has sent to this process already. */
const ECHO_MS = process.env.npm_command ? 300 : 0;

type SignalHandler = (exitCode: number, signal: string) => void;

/**
 * The first signal asks for a clean end. A second one, or the deadline, forces it. A hang-up never does: a window that
 * closes sends one through its shell and another by itself.
 */
export function onSignal(
  end: SignalHandler,
  force: (exitCode: number) => void = process.exit,
  ignores?: (signal: string) => boolean,
): void {
  let firstAt: number | undefined;
  for (const [signal, code] of Object.entries(CODES)) {
    process.on(signal, () => {
      if (ignores?.(signal)) return;
      if (firstAt === undefined) {
        firstAt = Date.now();
        new AwakeTimer(DEADLINE_MS, () => force(code));
        end(code, signal);
      } else if (signal !== 'SIGHUP' && Date.now() - firstAt >= ECHO_MS) force(code);
    });
  }
}

/** For a command that is about to write the user's files. */
export function finishDespiteSignal(): void {
  onSignal(() => say('Finishing first, so that no file is left out. A second signal ends it at once.'));
}

/** Resolves to the name of the first signal. */
export const signalled = (): Promise<string> => new Promise((resolve) => onSignal((_, signal) => resolve(signal)));

/** In raw mode the terminal sends Ctrl-C as a key. */
export function interrupt(): void {
  process.kill(process.pid, 'SIGINT');
}
