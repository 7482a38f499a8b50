// The mirror's own links to a repository's objects. They outlast `rm -rf .git` and `git gc`, and take no room until then.
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { giveWay } from '../../time/pace.ts';
import { statsAt } from '../../tools/checkout/versions.ts';

/** What a repository needs beside its objects and refs. */
const SETTINGS = ['HEAD', 'config', 'shallow', 'info/exclude'];
const OBJECT = /^([\da-f]{38,}|[\w-]+\.(pack|idx|promisor))$/;

/** Such as `objects/4f`. A link among them is passed over, since an agent may have made it. */
export function objectFolders(repository: string): string[] {
  const objects = join(repository, 'objects');
  if (!statsAt(objects)?.isDirectory()) return [];
  return fs
    .readdirSync(objects, { withFileTypes: true })
    .flatMap((entry) => (entry.isDirectory() && /^([\da-f]{2}|pack)$/.test(entry.name) ? `objects/${entry.name}` : []));
}

export function objectsIn(repository: string, folder: string): string[] {
  const path = join(repository, folder);
  if (!statsAt(path)?.isDirectory()) return [];
  const entries = fs.readdirSync(path, { withFileTypes: true });
  return entries.flatMap((entry) => (entry.isFile() && OBJECT.test(entry.name) ? entry.name : []));
}

/** Across disks they are copied, for as long as `room` has bytes left. Returns whether all are there. */
export async function linkObjects(
  from: string,
  to: string,
  folder: string,
  room = { bytes: Infinity },
): Promise<boolean> {
  fs.mkdirSync(join(to, folder), { recursive: true });
  const present = new Set(objectsIn(to, folder));
  let isWhole = true;
  for (const name of objectsIn(from, folder).filter((each) => !present.has(each))) {
    await giveWay();
    const [source, target] = [join(from, folder, name), join(to, folder, name)];
    try {
      fs.linkSync(source, target);
    } catch {
      const size = statsAt(source)?.size;
      if (size === undefined) continue;
      if (size > room.bytes) {
        isWhole = false;
        continue;
      }
      room.bytes -= size;
      await fs.promises.copyFile(source, `${target}.part`, fs.constants.COPYFILE_FICLONE);
      fs.renameSync(`${target}.part`, target);
    }
  }
  return isWhole;
}

/** With `replace`, over those that are there. */
export function copySettings(from: string, to: string, replace: boolean): void {
  for (const name of SETTINGS) {
    const [source, target] = [join(from, name), join(to, name)];
    const old = statsAt(target);
    if (!statsAt(source)?.isFile() || (old && !(replace && old.isFile()))) continue;
    fs.mkdirSync(dirname(target), { recursive: true });
    fs.copyFileSync(source, target);
  }
}

/** Adds the objects that `to` lacks, and makes it a repository if it is none. */
export async function copyRepository(from: string, to: string): Promise<void> {
  for (const folder of ['objects', 'refs']) fs.mkdirSync(join(to, folder), { recursive: true });
  for (const folder of objectFolders(from)) await linkObjects(from, to, folder);
  copySettings(from, to, false);
}
