import { dirname, join, resolve } from 'node:path';
import { tryReadText, within } from '../local/paths.ts';

/** Cargo's settings for where it builds, each with its variables, of which the first wins. */
const SETTINGS = {
  'target-dir': ['CARGO_TARGET_DIR', 'CARGO_BUILD_TARGET_DIR'],
  'build-dir': ['CARGO_BUILD_BUILD_DIR'],
} as const;

const andAbove = (folder: string): string[] => (folder === '/' ? [folder] : [folder, ...andAbove(dirname(folder))]);

/** Nearest first, each with the folder from which its paths count. */
function readConfigs(project: string, cargoHome: string): { from: string; text: string }[] {
  const folders = [...andAbove(project).map((folder) => join(folder, '.cargo')), cargoHome];
  const files = folders.flatMap((folder) => [join(folder, 'config'), join(folder, 'config.toml')]);
  return files.flatMap((file) => {
    const text = tryReadText(file);
    return text === undefined ? [] : { from: dirname(dirname(file)), text };
  });
}

/** The variables that must be set for Cargo to build nothing outside the project's `top`, when it runs in `root`. */
export function sharedBuildVariables(top: string, root: string, userHome: string, env: NodeJS.ProcessEnv): string[] {
  const configs = readConfigs(root, env.CARGO_HOME || join(userHome, '.cargo'));
  return Object.entries(SETTINGS).flatMap(([key, variables]) => {
    const line = new RegExp(`^\\s*(?:build\\.)?${key}\\s*=\\s*["']([^"']+)`, 'm');
    const [place] = [
      ...variables.flatMap((name) => (env[name] ? { from: root, path: env[name] } : [])),
      ...configs.flatMap(({ from, text }) => {
        const path = line.exec(text)?.[1];
        return path ? { from, path } : [];
      }),
    ];
    if (!place || place.path.startsWith('{workspace-root}')) return [];
    return place.path.startsWith('{') || !within(top, resolve(place.from, place.path)) ? variables[0] : [];
  });
}
