import type { App } from '../../app/types.ts';
import { errorMessage } from '../../protocol/errors.ts';
import { Routines } from '../../store/routines.ts';
import { nextTime, runRoutine } from './routines.ts';

/** One long timer would miss a routine that another process saves, a changed clock and a machine's sleep. */
const TICK_MS = 1000;

/** Runs routines as they fall due, until the function that it returns is called. */
export function runOnSchedule(app: App): () => void {
  const { db } = app.store;
  const routines = new Routines(db);

  async function tick(): Promise<void> {
    if (routines.due(Date.now()).length === 0) return;
    // Under the write lock, only one server finds a routine due.
    db.begin();
    const due = routines.due(Date.now());
    for (const routine of due) routines.save({ ...routine, nextAt: nextTime(routine) });
    for (const routine of due) {
      await runRoutine(app, routine).catch((error) => {
        db.begin();
        const now = routines.get(routine.id);
        if (now) routines.save({ ...now, problem: `The last run that was due did not start: ${errorMessage(error)}` });
      });
    }
  }

  const report = (error: unknown): void => app.onError(error, 'Routines could not be run');
  const timer = setInterval(() => tick().catch(report), TICK_MS);
  return () => clearInterval(timer);
}
