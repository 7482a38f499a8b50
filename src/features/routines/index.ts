import type { AppFeature } from '../../app/types.ts';

/** Saved prompts, run by hand or on a schedule. */
export const routines: AppFeature = {
  serve: async (app) => (await import('./clock.ts')).runOnSchedule(app),
};
