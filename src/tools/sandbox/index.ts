import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import { isLinkFree, withFolderReplaced } from '../local/paths.ts';
import type { Layout, Zones } from '../local/zones.ts';
import type { CommandRequest, Confinement, Entrance, PathRules } from '../workspace.ts';
import { bubblewrap } from './bubblewrap.ts';
import { type Caches, readersCaches } from './caches.ts';
import { configFile, lendConfig, vetConfig } from './checkout-config.ts';
import { type GitShield, shieldFromGit } from './denied-in-git.ts';
import { watchCommonDir } from './git-grants.ts';
import type { Grant } from './grant.ts';
import { restoreGuard, watchGuards } from './guards.ts';
import { LastingSandbox } from './lasting.ts';
import type { Namespace } from './namespace.ts';
import { checkoutPolicy, grantAt, outermostFirst, type Policy, policyFor } from './policy.ts';
import { boundsFolders, findSandbox, onMac, sandboxStatus } from './probe.ts';
import { registryGrants } from './registries.ts';
import { seatbelt } from './seatbelt.ts';
import type { ThrowawayLayer } from './throwaway.ts';
import { unusedMark } from './unused.ts';
import { refuseUsersFolder } from './users-folder.ts';
import { npmrcVariable, workspaceVariables } from './variables.ts';

/** How to start a program in a workspace. */
export interface Wrapping {
  /** What goes before the program. */
  argv: string[];
  env: Record<string, string>;
  /** Whether the sandbox ends the program if Coppice dies. */
  endsWithCoppice?: boolean;
  /** To be called once it has started. `end` is called, with the cause, if it can no longer be confined. */
  started?(pid: number, end: (why: string) => void): void;
  /** To be called once it has ended. It may give a note for the agent. */
  release?(): string | undefined;
  /** Set if it runs in the loopback of this namespace. */
  loopback?: Namespace;
  /** Takes its writes to the workspace. To be closed once it has ended. */
  throwaway?: ThrowawayLayer;
  /** As in `CommandResult`. */
  hiddenFromGit?: string[];
  denied?: string[];
}

export async function wrap(
  request: Pick<CommandRequest, 'confinement' | 'offline' | 'megabytes'> &
    Partial<Pick<CommandRequest, 'command' | 'background' | 'discardsWrites'>>,
  zones: Zones,
  reach: PathRules,
  env: NodeJS.ProcessEnv,
): Promise<Wrapping> {
  const { confinement } = request;
  const { layout } = zones;
  const { checkout } = layout;
  const { variables, folders } = workspaceVariables(zones, env);
  if (confinement === 'full' && !checkout) return { argv: [], env: variables };
  if (confinement !== 'read' && checkout?.state) rmSync(unusedMark(checkout.state), { force: true });

  const sandbox = await LastingSandbox.join(layout, env);
  let throwaway: ThrowawayLayer | undefined;
  try {
    const isAvailable = sandbox.namespace !== undefined || (await sandboxStatus(env, layout.root)).available;
    const program = isAvailable && findSandbox(env, layout.root);
    if (checkout && confinement === 'full') vetConfig(checkout);
    if (!program && checkout && confinement === 'full') {
      refuseUsersFolder(request.command ?? '', checkout, layout, variables.PATH);
      return { argv: [], env: variables, release: () => void sandbox.leave() };
    }
    if (!program) throw new UserError('The sandbox is not available, so the command did not run.');
    const caches = await cachesFor(confinement, sandbox, zones, reach);
    const view = zones.through(sandbox.namespace);
    const programs = confinement === 'read' ? undefined : sandbox.removable?.programs;
    const policy = confinement === 'full' ? checkoutPolicy(view) : policyFor(request, view, reach, caches.folders);
    let shield: GitShield | undefined;
    if (confinement !== 'full') {
      const helpers = programs ? [...folders, programs] : folders;
      const grants = outermostFirst([
        ...policy.grants,
        ...registryGrants(view, reach),
        ...helpers.map((path): Grant => ({ path, access: 'read' })),
      ]);
      // Seatbelt cannot show one file in place of another, and lets git see that a closed one is unchanged.
      if (!onMac) shield = await shieldFromGit(grants, { command: request.command, deny: reach.deny }, layout, env);
      policy.grants = shield?.grants ?? grants;
      policy.mirrors = request.background;
      // Half, so that a command that fills one gets an error that it can handle, before it is ended for its memory.
      if (request.megabytes && (await boundsFolders(program))) policy.tmpBytes = (request.megabytes * 2 ** 20) / 2;
    }
    const returnConfig = mayWriteConfig(request, sandbox) ? openConfig(policy, layout) : undefined;
    if (request.discardsWrites && sandbox.namespace)
      throwaway = await addThrowaway(policy, sandbox.namespace, view, reach);
    const wrapping = confine(program, policy, view, sandbox, env);
    return {
      ...wrapping,
      throwaway,
      hiddenFromGit: shield?.hiddenFromGit,
      denied: policy.denied?.map((path) => zones.shown(path)),
      env: {
        ...variables,
        ...caches.variables,
        ...npmrcVariable(policy),
        ...shield?.variables,
        ...(programs && { PATH: `${programs}:${env.PATH}` }),
      },
      release() {
        if (programs && sandbox.hasOneUser) sandbox.removable?.retireEmptied();
        wrapping.release?.();
        return returnConfig?.();
      },
    };
  } catch (error) {
    throwaway?.close();
    sandbox.leave();
    throw error;
  }
}

