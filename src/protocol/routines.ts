import type { Chat } from './chat.ts';
import type { Overrides } from './settings.ts';

/** A saved prompt. Each of its runs is a chat that nobody attends. */
export interface Routine {
  id: string;
  /** Unique in its folder. */
  name: string;
  folder: string;
  prompt: string;
  /** A cron pattern. Without one, it is run only by hand. */
  schedule?: string;
  timeZone: string;
  settings: Overrides;
  paused: boolean;
  nextAt?: number;
  /** Why the last run that was due did not start. */
  problem?: string;
}

export type RoutineFields = Partial<Pick<Routine, 'name' | 'prompt' | 'schedule' | 'timeZone' | 'settings' | 'paused'>>;

export interface RoutineRun extends Chat {
  /** How many requests were refused because nobody was there to approve them. */
  unanswered: number;
}

export interface RoutineWithRuns extends Routine {
  /** Newest first. */
  runs: RoutineRun[];
}
