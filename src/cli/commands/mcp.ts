import { once } from 'node:events';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { version } from '../../../package.json';
import { createApp } from '../../app/app.ts';
import { Relay } from '../../modes/relay.ts';
import { McpService, RELAY_ENGINE } from '../../server/mcp.ts';
import { keepHeapSmall } from '../heap.ts';
import { EXIT } from '../output.ts';
import { type RunOptions, settingsOf, settleTrust } from './run.ts';

/** Serves until the client closes its end or sends a signal. */
export async function mcp(folder: string, options: RunOptions): Promise<number> {
  const settings = settingsOf(options);
  const relay = new Relay();
  const attended = Boolean(options.waitForApprovals);
  const app = createApp({ env: process.env, kind: 'run', attended, engines: { [RELAY_ENGINE]: relay } });
  try {
    keepHeapSmall(app.store);
    settleTrust(app, folder, options);
    await app.models.preferred(app.settings(folder, settings)); // A client shows a failed start, but not a later error.
    const service = new McpService(app, relay, { folder, settings, version });
    const connection = serveStdio(() => service.createServer());
    await Promise.race([
      once(process.stdin, 'end'),
      ...['SIGINT', 'SIGTERM', 'SIGHUP'].map((name) => once(process, name)),
    ]);
    await service.stop();
    await connection.close();
    return EXIT.ok;
  } finally {
    await app.close();
  }
}
