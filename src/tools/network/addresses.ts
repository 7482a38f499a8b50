import ipaddr from 'ipaddr.js';

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');

/** Whether an IP address is on the public internet. An IPv4 address inside an IPv6 one counts as itself. */
export function isPublic(address: string): boolean {
  let parsed = ipaddr.process(address);
  if (parsed.range() === 'rfc6052') parsed = ipaddr.fromByteArray(parsed.toByteArray().slice(12));
  return parsed.range() === 'unicast' && (parsed.kind() === 'ipv4' || parsed.match(GLOBAL_IPV6));
}
