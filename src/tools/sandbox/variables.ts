// The environment variables that a workspace sets for its programs.
import { traceFile } from '../local/git-folders.ts';
import { withFolderReplaced } from '../local/paths.ts';
import type { Layout, Zones } from '../local/zones.ts';
import { ownBuildFolders } from './caches.ts';
import type { Policy } from './policy.ts';
import { onMac } from './probe.ts';
import { redirects } from './redirects.ts';

/** For a checkout at a path of its own: variables such as PATH and VIRTUAL_ENV must not lead to the user's copy. */
function relocatedVariables({ checkout }: Layout, env: NodeJS.ProcessEnv): Record<string, string> {
  if (!checkout || checkout.overlays) return {};
  const named = Object.entries(env).filter(([name, value]) => name !== 'HOME' && value?.includes(checkout.origin));
  return Object.fromEntries(
    named.map(([name, value = '']) => [name, withFolderReplaced(value, checkout.origin, checkout.top)]),
  );
}

/** A save learns from this log whether git has put older versions of files in place. */
function traceVariables(zones: Zones): Record<string, string> {
  const { checkout } = zones.layout;
  return checkout ? { GIT_TRACE2: traceFile(zones.apparent(checkout.top)), GIT_TRACE2_BRIEF: '1' } : {};
}

/** Seatbelt cannot show one file in place of another, so there npm is told where the copy of its settings is. */
export function npmrcVariable({ grants }: Policy): Record<string, string> {
  const shown = onMac && grants.find(({ path }) => path.endsWith('npmrc'))?.shown;
  return shown ? { npm_config_userconfig: shown } : {};
}

/** Those that hold in every mode, and the folders of Coppice's own that they name. */
export function workspaceVariables(
  zones: Zones,
  env: NodeJS.ProcessEnv,
): { variables: Record<string, string>; folders: string[] } {
  const { layout } = zones;
  const relocated = relocatedVariables(layout, env);
  const redirected = redirects(layout.checkout, { ...env, ...relocated });
  const variables = {
    ...relocated,
    ...redirected.variables,
    ...ownBuildFolders(layout, env),
    ...traceVariables(zones),
    PWD: zones.apparent(layout.root),
  };
  return { variables, folders: redirected.folders };
}
