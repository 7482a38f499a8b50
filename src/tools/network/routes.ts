// Where the proxy takes a command's connection, if anywhere.
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { connect, isIP, type LookupFunction, type Socket } from 'node:net';
import { networkInterfaces } from 'node:os';
import { connect as connectSecurely } from 'node:tls';
import { proxyFor } from '../../models/proxy.ts';
import { UserError } from '../../protocol/errors.ts';
import { type Destination, isListedLiterally, parseHost } from '../../protocol/hosts.ts';
import type { HostRefusal } from '../workspace.ts';
import { isPublic } from './addresses.ts';
import type { Pass } from './pass.ts';

const CONNECT_MS = 30_000;

export class Refused extends Error {
  constructor(readonly refusal: HostRefusal) {
    super(refusal.why);
  }
}

export interface WayOut {
  socket: Socket;
  /** Set if the socket leads to the user's own proxy: the headers that it needs. */
  upstream?: Record<string, string>;
}

const unbracketed = (hostname: string): string => hostname.replace(/^\[|\]$/g, '');

/** This machine's own address is local even where it is a public one, since no firewall stands before it. */
function isLocal(address: string): boolean {
  const own = Object.values(networkInterfaces()).flatMap((each = []) => each);
  return !isPublic(address) || own.some((each) => each.address === address);
}

function refuseUnlessListed(address: string, { port }: Destination, pass: Pass, what: string): void {
  const hostname = parseHost(address)?.hostname ?? address;
  if (isListedLiterally(pass.rules.hosts, { hostname, port })) return;
  const why = `${what} a local or private address, which only the user can allow, by listing ${hostname}:${port} in sandbox.hosts`;
  throw new Refused({ why, needsNetwork: true });
}

async function connected(socket: Socket, { signal }: Pass): Promise<Socket> {
  const end = (): void => {
    socket.destroy(new UserError(signal.aborted ? 'its command has ended' : 'it does not answer'));
  };
  signal.addEventListener('abort', end);
  socket.on('close', () => signal.removeEventListener('abort', end)).on('error', () => {});
  socket.setTimeout(CONNECT_MS, end);
  await once(socket, 'connect');
  return socket.setTimeout(0);
}

async function throughUpstream(proxy: URL, pass: Pass): Promise<WayOut> {
  const host = unbracketed(proxy.hostname);
  const socket =
    proxy.protocol === 'https:'
      ? connectSecurely({ host, port: Number(proxy.port || 443), servername: isIP(host) ? undefined : host })
      : connect({ host, port: Number(proxy.port || 80) });
  await connected(socket, pass).catch(() => {
    throw new UserError(`the user's proxy at ${proxy.host} does not answer`);
  });
  const credentials = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString('base64');
  return { socket, upstream: proxy.username ? { 'proxy-authorization': `Basic ${credentials}` } : {} };
}

/** Throws `Refused`, or the reason why it cannot connect. */
export async function routeOut(destination: Destination, scheme: 'http' | 'https', pass: Pass): Promise<WayOut> {
  const { hostname, port } = destination;
  const host = unbracketed(hostname);
  const isLocalByName = hostname === 'localhost' || (isIP(host) !== 0 && isLocal(host));
  if (isLocalByName) refuseUnlessListed(hostname, destination, pass, 'it is');
  // No name is looked up before this, since a lookup alone can carry data out.
  const refusal = await pass.rules.judge(destination);
  if (refusal) throw new Refused(refusal);

  const proxy = await proxyFor(new URL(`${scheme}://${hostname}:${port}`));
  const found = await lookup(host, { all: true }).catch(() => []);
  const [first] = found;
  for (const { address } of isLocalByName ? [] : found) {
    if (isLocal(address)) refuseUnlessListed(address, destination, pass, 'it resolves to');
  }
  pass.signal.throwIfAborted();
  // Behind a proxy, often only the proxy knows outside names.
  if (proxy) return throughUpstream(proxy, pass);
  if (!first) throw new UserError('its name was not found');
  // Only the addresses that were checked, so that the name cannot change its answer.
  const checked: LookupFunction = (_, { all }, done) => done(null, all ? found : first.address, first.family);
  return { socket: await connected(connect({ host, port, lookup: checked, noDelay: true }), pass) };
}
