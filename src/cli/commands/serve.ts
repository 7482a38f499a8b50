import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createApp } from '../../app/app.ts';
import { runOnSchedule } from '../../modes/routines/clock.ts';
import { startServer } from '../../server/server.ts';
import { trustFolder } from '../../settings/index.ts';
import { keepHeapSmall } from '../heap.ts';

interface ServeOptions {
  folder: string;
  port?: number;
  host?: string;
  open?: boolean;
  publicUrl?: string;
  trust?: boolean;
}

/** Without --port, the first free one of these, so that several folders can be open at once. */
const DEFAULT_PORTS = Array.from({ length: 20 }, (_, index) => 4280 + index);

function openBrowser(url: string): void {
  const { BROWSER, DISPLAY, WAYLAND_DISPLAY } = process.env;
  const opener = BROWSER || (process.platform === 'darwin' ? 'open' : (DISPLAY || WAYLAND_DISPLAY) && 'xdg-open');
  if (!opener) return;
  // The URL has been printed, which is all that is left to do if this fails.
  spawn(opener, [url], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
}

/** Serves the workbench until the process is told to end. */
export async function serve(options: ServeOptions): Promise<void> {
  const { folder, port, host = '127.0.0.1', open = true, publicUrl, trust } = options;
  const app = createApp({ env: process.env, kind: 'serve', attended: true });
  keepHeapSmall(app.store);
  try {
    if (trust) trustFolder(app.home, folder);
    const page = join(dirname(realpathSync(process.argv[1] ?? '')), 'web');
    const ports = port === undefined ? DEFAULT_PORTS : [port];
    const { addresses, credentials, close } = await startServer(app, { folder, host, ports, publicUrl, page });
    const ended = Promise.race(['SIGINT', 'SIGTERM', 'SIGHUP'].map((signal) => once(process, signal)));
    try {
      await app.recover();
      if (ports[0] && addresses.port !== ports[0]) console.error(`Port ${ports[0]} is in use.`);
      console.log(`Coppice is serving ${folder} at\n\n  ${addresses.local}/?token=${credentials.token}\n`);
      if (addresses.remote) console.log(`To use it at ${addresses.remote}, pair a device in Settings, under Devices.`);
      if (addresses.exposed) console.error('Other machines can reach this port, and plain HTTP is not encrypted.');
      // Other users of the machine can read a command line, so it gets a code that works once.
      if (open) openBrowser(`${addresses.local}/?token=${credentials.invite('owner').code}`);
      const stopRoutines = runOnSchedule(app);
      await ended;
      stopRoutines();
    } finally {
      close();
    }
  } finally {
    await app.close();
  }
}
