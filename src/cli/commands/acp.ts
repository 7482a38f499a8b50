import { Readable, Writable } from 'node:stream';
import { ndJsonStream } from '@agentclientprotocol/sdk';
import { errorMessage } from '../../protocol/errors.ts';
import { AcpServer } from '../acp/server.ts';
import { type ChatFlags, chatSettings, checkRounds } from '../chat-flags.ts';
import { inTerminal } from '../follow/follow.ts';
import { EXIT, say } from '../output.ts';
import { signalled } from '../signals.ts';
import { sweepIfDue } from '../sweep-if-due.ts';
import { withApp } from '../with-app.ts';

/** Serves until the editor closes its end or sends a signal. */
export async function acp(folder: string, flags: ChatFlags): Promise<number> {
  const settings = await chatSettings(folder, flags);
  checkRounds(flags, settings);
  if (inTerminal())
    say('This speaks the Agent Client Protocol on stdio, and is for an editor to start. See docs/embedding.md.');
  // One lost promise must not end a day's work.
  process.on('unhandledRejection', (error) => say(`Unexpected error: ${errorMessage(error)}`));
  return withApp({ attended: true, showsProcesses: true }, async (app) => {
    const server = new AcpServer(app, settings, flags);
    const input = Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>;
    const connection = server.connect(ndJsonStream(Writable.toWeb(process.stdout), input));
    const signal = await Promise.race([connection.closed, signalled()]);
    await server.close();
    if (!signal) await sweepIfDue(app);
    return EXIT.ok;
  });
}
