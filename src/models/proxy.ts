import type { Agent } from 'node:http';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { getProxyForUrl } from 'proxy-from-env';
import { UserError } from '../protocol/errors.ts';

/** A tunnel through the proxy that the usual variables name for this address, if they name one. */
export function proxyAgent(address: URL): Agent | undefined {
  const proxy = getProxyForUrl(address.href);
  if (!proxy) return undefined;
  if (/^https?:/.test(proxy) && URL.canParse(proxy)) return new HttpsProxyAgent(proxy, { keepAlive: true });
  throw new UserError('Only HTTP proxies are supported. Set HTTPS_PROXY to one, or add this provider to NO_PROXY.');
}
