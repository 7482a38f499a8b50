import { CommanderError } from 'commander';
import { messageOf, UserError } from '../protocol/errors.ts';
import { EXIT, flushed, say } from './output.ts';
import { createProgram } from './program.ts';

let outputLost = false;

// A reader that has gone, such as `head`, is no reason to give up the work.
process.stderr.on('error', () => {});
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code === 'EPIPE' || outputLost) return;
  outputLost = true;
  say(`The output could not be written: ${error.message}`);
});

async function exit(code: number): Promise<void> {
  await Promise.all([flushed(process.stdout), flushed(process.stderr)]);
  process.exit(code || (outputLost ? EXIT.failed : EXIT.ok));
}

function fail(error: unknown): Promise<void> {
  // Commander has printed its own message.
  if (error instanceof CommanderError) return exit(error.exitCode ? EXIT.usage : EXIT.ok);
  say(messageOf(error));
  if (process.env.COPPICE_DEBUG) console.error(error);
  return exit(error instanceof UserError ? EXIT.usage : EXIT.failed);
}

createProgram(exit).parseAsync().catch(fail);
