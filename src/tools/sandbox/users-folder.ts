// With no sandbox nothing can close the user's folder to a checkout, so a command that would lead there is not run.
import { dirname, isAbsolute, join } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import { readFile } from '../local/files.ts';
import { entriesIn, resolveLinks, withFolderReplaced, within } from '../local/paths.ts';
import type { Layout } from '../local/zones.ts';
import type { CheckoutLayout } from '../workspace.ts';

/** The ways in which a command starts Python without the PYTHONPATH that it was given. */
const DROPS_PYTHONPATH = [
  /\bPYTHONPATH=(?!\S*\$\{?PYTHONPATH\b)/,
  /(\bunset|-u) +PYTHONPATH\b|\benv +-i\b/,
  /\bpython[\d.]*(?: +-[a-zA-Z]+)* +-[a-zA-Z]*[IE]/,
];

/** The files by which the environment at this prefix finds what is installed as editable. */
function editableFiles(prefix: string): string[] {
  const sites = entriesIn(join(prefix, 'lib'))
    .filter(({ name }) => name.startsWith('python'))
    .flatMap(({ name }) => ['site-packages', 'dist-packages'].map((site) => join(prefix, 'lib', name, site)));
  return sites.flatMap((site) =>
    entriesIn(site)
      .filter(({ name }) => /\.pth$|^_.*editable.*\.py$/.test(name))
      .map(({ name }) => join(site, name)),
  );
}

/** An environment in PATH or in the command that has the user's folder installed. */
function findUsersInstall(command: string, { origin, top }: CheckoutLayout, PATH: string): string | undefined {
  const folders = [...PATH.split(':'), ...(command.match(/\/[^\s'"=:;]*\/bin(?=\/)/g) ?? [])];
  const leadsThere = (file: string): boolean => namesFolder(String(readFile(resolveLinks(file)) ?? ''), origin);
  return folders
    .filter(isAbsolute)
    .map(dirname)
    .find((prefix) => !within(top, prefix) && editableFiles(prefix).some(leadsThere));
}

const namesFolder = (text: string, folder: string): boolean => withFolderReplaced(text, folder, '') !== text;

export function refuseUsersFolder(
  command: string,
  checkout: CheckoutLayout,
  { home, userHome }: Layout,
  PATH = '',
): void {
  const { origin, top } = checkout;
  const expanded = command.replace(/(?<![\w/])(~|\$HOME|\$\{HOME\})(?=\/)/g, () => userHome);
  // Coppice's home may lie inside the project.
  if (namesFolder(expanded.replaceAll(within(origin, home) ? home : top, ''), origin)) {
    throw new UserError(`Not run: ${origin} is the user's folder, and has none of your changes. Use relative paths.`);
  }
  const install = DROPS_PYTHONPATH.some((way) => way.test(command)) && findUsersInstall(expanded, checkout, PATH);
  if (install) {
    throw new UserError(
      `Not run: Python in ${install} would import the user's copy of the project. Only PYTHONPATH leads it to yours, so keep that, as in PYTHONPATH=src:$PYTHONPATH, and leave out -I and -E.`,
    );
  }
}
