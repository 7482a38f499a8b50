import type { Stats } from 'node:fs';

/** File clocks tick in a few milliseconds, and on some disks in whole seconds. */
const TICK_MS = { fine: 20, coarse: 2000 };

export const stampOf = ({ ctimeMs, mtimeMs, size, ino }: Stats): string =>
  `${ctimeMs} ${mtimeMs === ctimeMs ? '' : mtimeMs} ${size} ${ino}`;

/** A folder's own times say nothing of its files, but another inode is another folder. */
export const folderStamp = ({ ino, birthtimeMs }: Stats): string => `${ino} ${birthtimeMs}`;

/** Whether it changed so shortly before `now` that a second change could leave the same stamp. */
export const isRacy = ({ ctimeMs }: Stats, now: number): boolean =>
  ctimeMs > now - (ctimeMs % 1000 === 0 ? TICK_MS.coarse : TICK_MS.fine);
