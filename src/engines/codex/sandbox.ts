import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { entriesIn, within } from '../../tools/local/paths.ts';
import type { Grant } from '../../tools/sandbox/grant.ts';
import type { DriverContext } from '../types.ts';

/** Coppice's own sandbox hides these too, and Codex brings its own /dev. */
const HIDDEN = ['/dev', '/proc', '/run', '/tmp'];

/**
 * The grant, without the closed paths beneath it. Codex has `deny` rules, but with any of them it keeps even an approved
 * command in the sandbox. So whatever lies beside a closed path is named instead.
 */
function around({ path, access }: Grant, closed: string[]): Grant[] {
  if (closed.includes(path)) return [];
  if (!closed.some((each) => within(path, each))) return [{ path, access }];
  return entriesIn(path)
    .filter((entry) => entry.isFile() || entry.isDirectory())
    .flatMap(({ name }) => around({ path: join(path, name), access }, closed));
}

/** Gives Codex's sandbox the grants of Coppice's own. Whatever goes beyond them is put to the gate. */
export function sandboxConfig(host: DriverContext, packages: string): string[] {
  if (host.mode === 'full') return ['default_permissions=":danger-full-access"'];
  const { grants, scope, scratch } = host.policy();
  // The sandbox starts Codex's own program, which lies in Coppice's closed home.
  const own = ['/', packages, join(host.stateFolder, 'tmp')].map((path): Grant => ({ path, access: 'read' }));
  mkdirSync(join(host.stateFolder, 'tmp'), { recursive: true });
  const all = [...own, ...grants].filter(({ path }) => existsSync(path));
  const closed = [...HIDDEN, ...all.filter(({ access }) => access === 'none').map(({ path }) => path)];
  const open = new Map(all.flatMap((grant) => around(grant, closed)).map(({ path, access }) => [path, access]));
  const rules = [...open].map(([path, access]) => `${JSON.stringify(path)}="${access}"`);
  return [
    'default_permissions="coppice"',
    `permissions.coppice={filesystem={":minimal"="read",${rules}},network={enabled=${scope === 'network'}}}`,
    `shell_environment_policy.set={TMPDIR=${JSON.stringify(scratch)}}`,
  ];
}
