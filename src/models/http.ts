import type { Agent, ClientRequest, IncomingMessage } from 'node:http';
import { urlToHttpOptions } from 'node:url';
import { UserError } from '../protocol/errors.ts';
import { isHeader, KEY_PLACEHOLDER } from '../settings/headers.ts';
import { type Endpoint, isVertex, parseBaseUrl } from './endpoints.ts';
import { httpError, ProviderError } from './errors.ts';
import { isSendable } from './keys.ts';
import { proxyAgent } from './proxy.ts';
import type { Wire } from './wires/wire.ts';

/** Starts a request to a path under the endpoint's address: a POST if it has a body. */
export type Send = (path: string, body?: string | Buffer, headers?: Record<string, string>) => ClientRequest;

const MAX_RESPONSE_CHARS = 32 * 2 ** 20;

const agents = new Map<string, Promise<Agent>>();

// Asked for by name, so that a run that needs no TLS never loads it.
const clientFor = ({ protocol }: URL) =>
  protocol === 'https:' ? process.getBuiltinModule('node:https') : process.getBuiltinModule('node:http');

const agentFor = async (base: URL): Promise<Agent> =>
  (await proxyAgent(base)) ?? new (clientFor(base).Agent)({ keepAlive: true });

/** The wire's headers and the user's. One of the user's that names the key takes the place of the usual one. */
function headersFor({ headers, keyCommand, baseUrl }: Endpoint, wire: Wire, key = ''): Record<string, string> {
  if (key && !isSendable(key)) throw new ProviderError('auth', 'it has spaces or unusual characters in it');
  const isAccessToken = keyCommand && isVertex(baseUrl);
  const own = Object.entries({ ...(isAccessToken && { authorization: `Bearer ${KEY_PLACEHOLDER}` }), ...headers });
  const wrong = own.find((header) => !isHeader(header));
  if (wrong) throw new UserError(`The header "${wrong[0]}" has unusual characters in its name or value.`);
  const placesKey = own.some(([, value]) => value.includes(KEY_PLACEHOLDER));
  return {
    'content-type': 'application/json',
    'user-agent': 'coppice',
    ...wire.headers(placesKey ? undefined : key),
    ...Object.fromEntries(own.map(([name, value]) => [name, value.replaceAll(KEY_PLACEHOLDER, () => key)])),
  };
}

/** The proxy's answer would otherwise be read as the provider's. */
function checkTunnel(this: ClientRequest, { statusCode }: { statusCode: number }): void {
  if (statusCode === 200) return;
  const answer = `the proxy answered HTTP ${statusCode} for ${this.getHeader('host')}`;
  this.destroy(new ProviderError(statusCode >= 500 ? 'unreachable' : 'proxy', answer));
}

export async function connect(endpoint: Endpoint, wire: Wire): Promise<Send> {
  const fixed = headersFor(endpoint, wire, endpoint.key ?? (await endpoint.keyCommand?.key()));
  const base = parseBaseUrl(endpoint);
  const pending = agents.get(base.origin) ?? agentFor(base);
  agents.set(base.origin, pending);
  const agent = await pending;
  const root = wire.root(base.pathname.replace(/\/+$/, ''), endpoint);
  // Given the whole URL, each request and socket would keep copies of all its parts.
  const { protocol, hostname, port, auth } = urlToHttpOptions(base);
  const { search } = base;
  const client = clientFor(base);
  return (path, body, headers) => {
    const query = path.includes('?') ? search.replace('?', '&') : search;
    const betas = [fixed['anthropic-beta'], headers?.['anthropic-beta']].filter(Boolean).join(',');
    const request = client.request({
      protocol,
      hostname,
      port,
      auth,
      agent,
      method: body === undefined ? 'GET' : 'POST',
      path: root + path + query,
      headers: { ...headers, ...fixed, ...(betas && { 'anthropic-beta': betas }) },
    });
    request.once('proxyConnect', checkTunnel);
    return request.end(body);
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

export function networkError(error: NodeJS.ErrnoException, request: ClientRequest): ProviderError {
  if (error instanceof ProviderError) return error;
  const code = error.code ?? error.message;
  const cut = code === 'ECONNRESET' || code === 'EPIPE';
  if (cut) return new ProviderError(request.reusedSocket ? 'stale_socket' : 'broken', 'the connection was cut');
  const kind = /CERT|UNABLE_TO_VERIFY/.test(code) ? 'untrusted' : 'unreachable';
  return new ProviderError(kind, `${code} at ${request.getHeader('host')}`);
}

/** The whole body of a successful response that is not a stream. Any other outcome, an abort too, is thrown as a ProviderError. */
export async function readResponse(request: ClientRequest, signal: AbortSignal): Promise<string> {
  const abort = () => request.destroy(new Error('no answer'));
  signal.addEventListener('abort', abort);
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) =>
      request.on('response', resolve).on('error', (error) => reject(networkError(error, request))),
    );
    const body = await readBody(response, MAX_RESPONSE_CHARS);
    if (body.length > MAX_RESPONSE_CHARS) throw new ProviderError('error', 'its answer is past 32 MiB');
    if (response.statusCode !== 200) throw httpError(response.statusCode ?? 0, response.headers, body);
    if (!response.complete) throw new ProviderError('broken', 'the answer ended early');
    return body;
  } finally {
    signal.removeEventListener('abort', abort);
  }
}