/** Puts a layer in the place of a read-only workspace. Git's folder stays as it is, and no huge file is copied. */
async function addThrowaway(
  policy: Policy,
  namespace: Namespace,
  { layout }: Zones,
  { readOnly = [] }: PathRules,
): Promise<ThrowawayLayer | undefined> {
  const { root } = layout;
  const isReadable = (path: string): boolean => isLinkFree(path) && grantAt(path, policy.grants)?.access === 'read';
  const layer = isReadable(root) && (await (await import('./throwaway.ts')).ThrowawayLayer.open(namespace, layout));
  if (!layer) return undefined;
  const fixed = [join(root, '.git'), ...readOnly].filter(isReadable).map((path): Grant => ({ path, access: 'read' }));
  policy.grants = outermostFirst([...policy.grants, ...fixed, { path: root, source: layer.view, access: 'write' }]);
  return layer;
}

/**
 * A background command could change it again while a program runs outside the sandbox. And where guards cannot be mounted
 * again, each other command would be ended as git saves the file.
 */
const mayWriteConfig = ({ confinement, background }: Partial<CommandRequest>, sandbox: LastingSandbox): boolean =>
  (confinement === 'write' || confinement === 'network') &&
  !background &&
  (onMac || sandbox.namespace !== undefined || sandbox.hasOneUser);

/** Takes the guard off a checkout's own git config, and gives what to call once the command has ended. */
function openConfig(policy: Policy, { checkout }: Layout): Wrapping['release'] {
  if (!checkout?.state) return undefined;
  const file = configFile(checkout);
  const grants = policy.grants.filter(({ path, access }) => path !== file || access !== 'read');
  if (grantAt(file, grants)?.access !== 'write' || !isLinkFree(file)) return undefined;
  policy.grants = grants;
  return lendConfig(checkout);
}

export async function enter(zones: Zones, env: NodeJS.ProcessEnv): Promise<Entrance> {
  const { root, checkout } = zones.layout;
  const noRules = { scratch: '', read: [], denyRead: [], deny: [] };
  const wrapping = await wrap({ confinement: 'full' }, zones, noRules, env);
  return {
    argv: wrapping.argv,
    env: wrapping.env,
    folder: zones.apparent(root),
    translate: (text) => (checkout ? withFolderReplaced(text, checkout.origin, zones.apparent(checkout.top)) : text),
    release: () => void wrapping.release?.(),
  };
}

async function cachesFor(
  confinement: Confinement,
  sandbox: LastingSandbox,
  zones: Zones,
  reach: PathRules,
): Promise<Caches> {
  if (confinement === 'read') return { folders: [], variables: readersCaches(zones.scratch(reach)) };
  const caches = await sandbox.caches();
  // With full access, a cache that has no overlay is the user's own.
  return confinement === 'full' ? { folders: [], variables: {} } : caches;
}

function confine(
  program: string,
  policy: Policy,
  zones: Zones,
  sandbox: LastingSandbox,
  env: NodeJS.ProcessEnv,
): Omit<Wrapping, 'env'> {
  const { namespace } = sandbox;
  const isConfined = policy.scope !== 'everything';
  const restoreCommonDir = isConfined ? watchCommonDir(zones.layout) : undefined;
  const leave = (): undefined => {
    restoreCommonDir?.();
    sandbox.leave();
  };
  if (onMac) return { argv: [program, ...seatbelt(policy)], release: leave };

  const loopback = Boolean(namespace) && policy.scope === 'loopback';
  const { args, grants } = bubblewrap(policy, zones, env, loopback);
  let stopWatching: (() => void) | undefined;
  return {
    argv: [...(namespace?.enter({ loopback }) ?? []), program, ...args],
    endsWithCoppice: isConfined,
    loopback: loopback ? namespace : undefined,
    started(pid, end) {
      if (!isConfined) return;
      stopWatching = watchGuards(grants, (guard) => {
        const giveUp = (): void => end(`${guard.path} was replaced, and the sandbox could no longer protect it.`);
        restoreGuard(namespace, pid, guard).catch(giveUp);
      });
    },
    release() {
      stopWatching?.();
      leave();
    },
  };
}
