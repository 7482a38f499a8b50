// The HTTP proxy of one workspace. It passes on plain requests, and tunnels the rest without reading them.
import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type Server, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import { errorMessage, UserError } from '../../protocol/errors.ts';
import { type Destination, formatHost, parseHost } from '../../protocol/hosts.ts';
import type { Namespace } from '../sandbox/namespace.ts';
import { Dialer } from './dialer.ts';
import { listeningSockets } from './listening.ts';
import { LOOPBACK_NAMES, type Pass } from './pass.ts';
import { Refused, routeOut, type WayOut } from './routes.ts';
import { splice } from './splice.ts';

/** The proxy's own answer, in place of the host's. */
class Rejection extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Git sends its credentials only once it has been asked for them. */
const REJECTION_HEADERS = {
  'content-type': 'text/plain',
  'proxy-authenticate': 'Basic realm="coppice"',
  connection: 'close',
};
const FOR_THIS_HOP = /^(proxy-.*|connection|keep-alive|host|expect)$/i;

const statusFor = (error: unknown): number => (error instanceof Rejection ? error.status : 502);

function destinationIn(authority: string, usualPort?: number): Destination {
  // Some clients put any host in brackets, as if it were IPv6, and reach it that way with no proxy.
  const { hostname, port = usualPort } = parseHost(authority.replace(/^\[([^:\]]+)\]/, '$1')) ?? {};
  if (!hostname || !port || hostname.includes('*')) throw new Rejection(400, 'That is no host and port.');
  return { hostname, port };
}

/** As a flat list of names and values, which keeps their case and order. */
function headersToPassOn({ rawHeaders }: IncomingMessage): string[] {
  return rawHeaders.filter((_, index) => !FOR_THIS_HOP.test(rawHeaders[index - (index % 2)] ?? ''));
}

async function tunnelThrough({ socket, upstream }: WayOut, { hostname, port }: Destination): Promise<Socket> {
  if (!upstream) return socket;
  const path = `${hostname}:${port}`;
  const headers = { ...upstream, host: path };
  const asking = request({ method: 'CONNECT', path, headers, createConnection: () => socket }).end();
  const [{ statusCode }, , head] = await once(asking, 'connect');
  if (statusCode !== 200) {
    socket.destroy();
    throw new UserError(`the user's proxy answered ${statusCode}`);
  }
  socket.unshift(head);
  return socket;
}

/** `passes` has those of the commands that are running, by token. */
export function createProxy(namespace: Namespace, passes: ReadonlyMap<string, Pass>): Server {
  const dialer = new Dialer(namespace.enter({ loopback: true }));
  void namespace.closed.then(() => dialer.close());

  /** Connects for a request, and notes for its command why that failed. */
  async function open<Opened>(
    { headers }: IncomingMessage,
    destination: Destination,
    scheme: 'http' | 'https',
    prepare: (route: WayOut) => Opened | Promise<Opened>,
  ): Promise<Opened> {
    const credentials = Buffer.from(headers['proxy-authorization']?.split(' ')[1] ?? '', 'base64').toString();
    const pass = passes.get(credentials.split(':')[1] ?? '');
    if (!pass) throw new Rejection(407, 'Use the proxy as HTTPS_PROXY names it, with its password.');
    const { hostname, port } = destination;
    const isLoopback = LOOPBACK_NAMES.includes(hostname);
    const own = isLoopback && listeningSockets(namespace.pid).find((each) => each.port === port);
    try {
      return await prepare(
        own ? { socket: await dialer.connect(own.address, port) } : await routeOut(destination, scheme, pass),
      );
    } catch (error) {
      const host = formatHost(destination);
      const refusal = error instanceof Refused ? error.refusal : { why: errorMessage(error) || 'it does not answer' };
      // The workspace's own server may be starting, and clients try again after a 502.
      const isEarly = isLoopback && !own;
      const why = isEarly
        ? `nothing in the workspace listened there yet, and on the user's machine ${refusal.why}`
        : refusal.why;
      pass.miss({ host, ...refusal, why });
      const status = error instanceof Refused && !isEarly ? 403 : 502;
      throw new Rejection(status, `The sandbox did not reach ${host}: ${why}.`);
    }
  }

  async function tunnel(asked: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    client.unshift(head);
    const destination = destinationIn(asked.url ?? '');
    const server = await open(asked, destination, 'https', (route) => tunnelThrough(route, destination));
    client.write('HTTP/1.1 200 Connection established\r\n\r\n');
    splice(client, server);
  }

  async function passOn(asked: IncomingMessage, response: ServerResponse): Promise<void> {
    const [, authority = '', path] = /^http:\/\/(?:[^/?]*@)?([^/?]*)(.*)/i.exec(asked.url ?? '') ?? [];
    const { socket, upstream } = await open(asked, destinationIn(authority, 80), 'http', (route) => route);
    response.on('close', () => socket.destroy());
    if (asked.socket.destroyed) {
      socket.destroy();
      return;
    }
    const target = path?.startsWith('/') ? path : `/${path}`;
    const outgoing = request({
      method: asked.method,
      path: upstream ? `http://${authority}${target}` : target,
      // The client's own Host could name another site at the same address.
      headers: ['Host', authority, ...headersToPassOn(asked), ...Object.entries(upstream ?? {}).flat()],
      createConnection: () => socket,
    });
    asked.pipe(outgoing).on('error', () => response.headersSent && response.destroy());
    const [answer] = await once(outgoing, 'response');
    response.writeHead(answer.statusCode, answer.statusMessage, headersToPassOn(answer));
    pipeline(answer, response, () => {});
  }

  const proxy = createServer((asked, response) => {
    passOn(asked, response).catch((error) => {
      if (response.headersSent) response.destroy();
      else response.writeHead(statusFor(error), 'Not passed on', REJECTION_HEADERS).end(`${errorMessage(error)}\n`);
    });
  });
  return proxy.on('connect', (asked, client, head) => {
    tunnel(asked, client, head).catch((error) => {
      const body = `${errorMessage(error)}\n`;
      const headers = Object.entries({ ...REJECTION_HEADERS, 'content-length': Buffer.byteLength(body) });
      const lines = headers.map(([name, value]) => `${name}: ${value}\r\n`).join('');
      client.resume().end(`HTTP/1.1 ${statusFor(error)} Not passed on\r\n${lines}\r\n${body}`);
    });
  });
}
