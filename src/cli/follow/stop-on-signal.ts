import type { App } from '../../app/types.ts';
import { isAlive } from '../../tools/process-mark.ts';

const CODES = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 };
/** Bounds the wait for whatever holds up the exit, such as a reader that takes nothing. */
const DEADLINE_MS = 20_000;
/** npm passes on a Ctrl-C that the terminal has sent to this process already. */
const ECHO_MS = process.env.npm_command ? 300 : 0;

/** The first signal stops the chat, as soon as `guard` has named it. A second ends the process and its commands. */
export function stopOnSignal(app: App): { guard(chatId: string): void; code(): number | undefined } {
  let chatId: string | undefined;
  let first: { code: number; at: number } | undefined;

  const stop = (): void => {
    // If the stop cannot be stored, `settled` rejects with the same cause.
    if (first && chatId && app.holds(chatId)) app.command(chatId, { type: 'stop', agent: chatId }).catch(() => {});
  };
  const force = (code: number): void => {
    try {
      const running = chatId ? app.store.processes.running(chatId) : [];
      for (const { mark } of running) if (isAlive(mark)) process.kill(-mark.pid, 'SIGKILL');
    } finally {
      // Whatever is missed here is on record, and is ended when the chat is next opened.
      process.exit(code);
    }
  };
  for (const [signal, code] of Object.entries(CODES)) {
    process.on(signal, () => {
      if (first) {
        if (Date.now() - first.at >= ECHO_MS) force(code);
        return;
      }
      first = { code, at: Date.now() };
      stop();
      setTimeout(force, DEADLINE_MS, code);
    });
  }
  return {
    guard(id) {
      chatId = id;
      stop();
    },
    code: () => first?.code,
  };
}
