// What no snapshot can keep is read-only to commands. Each such path takes a mount, so there can be only so many.
import { dirname } from 'node:path';

const MOST_READ_ONLY = 200;

/** Where the paths are too many, the folders with the most stand in for theirs. Undefined if only the root could. */
export function fewEnough(names: string[], most = MOST_READ_ONLY): string[] | undefined {
  if (names.length <= most) return names;
  const byFolder = new Map<string, string[]>(names.map((name) => [dirname(name), []]));
  for (const name of names) byFolder.get(dirname(name))?.push(name);
  byFolder.delete('.');
  if (byFolder.size === 0) return undefined;
  const covering = new Set(names);
  for (const [folder, inside] of [...byFolder].sort(([, a], [, b]) => b.length - a.length)) {
    if (covering.size <= most) break;
    for (const name of inside) covering.delete(name);
    covering.add(folder);
  }
  return fewEnough([...covering], most);
}
