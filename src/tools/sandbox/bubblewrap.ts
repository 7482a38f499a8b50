import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isLinkFree, resolveLinks, tryStat, within } from '../local/paths.ts';
import type { Zones } from '../local/zones.ts';
import type { Grant } from './grant.ts';
import { foldersToMirror, showEntries } from './mirrors.ts';
import { asCommandsSee, grantAt, outermostFirst, type Policy } from './policy.ts';
import { fileWithText } from './stand-ins.ts';
import { toolchainsIn } from './toolchains.ts';

export const BASE = '--ro-bind / / --dev /dev --proc /proc --unshare-all --cap-drop ALL --die-with-parent'.split(' ');

/** Other programs keep their sockets and private files here, so each command gets empty ones. */
const PRIVATE = ['/tmp', '/var/tmp', '/run'];

/** A read-only mount does not stop a connection, so each socket that the host listens on is covered. */
function hostSockets(): string[] {
  const paths = new Set(readFileSync('/proc/net/unix', 'utf8').match(/(?<=\d )\/.*$/gm));
  return [...paths].filter((path) => tryStat(path)?.isSocket()).map((path) => resolveLinks(path));
}

/** What a command still needs from the private folders: programs, name lookup, git's objects, the workspace's surroundings. */
function stillNeeded(zones: Zones, env: NodeJS.ProcessEnv, folders: string[]): string[] {
  const root = zones.apparent(zones.layout.root);
  const wanted = [
    dirname(dirname(process.execPath)),
    resolveLinks('/etc/resolv.conf'),
    zones.layout.checkout?.repository ?? '',
  ];
  return folders.flatMap((folder) => [
    ...(within(folder, root) ? [join(folder, root.slice(folder.length).split('/')[1] ?? '')] : []),
    ...toolchainsIn(folder, env.PATH),
    ...wanted.filter((path) => within(folder, path) && path !== folder),
  ]);
}

function mounts(grants: Grant[], zones: Zones): string[] {
  const { root, home } = zones.layout;
  const args: string[] = [];
  const last: string[] = [];
  const closed = grants.filter(({ access }) => access === 'none').map(({ path }) => path);
  for (const { path, access, source = path, shown, isMirror, isShut } of grants) {
    const stats = tryStat(zones.reachable(source));
    if (!stats) continue;
    if (isMirror) {
      args.push('--tmpfs', path, ...showEntries(path, '--ro-bind-try', closed));
      last.push('--remount-ro', path);
    } else if (access === 'write') args.push('--bind', source, path);
    else if (access === 'read') args.push('--ro-bind-try', source, path);
    else if (shown) args.push('--ro-bind', shown, path);
    // Tools stumble over a settings file that they cannot open, but in the workspace an empty one might be committed.
    else if (!stats.isDirectory())
      args.push('--ro-bind', within(root, source) ? '/dev/null' : fileWithText(home, ''), path);
    else {
      args.push(...(isShut ? ['--perms', '0444'] : []), '--tmpfs', path);
      last.push('--remount-ro', path);
    }
  }
  return [...args, ...last];
}

/** Only a folder that the command sees as it is, and cannot write to, can have a mirror in its place. */
function withMirrors(grants: Grant[], root: string, emptied: string[]): Grant[] {
  const folders = foldersToMirror(grants, root).filter((folder) => {
    const grant = grantAt(folder, grants);
    return grant ? grant.access === 'read' && !grant.source : !emptied.some((each) => within(each, folder));
  });
  return outermostFirst([...grants, ...folders.map((path): Grant => ({ path, access: 'read', isMirror: true }))]);
}

/** The arguments, and the grants as they are mounted. With `loopback`, it keeps the network that it is started in. */
export function bubblewrap(
  policy: Policy,
  zones: Zones,
  env: NodeJS.ProcessEnv,
  loopback: boolean,
): { args: string[]; grants: Grant[] } {
  const { root } = zones.layout;
  const given = asCommandsSee(policy.grants, zones);
  const start = ['--chdir', zones.apparent(root)];
  if (policy.scope === 'everything') {
    return { args: ['--dev-bind', '/', '/', ...mounts(given, zones), ...start], grants: given };
  }
  const emptied = PRIVATE.filter((folder) => existsSync(folder) && isLinkFree(folder));
  const needed = stillNeeded(zones, env, emptied).filter((path) => {
    const hidden = grantAt(resolveLinks(path), given)?.access === 'none';
    return !hidden && !grantAt(path, given);
  });
  const plain = [...needed.map((path): Grant => ({ path, access: 'read' })), ...given];
  const grants = policy.mirrors ? withMirrors(plain, zones.apparent(root), emptied) : plain;
  const size = policy.tmpBytes ? ['--size', String(policy.tmpBytes)] : [];
  const args = [
    ...BASE,
    ...(loopback || policy.scope === 'network' ? ['--share-net'] : []),
    ...[...emptied, ...(size.length > 0 ? ['/dev/shm'] : [])].flatMap((path) => [...size, '--tmpfs', path]),
    ...mounts(grants, zones),
  ];
  for (const socket of hostSockets()) {
    const grant = grantAt(socket, grants);
    // Under a grant with another source, the socket is not there to be seen.
    const visible = grant
      ? grant.access !== 'none' && !grant.source
      : !emptied.some((folder) => within(folder, socket));
    if (visible) args.push('--ro-bind', '/dev/null', socket);
  }
  return { args: [...args, ...start], grants };
}
