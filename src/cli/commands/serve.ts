import { realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { version } from '../../../package.json';
import { giveTrust } from '../../app/trust.ts';
import type { App } from '../../app/types.ts';
import { DEFAULT_PORTS } from '../../protocol/api/views.ts';
import { ServerLog } from '../../server/log.ts';
import { startServer } from '../../server/server.ts';
import { coppiceHome } from '../../settings/index.ts';
import { openBrowser } from '../browser.ts';
import { EXIT } from '../output.ts';
import { signalled } from '../signals.ts';
import { withApp } from '../with-app.ts';

interface ServeOptions {
  port?: number;
  host?: string;
  open?: boolean;
  publicUrl?: string;
  trust?: boolean;
}

async function serveUntilSignal(app: App, folder: string, options: ServeOptions, log: ServerLog): Promise<number> {
  const { port, host = '127.0.0.1', open, publicUrl, trust } = options;
  if (trust) await giveTrust(app, folder);
  const built = dirname(realpathSync(process.argv[1] ?? ''));
  const ports = port === undefined ? DEFAULT_PORTS : [port];
  const { addresses, credentials, close } = await startServer(app, { folder, host, ports, publicUrl, built, log });
  log.info(`Coppice ${version} is serving ${folder} at ${addresses.local}, on Node ${process.versions.node}.`);
  const ended = signalled();
  try {
    await app.recover();
    if (ports[0] && addresses.port !== ports[0]) console.error(`Port ${ports[0]} is in use.`);
    console.log(`Coppice is serving ${folder} at\n\n  ${addresses.local}/?token=${credentials.token}\n`);
    if (addresses.remote) console.log(`To use it at ${addresses.remote}, pair a device in Settings, under Devices.`);
    if (addresses.exposed) console.error('Other machines can reach this port, and plain HTTP is not encrypted.');
    // Other users of the machine can read a command line, so it gets a code that works once.
    if (open) openBrowser(`${addresses.local}/?token=${credentials.invite('owner').code}`);
    const stops = await Promise.all(app.features.map((feature) => feature.serve?.(app)));
    log.info(`Stopping on ${await ended}.`);
    for (const stop of stops) stop?.();
    return EXIT.ok;
  } finally {
    close();
  }
}

/** Serves the workbench until the process is told to end. */
export async function serve(folder: string, options: ServeOptions): Promise<number> {
  const log = new ServerLog(coppiceHome(process.env));
  // One chat's lost promise must not cut off every other chat.
  process.on('unhandledRejection', (error) => log.error(error, 'Unhandled rejection'));
  // After an exception that nothing caught, memory cannot be trusted. The process ends, and a restart resumes its runs.
  process.on('uncaughtExceptionMonitor', (error) => log.fatal(error));
  process.on('exit', (code) => log.info(`Exited with code ${code}.`));
  try {
    return await withApp({ kind: 'serve', attended: true, onError: log.error }, (app) =>
      serveUntilSignal(app, folder, options, log),
    );
  } catch (error) {
    log.fatal(error);
    throw error;
  }
}
