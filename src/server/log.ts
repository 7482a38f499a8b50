import { appendFileSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { errorMessage, UserError } from '../protocol/errors.ts';
import { endsRun } from '../protocol/record.ts';
import type { Store } from '../store/store.ts';
import { instantMasker } from '../tools/secrets/outgoing.ts';
import { Redactor } from '../tools/secrets/redactor.ts';

/** A file past this size replaces the one older file that is kept. */
const FILE_BYTES = 2 * 1024 * 1024;
const MESSAGE_CHARS = 8000;
const MOST_CAUSES = 5;

/** An error with its stack and its causes. An expected error has only its message. */
function describe(error: unknown, causesLeft = MOST_CAUSES): string {
  if (!(error instanceof Error) || error instanceof UserError) return errorMessage(error);
  const own = error.stack ?? error.message;
  return error.cause && causesLeft ? `${own}\nCaused by: ${describe(error.cause, causesLeft - 1)}` : own;
}

/** Only the log's own lines begin in the first column, and none holds what a terminal would obey. */
const indent = (message: string): string => message.replace(/[^\P{Cc}\n]/gu, ' ').replace(/\n */g, '\n    ');

/**
 * The home's `server.log`, which explains a failure afterwards. Servers that share a home share the file, so each line
 * has its process id. Writes are synchronous: the last line before a crash is the one that matters most.
 */
export class ServerLog {
  readonly #path: string;
  /** What must not be written. It is replaced once the app, which knows the keys, is open. */
  secrets = (): string[] => Redactor.create(process.env).values();

  constructor(
    home: string,
    private readonly show: (line: string) => void = (line) => console.error(line),
  ) {
    this.#path = join(home, 'server.log');
  }

  info(message: string): void {
    this.#write('info', message);
  }

  warn(message: string): void {
    this.#write('warn', message);
  }

  /** Logs the error with its stack, and shows its message. `about` says what failed. */
  error = (error: unknown, about: string): void => {
    this.#write('error', `${about}: ${describe(error)}`);
    this.show(this.#clean(`${about}: ${errorMessage(error)}`));
  };

  /** Logs the error that ends the process. Whatever ends it prints the message. */
  fatal(error: unknown): void {
    this.#write('fatal', describe(error));
  }

  #clean(message: string): string {
    const mask = instantMasker(this.secrets());
    return indent(mask(message).slice(0, MESSAGE_CHARS));
  }

  #write(level: string, message: string): void {
    const line = `${new Date().toISOString()} [${process.pid}] ${level} ${this.#clean(message)}\n`;
    try {
      const size = statSync(this.#path, { throwIfNoEntry: false })?.size ?? 0;
      if (size > FILE_BYTES) renameSync(this.#path, `${this.#path}.1`);
      appendFileSync(this.#path, line, { mode: 0o600 });
    } catch {
      // The failure that is being logged may be a full disk, and must not become a second one.
    }
  }
}

/** Logs each run of this process that fails, and each commit that does. */
export function logFailures(store: Store, log: ServerLog): void {
  store.on('failure', (error) => log.error(error, 'A commit failed'));
  store.on('commit', ({ entries }) => {
    for (const entry of entries.filter(endsRun)) {
      if (entry.state !== 'failed') continue;
      const chatId = store.agents.get(entry.agentId)?.chatId;
      log.warn(`Agent ${entry.agentId} of chat ${chatId} failed (${entry.reason}): ${entry.detail ?? ''}`);
    }
  });
}
