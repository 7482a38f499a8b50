import { trimHistory } from '../history/sweep.ts';
import { trimIdleCopies } from '../tools/checkout/idle.ts';
import { sweepTemp } from '../tools/local/temp.ts';
import { trimCaches } from '../tools/sandbox/cache-limits.ts';
import type { App } from './types.ts';

/** Frees the disk of what kills have left, and of copies and caches that are over their limits. */
export async function sweepCopies(app: App): Promise<void> {
  const { home } = app;
  await sweepTemp(home);
  await trimIdleCopies(home);
  await trimCaches(home);
  await trimHistory(home, app.store);
  for (const feature of app.features) await feature.sweep?.(app);
}
