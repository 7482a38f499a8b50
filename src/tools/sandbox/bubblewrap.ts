import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { resolveLinks, statOf, within } from '../local/paths.ts';
import type { Layout } from '../local/zones.ts';
import { type Grant, grantAt, type Policy } from './policy.ts';

export const BASE = '--ro-bind / / --dev /dev --proc /proc --unshare-all --cap-drop ALL --die-with-parent'.split(' ');

/** Other programs keep their sockets and private files here, so each command gets empty ones. */
const PRIVATE = ['/tmp', '/var/tmp', '/run'];

/** A read-only mount does not stop a connection, so each socket that the host listens on is covered. */
function hostSockets(): string[] {
  const paths = new Set(readFileSync('/proc/net/unix', 'utf8').match(/(?<=\d )\/.*$/gm));
  return [...paths].filter((path) => statOf(path)?.isSocket()).map((path) => resolveLinks(path));
}

const users = new Map<string, number>();

/** Only what exists can be mounted over, so an empty folder stands in for a missing one while commands run. */
function standIn(path: string): (() => void) | undefined {
  try {
    if (!existsSync(path)) mkdirSync(path);
    else if (readdirSync(path).length > 0) return undefined;
  } catch {
    return undefined;
  }
  users.set(path, (users.get(path) ?? 0) + 1);
  return () => {
    const left = (users.get(path) ?? 1) - 1;
    if (left > 0) return void users.set(path, left);
    users.delete(path);
    try {
      rmdirSync(path);
    } catch {
      // The user has put something in it.
    }
  };
}

/** An empty file to show for a hidden one, and a folder that git neither lists nor tries to clean away. */
function blanks(home: string): { file: string; folder: string } {
  const [file, folder] = [join(home, 'sandbox/empty'), join(home, 'sandbox/ignored')];
  if (!existsSync(file)) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, '.gitignore'), '*\n');
    writeFileSync(file, '');
  }
  return { file, folder };
}

/** What a command still needs from the private folders: programs, name lookup, git's objects, the workspace's surroundings. */
function stillNeeded({ root, checkout }: Layout, env: NodeJS.ProcessEnv, folders: string[]): string[] {
  const wanted = [
    ...(env.PATH ?? '').split(':'),
    dirname(dirname(process.execPath)),
    resolveLinks('/etc/resolv.conf'),
    checkout?.objects ?? '',
  ];
  return folders.flatMap((folder) => [
    ...(within(folder, root) ? [join(folder, root.slice(folder.length).split('/')[1] ?? '')] : []),
    ...wanted.filter((path) => within(folder, path) && path !== folder),
  ]);
}

export function bubblewrap(
  policy: Policy,
  layout: Layout,
  env: NodeJS.ProcessEnv,
): { args: string[]; release?: () => void } {
  const { root, home } = layout;
  const blank = blanks(home);
  const emptied = PRIVATE.filter((folder) => existsSync(folder) && resolveLinks(folder) === folder);
  const needed = stillNeeded(layout, env, emptied).filter((path) => {
    const hidden = grantAt(resolveLinks(path), policy.grants)?.access === 'none';
    return !hidden && !grantAt(path, policy.grants);
  });
  const grants = [...needed.map((path): Grant => ({ path, access: 'read' })), ...policy.grants];
  const args = [...BASE, ...(policy.network ? ['--share-net'] : []), ...emptied.flatMap((path) => ['--tmpfs', path])];
  const last: string[] = [];
  for (const { path, access } of grants) {
    const stats = statOf(path);
    if (!stats) continue;
    if (access === 'write') args.push('--bind', path, path);
    else if (access === 'read') args.push('--ro-bind-try', path, path);
    // Tools stumble over a settings file that they cannot open, but in the workspace an empty one might be committed.
    else if (!stats.isDirectory()) args.push('--ro-bind', within(root, path) ? '/dev/null' : blank.file, path);
    else {
      args.push('--tmpfs', path);
      last.push('--remount-ro', path);
    }
  }
  for (const socket of hostSockets()) {
    const access = grantAt(socket, grants)?.access;
    const visible = access ? access !== 'none' : !emptied.some((folder) => within(folder, socket));
    if (visible) args.push('--ro-bind', '/dev/null', socket);
  }
  const own = join(root, '.coppice');
  const exposed = grantAt(root, grants)?.access === 'write' && grantAt(own, grants)?.access === 'read';
  const release = exposed ? standIn(own) : undefined;
  if (release) args.push('--ro-bind', blank.folder, own);
  return { args: [...args, ...last, '--chdir', root], release };
}
