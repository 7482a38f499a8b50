// Package managers keep a registry's address and its token in one file. Were it hidden, they would quietly install
// from the public registry. So commands see a copy with the addresses and without the tokens.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { tryReadText, within } from '../local/paths.ts';
import { REGISTRY_FILES, type Zones } from '../local/zones.ts';
import { looksGenerated } from '../secrets/classify.ts';
import type { PathRules } from '../workspace.ts';
import type { Grant } from './grant.ts';
import { deniedPaths } from './policy.ts';
import { onMac } from './probe.ts';
import { fileWithText } from './stand-ins.ts';

/** Any value in an .npmrc may be a secret, but for these. */
const HARMLESS_IN_NPMRC = /^\s*(?:(?:@[\w.-]+:)?registry\s*=|cafile\s*=|[a-z][a-z-]*\s*=\s*(?:true|false|\d{1,5})\s*$)/;
/** A value that names a variable holds no secret itself. */
const CREDENTIAL = /^(\s*\S*(?:token|ident|password|_auth|secret-key)"?(?:[ \t]*[=:][ \t]*|[ \t]+))(?!.*\$\{)\S.*/gim;

/** A token may also stand in an address, as its user, in its path or as its query. */
function withBareAddresses(text: string): string {
  return text.replace(/(https?:\/\/)(?:[^\s"'/]*@)?([^\s"'/]*)([^\s"'?]*)[^\s"']*/g, (_, scheme, host, path) => {
    const folders = String(path).split('/');
    return scheme + host + folders.map((folder) => (looksGenerated(folder) ? 'hidden' : folder)).join('/');
  });
}

function harmlessLines(text: string): string {
  const lines = text.split(/\r?\n/).filter((line) => HARMLESS_IN_NPMRC.test(line));
  return lines.map((line) => `${line}\n`).join('');
}

const withBlankedTokens = (text: string): string => text.replace(/^\s*[#;].*/gm, '').replace(CREDENTIAL, '$1""');

/** A grant for each such file that the user has neither opened with `sandbox.read` nor denied. */
export function registryGrants(zones: Zones, reach: PathRules): Grant[] {
  const { root, home, userHome } = zones.layout;
  // Seatbelt cannot show a copy, and only npm is told where its own is.
  const present = (onMac ? ['.npmrc'] : REGISTRY_FILES).filter((name) => existsSync(join(userHome, name)));
  if (present.length === 0) return [];
  const opened = reach.read.map((path) => zones.resolve(path));
  const denied = [...reach.denyRead.map((path) => zones.resolve(path)), ...deniedPaths(reach, 'read', zones)];
  return present.flatMap((name): Grant[] => {
    const path = zones.resolve(`~/${name}`);
    // In the workspace, a copy might be committed in the file's place.
    if (within(root, path) || opened.includes(path) || denied.some((folder) => within(folder, path))) return [];
    const text = tryReadText(path);
    if (text === undefined) return [];
    const copy = withBareAddresses(name === '.npmrc' ? harmlessLines(text) : withBlankedTokens(text));
    return [{ path, access: 'none', shown: fileWithText(home, copy) }];
  });
}
