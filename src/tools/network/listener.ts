// The proxy's port in a workspace's own loopback. Most workspaces never use it, and Node takes ten times as long to
// start as Perl. So Perl opens the port and sleeps. At the first connection it becomes Node, which hands the port over
// to Coppice and ends. Without Perl, Node does so at once.
import { Server, Socket } from 'node:net';
import type { Namespace } from '../sandbox/namespace.ts';
import { startHelper, stopHelper, unrefHelper } from './helper.ts';

/** Above the ports that Linux picks by itself. */
export const PROXY_PORT = 61080;
const MAX_CONNECTIONS = 1024;

/** The numbers are AF_INET and SOCK_STREAM, since Perl's module for them costs more than all the rest. */
const WAIT = `
$^F = 255;
open(CHANNEL, '+<&=', $ENV{NODE_CHANNEL_FD}) && socket(PORT, 2, 1, 0) or exit;
bind(PORT, pack('SnC4x8', 2, ${PROXY_PORT}, 127, 0, 0, 1)) && listen(PORT, 511) or exit;
syswrite(CHANNEL, qq("listening"\\n));
vec($ready, fileno(PORT), 1) = vec($ready, fileno(CHANNEL), 1) = 1;
select($ready, undef, undef, undef);
exec(@ARGV, fileno(PORT)) unless vec($ready, fileno(CHANNEL), 1);`;

const HAND_OVER = `
const [, fd] = process.argv;
const server = net.createServer({ pauseOnConnect: true }, (socket) => process.send('connection', socket));
process.on('disconnect', () => process.exit());
server.listen(fd ? { fd: Number(fd) } : { host: '127.0.0.1', port: ${PROXY_PORT} }, () => {
  process.send('listening', server, () => {
    server.close();
    process.disconnect();
  });
});`;

export interface Listener {
  /** False once the helper has died without handing the port over. */
  isOpen(): boolean;
}

/** Resolves once connections to the port would wait for Coppice, or the helper has failed. It closes with the namespace. */
export function listenInside(
  namespace: Namespace,
  perl: string | undefined,
  onConnection: (socket: Socket) => void,
): Promise<Listener> {
  const entrance = [...namespace.enter({ loopback: true }), ...(perl ? [perl, '-e', WAIT, '--'] : [])];
  const helper = startHelper(entrance, HAND_OVER);
  let server: Server | undefined;
  helper.on('message', (_, handle) => {
    if (handle instanceof Socket) onConnection(handle);
    if (!(handle instanceof Server)) return;
    server = handle.on('connection', onConnection).on('error', () => {});
    server.maxConnections = MAX_CONNECTIONS;
    server.unref();
    void namespace.closed.then(() => server?.close());
  });
  void namespace.closed.then(() => stopHelper(helper));
  return new Promise((resolve) => {
    const settle = (): void => {
      unrefHelper(helper);
      resolve({ isOpen: () => server !== undefined || helper.connected });
    };
    helper.once('message', settle).once('disconnect', settle).once('error', settle);
  });
}
