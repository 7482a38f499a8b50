import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { globalFile } from '../settings/home.ts';
import { SEARCH_FILE, SearchIndex } from '../store/search.ts';
import { DAY_MS } from '../time/day.ts';
import { sweep } from './sweep.ts';
import type { App } from './types.ts';

const AT_MOST_MS = 1000;

const savedAt = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Sweeps for those who start no server: daily, or once the settings have changed, and a little after each run. */
export async function sweepAfterRun(app: App): Promise<void> {
  // It says where an unfinished sweep goes on, and is empty after a whole one.
  const mark = join(app.home, 'swept');
  const unfinished = existsSync(mark) ? readFileSync(mark, 'utf8') : '';
  if (!unfinished && savedAt(mark) > Math.max(Date.now() - DAY_MS, savedAt(globalFile(app.home)))) return;
  const index = existsSync(join(app.home, SEARCH_FILE)) ? new SearchIndex(app.home) : undefined;
  try {
    const from = await sweep(app, index, AbortSignal.timeout(AT_MOST_MS), unfinished.trim());
    writeFileSync(mark, from === undefined ? '' : `${from}\n`, { mode: 0o600 });
  } finally {
    index?.close();
  }
}
