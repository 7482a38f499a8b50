// Hosts as `sandbox.hosts` lists them: example.com, *.example.com, example.com:8443, 127.0.0.1:4873, [::1] or *.

/** `hostname` is as a URL has it: in lower case and punycode, and in brackets if it is an IPv6 address. */
export interface Destination {
  hostname: string;
  port: number;
}

interface HostPattern {
  hostname: string;
  /** Without one, any port. */
  port?: number;
}

const PATTERN = /^(\*\.)?(\[[\da-f:.]+\]|[\p{L}\p{N}_.-]+|\*)(?::(\d+))?$/iu;
const MAX_HOSTNAME = 253;

/** Undefined if the text is no host. Each spelling of a name or an address gives the same `hostname`. */
export function parseHost(text: string): HostPattern | undefined {
  const isBareIpv6 = /^[\da-f]*:[\da-f]*:[\da-f:.]*$/i.test(text);
  const [, subdomains = '', name, digits] = PATTERN.exec(isBareIpv6 ? `[${text}]` : text) ?? [];
  const port = digits === undefined ? undefined : Number(digits);
  if (!name || name.length > MAX_HOSTNAME || port === 0 || Number(port) > 65_535) return undefined;
  if (name === '*') return subdomains ? undefined : { hostname: name, port };
  if (!URL.canParse(`http://${name}`)) return undefined;
  const hostname = new URL(`http://${name}`).hostname.replace(/\.+$/, '');
  return hostname ? { hostname: subdomains + hostname, port } : undefined;
}

function namesListedFor(port: number, hosts: string[]): string[] {
  const patterns = hosts.flatMap((host) => parseHost(host) ?? []);
  return patterns.filter((pattern) => (pattern.port ?? port) === port).map(({ hostname }) => hostname);
}

export const isListedLiterally = (hosts: string[], { hostname, port }: Destination): boolean =>
  namesListedFor(port, hosts).includes(hostname);

export const isListed = (hosts: string[], { hostname, port }: Destination): boolean =>
  namesListedFor(port, hosts).some((name) => (name[0] === '*' ? hostname.endsWith(name.slice(1)) : name === hostname));

/** As people write it, which is without the ports of HTTP and HTTPS. */
export const formatHost = ({ hostname, port }: Destination): string =>
  port === 80 || port === 443 ? hostname : `${hostname}:${port}`;
