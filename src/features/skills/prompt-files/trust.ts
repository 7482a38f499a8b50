import { dirname, resolve } from 'node:path';
import { statIfExists, staysInside } from '../../../settings/files.ts';
import { trustsFile } from '../../../settings/trust.ts';
import { claudeSetting } from '../../../setup/claude-settings.ts';
import type { Locations } from '../../../setup/places.ts';
import { substitution } from './arguments.ts';
import { commandsIn } from './inline.ts';
import { folderOf, type PromptFile } from './prompt-file.ts';
import { readRules } from './rules.ts';

/** What `${NAME}` stands for in the file, wherever it is used. */
export const fileVariables = (file: PromptFile, root: string): Record<string, string | undefined> => ({
  ...file.place.plugin?.variables,
  ...Object.fromEntries(
    Object.entries(file.place.plugin?.options ?? {}).map(([key, value]) => [`user_config.${key}`, value]),
  ),
  CLAUDE_SKILL_DIR: folderOf(file) ?? dirname(file.source),
  CLAUDE_PROJECT_DIR: root,
  workspaceFolder: root,
  workspaceFolderBasename: root.split('/').at(-1),
});

/** The commands that it runs and the rules that it adds, as the user is shown them. */
export function grantsOf({ folder }: Locations, file: PromptFile): string[] {
  const commands = commandsIn(file.body, file.dialect);
  if (commands.length === 0 && !file.fields.has('allowed-tools')) return [];
  const { fill } = substitution('plain', '', { text: '$ARGUMENTS', names: [], variables: fileVariables(file, folder) });
  return [...commands.map((command) => fill(command)), ...readRules(file, fill).allow];
}

/** The file itself, and the project's scripts that its grants name. */
export function coveredFiles({ folder }: Locations, { source, place }: PromptFile, grants: string[]): string[] {
  const words = grants.flatMap((grant) => grant.match(/[\w.@/-]{1,250}/g) ?? []);
  const scripts = [...new Set(words.map((word) => resolve(folder, word)))].filter((path) => {
    const stats = statIfExists(path);
    const isProgram = stats?.isFile() && (stats.mode & 0o100 || /\.(sh|bash|py|[cm]?[jt]s|rb|pl|php)$/.test(path));
    return isProgram && [place.base, dirname(source)].some((own) => staysInside(own, path));
  });
  return [source, ...scripts];
}

/** Whether its commands may run and its rules hold. Only a project's own files need trust. */
export const mayGrant = (where: Locations, file: PromptFile, grants: string[]): boolean =>
  file.place.scope !== 'project' ||
  coveredFiles(where, file, grants).every((path) => trustsFile(where.home, where.folder, path));

export const commandsAreOff = (where: Locations): boolean =>
  claudeSetting(where, 'disableSkillShellExecution').includes(true);
