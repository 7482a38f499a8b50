import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import { awakeTimeout } from '../../time/awake.ts';
import { isFolder } from '../local/paths.ts';
import { findProgram } from '../local/programs.ts';
import type { Zones } from '../local/zones.ts';
import type { Confinement, PathRules, SandboxStatus } from '../workspace.ts';
import { BASE, bubblewrap } from './bubblewrap.ts';
import { policyFor } from './policy.ts';
import { seatbelt, seatbeltKeeping } from './seatbelt.ts';

const onMac = process.platform === 'darwin';
const PROBE_MS = 10_000;

/** The user's own caches are read-only in the sandbox, so package managers and compilers get others. */
const CACHES = {
  npm_config_cache: 'npm',
  PIP_CACHE_DIR: 'pip',
  UV_CACHE_DIR: 'uv',
  GOCACHE: 'go',
  BUN_INSTALL_CACHE_DIR: 'bun',
};

const programIn = (env: NodeJS.ProcessEnv, root?: string): string | undefined =>
  onMac ? '/usr/bin/sandbox-exec' : findProgram('bwrap', env, root);

const probes = new Map<string, Promise<SandboxStatus>>();

function probe(program: string): Promise<SandboxStatus> {
  const args = [...(onMac ? seatbelt({ grants: [], network: false }) : BASE), '/bin/sh', '-c', ':'];
  return new Promise((resolve) => {
    execFile(program, args, { env: {}, signal: awakeTimeout(PROBE_MS) }, (error, _, complaint) => {
      const cause = `${program} does not work here (${complaint.trim().split('\n')[0] || error?.code}).`;
      const fix = onMac ? '' : ' It needs user namespaces, which AppArmor or a container may have turned off.';
      resolve(error ? { available: false, advice: cause + fix } : { available: true });
    });
  });
}

/** Runs the sandbox once, since one that is installed may still not work. */
export async function sandboxStatus(env: NodeJS.ProcessEnv, root?: string): Promise<SandboxStatus> {
  const program = programIn(env, root);
  if (!program) return { available: false, advice: 'Install bubblewrap, for example with `apt install bubblewrap`.' };
  const status = probes.get(program) ?? probe(program);
  probes.set(program, status);
  return status;
}

interface Wrapping {
  /** What goes before the command's own program. */
  argv: string[];
  env?: Record<string, string>;
  /** Whether the sandbox ends the command if Coppice dies. */
  endsWithCoppice?: boolean;
  /** To be called once the command has ended. */
  release?(): void;
}

/** Git takes its config from the folder that `commondir` names, and a missing file cannot be made read-only. */
function watchCommonDir(top: string): () => void {
  const path = join(top, '.git/commondir');
  const guarded = isFolder(join(top, '.git')) && !existsSync(path);
  return () => {
    if (guarded) rmSync(path, { force: true, recursive: true });
  };
}

export async function wrap(
  confinement: Confinement,
  zones: Zones,
  reach: PathRules,
  env: NodeJS.ProcessEnv,
): Promise<Wrapping> {
  const { root, home, checkout } = zones.layout;
  const borrowed = checkout?.borrowed ?? [];
  if (confinement === 'full' && borrowed.length === 0) return { argv: [] };
  const program = (await sandboxStatus(env, root)).available && programIn(env, root);
  if (confinement === 'full') {
    // Even full access does not write through a checkout's links to what others use.
    const binds = ['--dev-bind', '/', '/', ...borrowed.flatMap((path) => ['--ro-bind-try', path, path])];
    return { argv: program ? [program, ...(onMac ? seatbeltKeeping(borrowed) : binds)] : [] };
  }
  if (!program) throw new UserError('The sandbox is not available, so the command did not run.');

  // A reader gets a cache of its own, or it could plant what a writer then runs.
  const cache = confinement === 'read' ? join(zones.scratch(reach), 'cache') : join(home, 'packages');
  if (confinement !== 'read') mkdirSync(cache, { recursive: true });
  const policy = policyFor(confinement, zones, reach, cache);
  const { args, release } = onMac ? { args: seatbelt(policy) } : bubblewrap(policy, zones.layout, env);
  const restore = watchCommonDir(checkout?.top ?? root);
  return {
    argv: [program, ...args],
    endsWithCoppice: !onMac,
    env: Object.fromEntries(Object.entries(CACHES).map(([name, folder]) => [name, join(cache, folder)])),
    release() {
      release?.();
      restore();
    },
  };
}
