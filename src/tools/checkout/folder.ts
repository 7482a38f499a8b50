import { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readFile, writeWhole } from '../local/files.ts';
import { within } from '../local/paths.ts';
import { discard, ownedName, takeAway } from '../local/temp.ts';
import { LastingSandbox } from '../sandbox/lasting.ts';
import { overlayStatus } from '../sandbox/probe.ts';
import { unusedMark } from '../sandbox/unused.ts';
import { bringExtras, type Extras } from './extras.ts';
import type { GitEnvironment } from './git.ts';
import type { CopyKind } from './idle.ts';
import { builtFrom, giveRepository } from './own-repository.ts';
import { keepSpare, placeFiles, recycle } from './reuse.ts';
import type { Snapshot } from './snapshot.ts';
import { type Checkout, isCheckout, type Source } from './types.ts';

/** Beside the working files, out of the agent's reach. It is written last, so it also says that they are complete. */
const extrasFile = ({ index }: Checkout): string => join(dirname(index), 'extras.json');

export const isBuilt = (folder: string): boolean => existsSync(join(folder, 'extras.json'));

export const builtAt = (checkout: Checkout): number => statSync(extrasFile(checkout)).mtimeMs;

/** Undefined for the user's own folder, and for a checkout that is not on disk. */
export function readExtras(source: Source): Extras | undefined {
  if (!isCheckout(source) || !existsSync(source.top) || !existsSync(extrasFile(source))) return undefined;
  return JSON.parse(readFileSync(extrasFile(source), 'utf8'));
}

export function saveExtras(checkout: Checkout, extras: Extras): void {
  writeFileSync(`${extrasFile(checkout)}.new`, JSON.stringify(extras));
  renameSync(`${extrasFile(checkout)}.new`, extrasFile(checkout));
}

/** What a folder says of itself, to a process that finds it after its chat is gone. */
interface Label {
  checkout: Checkout;
  /** An `ownedName` of the process that built it. */
  builder: string;
  /** Set if its files are to be used again. */
  kind?: CopyKind;
}

/** Undefined for a folder of an earlier release. */
export function readLabel(folder: string): Label | undefined {
  const text = readFile(join(folder, 'label.json'))?.toString();
  return text ? JSON.parse(text) : undefined;
}

const writeLabel = (label: Label): void =>
  writeWhole(join(dirname(label.checkout.index), 'label.json'), Buffer.from(JSON.stringify(label)));

/** Whether its commands can see it at the project's own path. One that is cut from another checkout does as that does. */
async function takesProjectsPath(host: GitEnvironment, { parent, top }: Checkout, sandbox: boolean): Promise<boolean> {
  if (isCheckout(parent)) return Boolean(readExtras(parent)?.overlays);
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
  await erase(host, checkout);
  const label = { checkout, builder: ownedName() };
  mkdirSync(dirname(index), { recursive: true, mode: 0o700 });
  writeLabel(label);
  const kind = await placeFiles(host, checkout, commit);
  mkdirSync(root, { recursive: true });
  const atProjectsPath = await takesProjectsPath(host, checkout, sandbox);
  await giveRepository(host, checkout, commit, atProjectsPath);

  const { ignored, nested } = from;
  const layers = atProjectsPath ? join(dirname(index), 'overlays') : undefined;
  const extras = await bringExtras({ top: parent.top, ignored, nested, extras: readExtras(parent) }, top, layers);
  const excluded = extras.nested.map((name) => `\n/${name.replace(/[*?[\\]/g, '\\$&')}/\n`);
  writeFileSync(join(top, '.git/info/exclude'), excluded.join(''), { flag: 'a' });
  if (kind) {
    writeLabel({ ...label, kind });
    writeFileSync(unusedMark(dirname(index)), '');
    keepSpare(host, checkout, kind, commit);
  }
  saveExtras(checkout, extras);
  return extras;
}

/** By a rename first, so that a crash cannot leave half a checkout to be saved as though files had been deleted. */
export async function erase(host: GitEnvironment, checkout: Checkout): Promise<void> {
  await LastingSandbox.closeCheckout(checkout.top);
  const folder = dirname(checkout.index);
  const kind = readLabel(folder)?.kind;
  if (!kind) return discard(host.home, folder);
  const commit = builtFrom(checkout);
  const used = takeAway(host.home, folder);
  if (used) recycle(host, checkout, kind, used, commit);
}
