import { childAccess, type RunHandle } from '../runtime/index.ts';

/** Whether all the sub-agents of this run are read-only, whatever their role. */
export const hasReadOnlyChildren = (run: RunHandle): boolean =>
  childAccess(run.access(), { readOnly: false, deny: [] }, run.chat.settings()).mode === 'read-only';
