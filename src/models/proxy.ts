import type { Agent } from 'node:http';
import { UserError } from '../protocol/errors.ts';

const VARIABLES = ['https_proxy', 'http_proxy', 'all_proxy'].flatMap((name) => [name, name.toUpperCase()]);
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** The proxy that the usual variables name for this address, if they name one. Loopback needs none. */
export async function proxyFor(address: URL): Promise<URL | undefined> {
  if (LOOPBACK.test(address.hostname) || !VARIABLES.some((name) => process.env[name])) return undefined;
  const proxy = (await import('proxy-from-env')).getProxyForUrl(address.href);
  if (!proxy) return undefined;
  if (!/^https?:/.test(proxy) || !URL.canParse(proxy)) {
    throw new UserError(
      `Only HTTP proxies are supported. Set HTTPS_PROXY to one, or add ${address.hostname} to NO_PROXY.`,
    );
  }
  return new URL(proxy);
}

/** A tunnel through that proxy. */
export async function proxyAgent(address: URL): Promise<Agent | undefined> {
  const proxy = await proxyFor(address);
  return proxy && new (await import('https-proxy-agent')).HttpsProxyAgent(proxy, { keepAlive: true });
}
