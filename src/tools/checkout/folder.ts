import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { uniqueName } from '../local/files.ts';
import { within } from '../local/paths.ts';
import { LastingSandbox } from '../sandbox/lasting.ts';
import { overlayStatus } from '../sandbox/probe.ts';
import { bringExtras, type Extras } from './extras.ts';
import type { GitEnvironment } from './git.ts';
import { giveRepository } from './own-repository.ts';
import type { Snapshot } from './snapshot.ts';
import { checkOutFiles } from './sparse.ts';
import { type Checkout, isCheckout, type Source } from './types.ts';

/** Beside the working files, out of the agent's reach. It is written last, so it also says that they are complete. */
const extrasFile = ({ index }: Checkout): string => join(dirname(index), 'extras.json');

export const builtAt = (checkout: Checkout): number => statSync(extrasFile(checkout)).mtimeMs;

/** Undefined for the user's own folder, and for a checkout that is not on disk. */
export function extrasOf(source: Source): Extras | undefined {
  if (!isCheckout(source) || !existsSync(source.top) || !existsSync(extrasFile(source))) return undefined;
  return JSON.parse(readFileSync(extrasFile(source), 'utf8'));
}

export function saveExtras(checkout: Checkout, extras: Extras): void {
  writeFileSync(`${extrasFile(checkout)}.new`, JSON.stringify(extras));
  renameSync(`${extrasFile(checkout)}.new`, extrasFile(checkout));
}

/** Whether its commands can see it at the project's own path. One that is cut from another checkout does as that does. */
async function takesProjectsPath(host: GitEnvironment, { parent, top }: Checkout, sandbox: boolean): Promise<boolean> {
  if (isCheckout(parent)) return Boolean(extrasOf(parent)?.overlays);
  // With Coppice's home inside the project, the checkout would hide itself.
  return sandbox && !within(parent.top, top) && (await overlayStatus(host.env, host.home, parent.root)).available;
}

/** Puts a commit's files on disk, with the parent's ignored ones. */
export async function build(
  host: GitEnvironment,
  checkout: Checkout,
  commit: string,
  from: Snapshot,
  sandbox: boolean,
): Promise<Extras> {
  const { top, root, index, parent } = checkout;
  await erase(checkout);
  mkdirSync(dirname(index), { recursive: true, mode: 0o700 });
  mkdirSync(top, { recursive: true });
  await checkOutFiles(host, checkout, commit);
  mkdirSync(root, { recursive: true });
  const atProjectsPath = await takesProjectsPath(host, checkout, sandbox);
  await giveRepository(host, checkout, commit, atProjectsPath);

  const { ignored, nested } = from;
  const layers = atProjectsPath ? join(dirname(index), 'overlays') : undefined;
  const extras = await bringExtras({ top: parent.top, ignored, nested, extras: extrasOf(parent) }, top, layers);
  const excluded = extras.nested.map((name) => `\n/${name.replace(/[*?[\\]/g, '\\$&')}/\n`);
  writeFileSync(join(top, '.git/info/exclude'), excluded.join(''), { flag: 'a' });
  saveExtras(checkout, extras);
  return extras;
}

/** Some tools, such as Go's, leave read-only folders, which not even their owner can empty. */
function unlock(folder: string): void {
  try {
    chmodSync(folder, 0o700);
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      if (entry.isDirectory()) unlock(join(folder, entry.name));
    }
  } catch {
    // It has gone meanwhile, or the removal will say what is wrong.
  }
}

/** By a rename first, so that a crash cannot leave half a checkout to be saved as though files had been deleted. */
export async function erase({ index, top }: Checkout): Promise<void> {
  await LastingSandbox.closeCheckout(top);
  const folder = dirname(index);
  if (!existsSync(folder)) return;
  const trash = `${folder}.removed-${uniqueName()}`;
  renameSync(folder, trash);
  const remove = () => rm(trash, { recursive: true, force: true });
  await remove().catch(() => {
    unlock(trash);
    return remove();
  });
}
