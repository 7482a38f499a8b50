import { CommanderError } from 'commander';
import { errorMessage, UserError } from '../protocol/errors.ts';
import { clip } from '../protocol/format.ts';
import { EXIT, flushed, say } from './output.ts';
import { programFor } from './usage/program.ts';

const CRASH_CHARS = 500;

let outputLost = false;

// A reader that has gone, such as `head`, is no reason to give up the work.
process.stderr.on('error', () => {});
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code === 'EPIPE' || outputLost) return;
  outputLost = true;
  say(`The output could not be written: ${error.message}`);
});

// Node would print the line that threw, which in a bundle fills the screen.
process.on('uncaughtException', (error) => {
  // After the listeners that restore the terminal.
  process.once('exit', () => {
    say(`Coppice has crashed: ${clip(errorMessage(error), CRASH_CHARS)}`);
    if (process.env.COPPICE_DEBUG) console.error(error);
    else say('COPPICE_DEBUG=1 adds a stack, for a bug report.');
  });
  process.exit(EXIT.failed);
});

/** Reports the error, and gives the exit code. */
function fail(error: unknown): number {
  // Commander has printed its own message.
  if (error instanceof CommanderError) return error.exitCode ? EXIT.usage : EXIT.ok;
  say(errorMessage(error));
  if (process.env.COPPICE_DEBUG) console.error(error);
  return error instanceof UserError ? EXIT.usage : EXIT.failed;
}

async function main(words: string[]): Promise<void> {
  try {
    await (await programFor(words)).parseAsync();
  } catch (error) {
    process.exitCode = fail(error);
  }
  await Promise.all([flushed(process.stdout), flushed(process.stderr)]);
  process.exit(process.exitCode || (outputLost ? EXIT.failed : EXIT.ok));
}

void main(process.argv.slice(2));
