import type { Agent, ClientRequest, IncomingMessage } from 'node:http';
import { baseOf, type Endpoint } from './endpoints.ts';
import { Fault } from './faults.ts';
import { isSendable } from './keys.ts';
import { proxyAgent } from './proxy.ts';
import type { Wire } from './wires/wire.ts';

/** Starts a request to a path under the endpoint's address: a POST if it has a body. */
export type Send = (path: string, body?: string, headers?: Record<string, string>) => ClientRequest;

const agents = new Map<string, Promise<Agent>>();

// Asked for by name, so that a run that needs no TLS never loads it.
const clientFor = ({ protocol }: URL) =>
  protocol === 'https:' ? process.getBuiltinModule('node:https') : process.getBuiltinModule('node:http');

const agentFor = async (base: URL): Promise<Agent> =>
  (await proxyAgent(base)) ?? new (clientFor(base).Agent)({ keepAlive: true });

export async function connect(endpoint: Endpoint, wire: Wire): Promise<Send> {
  const { key } = endpoint;
  if (key && !isSendable(key)) throw new Fault('auth', 'it has spaces or unusual characters in it');
  const base = baseOf(endpoint);
  const pending = agents.get(base.origin) ?? agentFor(base);
  agents.set(base.origin, pending);
  const agent = await pending;
  const root = wire.root(base.pathname.replace(/\/+$/, ''), endpoint);
  return (path, body, headers) => {
    const query = path.includes('?') ? base.search.replace('?', '&') : base.search;
    const request = clientFor(base).request(base, {
      agent,
      method: body === undefined ? 'GET' : 'POST',
      path: root + path + query,
      headers: { 'content-type': 'application/json', 'user-agent': 'coppice', ...wire.headers(key), ...headers },
    });
    // As bytes, because a string would be joined to the headers and copied again.
    return request.end(body === undefined ? undefined : Buffer.from(body));
  };
}

/** Reads a body that is not a stream of events, up to `limit` characters. */
export function readBody(response: IncomingMessage, limit: number): Promise<string> {
  return new Promise((resolve) => {
    let text = '';
    response.setEncoding('utf8').on('close', () => resolve(text));
    response.on('data', (chunk: string) => {
      text += chunk;
      if (text.length > limit) response.destroy();
    });
  });
}

export function networkFault(error: NodeJS.ErrnoException, request: ClientRequest): Fault {
  const code = error.code ?? error.message;
  const cut = code === 'ECONNRESET' || code === 'EPIPE';
  if (cut) return new Fault(request.reusedSocket ? 'stale_socket' : 'broken', 'the connection was cut');
  const kind = /CERT|UNABLE_TO_VERIFY/.test(code) ? 'untrusted' : 'unreachable';
  return new Fault(kind, `${code} at ${request.getHeader('host')}`);
}
