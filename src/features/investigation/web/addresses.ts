import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import ipaddr from 'ipaddr.js';
import { UserError } from '../../../protocol/errors.ts';

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');

/** Whether an IP address is on the public internet. An IPv4 address inside an IPv6 one counts as itself. */
export function isPublic(address: string): boolean {
  let parsed = ipaddr.process(address);
  if (parsed.range() === 'rfc6052') parsed = ipaddr.fromByteArray(parsed.toByteArray().slice(12));
  return parsed.range() === 'unicast' && (parsed.kind() === 'ipv4' || parsed.match(GLOBAL_IPV6));
}

/** The addresses that a request may connect to. `allowed` lists hosts, each with or without a port. */
export async function addressesOf(url: URL, allowed: string[]): Promise<LookupAddress[]> {
  const found = await lookup(url.hostname.replace(/^\[|\]$/g, ''), { all: true }).catch(() => {
    throw new UserError(`The host ${url.hostname} was not found.`);
  });
  const withPort = `${url.hostname}:${url.port || (url.protocol === 'https:' ? 443 : 80)}`;
  const isAllowed = allowed.some((host) => [url.hostname, withPort].includes(host.toLowerCase()));
  if (isAllowed || found.every(({ address }) => isPublic(address))) return found;
  throw new UserError(`Refused: ${url.host} is a private address. Only the user can allow it, in web.allowPrivate.`);
}
