import { existsSync } from 'node:fs';
import { Cron } from 'croner';
import type { App } from '../../app/types.ts';
import { isLive } from '../../protocol/agent.ts';
import type { Chat } from '../../protocol/chat.ts';
import { errorMessage, UserError } from '../../protocol/errors.ts';
import type { Routine, RoutineFields, RoutineWithRuns } from '../../protocol/routines.ts';
import { newId } from '../../store/database.ts';
import { Routines } from '../../store/routines.ts';
import type { Store } from '../../store/store.ts';

const NAME_CHARS = 80;
const PROMPT_CHARS = 100_000;
const SCHEDULE_CHARS = 1000;
const RUNS_SHOWN = 50;

/** When the schedule next falls due, counted from now, so that missed times never pile up. */
export function nextTime({ schedule, timeZone }: Routine): number | undefined {
  return schedule ? new Cron(schedule, { timezone: timeZone }).nextRun()?.getTime() : undefined;
}

/** A bare time of day, such as 9:00, means each day at that time. */
function toCronPattern(schedule = ''): string | undefined {
  const [, hour, minute] = /^(\d\d?):(\d\d)$/.exec(schedule.trim()) ?? [];
  return hour ? `${Number(minute)} ${Number(hour)} * * *` : schedule.trim() || undefined;
}

function checkSchedule(routine: Routine): void {
  const { schedule = '', timeZone } = routine;
  if (schedule.length > SCHEDULE_CHARS) throw new UserError('Give a schedule of at most 1,000 characters.');
  try {
    new Intl.DateTimeFormat('en', { timeZone });
  } catch {
    throw new UserError(`There is no time zone "${timeZone}". Give one such as Europe/Berlin.`);
  }
  try {
    if (schedule && !nextTime(routine)) throw new Error('that time never comes');
  } catch (error) {
    // Croner takes whatever has a colon for a date, and complains of it as one.
    const isNoDate = /ISO ?8601/.test(errorMessage(error));
    const why = isNoDate ? 'it is not a cron pattern' : errorMessage(error).replace(/^Cron\w*: |\.$/g, '');
    throw new UserError(`The schedule "${schedule}" cannot be used: ${why}. For 9:00 on weekdays, give "0 9 * * 1-5".`);
  }
}

/** The mode may be the routine's own, or come from the folder's settings. */
function checkMode(app: App, { folder, settings }: Routine): void {
  if (app.settings(folder, settings).get('mode') === 'plan')
    throw new UserError(
      'A routine cannot run in Plan mode, since nobody is there to approve a plan. Give it another mode.',
    );
}

function save(app: App, old: Routine, fields: RoutineFields): Routine {
  const { store, input } = app;
  const routines = new Routines(store.db);
  const given = Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
  const routine: Routine = { ...old, ...given };
  input.checkSettings(fields.settings, routine);
  routine.name = input.text(routine.name.trim(), routine);
  routine.prompt = input.text(routine.prompt, routine);
  routine.schedule = toCronPattern(routine.schedule);
  if (fields.paused && !routine.schedule)
    throw new UserError(`"${routine.name}" has no schedule to pause.`, 'conflict');
  // A pause belongs to a schedule, and goes with it.
  if (!old.schedule || !routine.schedule) routine.paused = fields.paused ?? false;
  const { id, name, folder, prompt } = routine;
  if (!name || name.length > NAME_CHARS) throw new UserError(`Give a name of 1 to ${NAME_CHARS} characters.`);
  if (!prompt.trim() || prompt.length > PROMPT_CHARS) throw new UserError('Give a prompt of 1 to 100,000 characters.');
  if (routines.all().some((other) => other.id !== id && other.folder === folder && other.name === name)) {
    throw new UserError(`This folder has a routine named "${name}" already.`, 'conflict');
  }
  checkSchedule(routine);
  if (fields.settings) checkMode(app, routine);
  routine.nextAt = routine.paused ? undefined : nextTime(routine);
  routines.save(routine);
  return routine;
}

export function addRoutine(app: App, folder: string, fields: RoutineFields): Routine {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  app.store.db.begin();
  return save(app, { id: newId(), folder, name: '', prompt: '', timeZone, settings: {}, paused: false }, fields);
}

export function changeRoutine(app: App, id: string, fields: RoutineFields): Routine {
  app.store.db.begin();
  return save(app, findRoutine(app.store, id), fields);
}

export function findRoutine(store: Store, id: string): Routine {
  const routine = new Routines(store.db).get(id);
  if (!routine) throw new UserError(`There is no routine ${id}.`, 'not_found');
  return routine;
}

export const withRuns = (store: Store, routine: Routine, limit = RUNS_SHOWN): RoutineWithRuns => ({
  ...routine,
  runs: store.chats
    .startedBy(routine.id, limit)
    .map((chat) => ({ ...chat, unanswered: store.approvals.unansweredIn(chat) })),
});

/** Gives up the runs that died with their process, which a restart would otherwise take up beside the next. */
export async function stopCutRuns(app: App, routine: Routine): Promise<void> {
  for (const { id } of withRuns(app.store, routine).runs.filter(({ state }) => state === 'interrupted')) {
    await app.command(id, { type: 'stop', agent: id });
    await app.settled(id);
  }
}

/** Starts a run, unless one is under way in any process. */
export async function runRoutine(app: App, routine: Routine, commandId?: string): Promise<Chat> {
  const { store } = app;
  const { id, name, folder, prompt, settings } = routine;
  if (!existsSync(folder)) throw new UserError(`The folder ${folder} is gone.`);
  checkMode(app, routine);
  await stopCutRuns(app, routine);
  return app.start(
    {
      folder,
      text: prompt,
      title: name,
      settings,
      sender: { unattended: true },
      starter: { kind: 'routine', id, name },
      admit() {
        const busy = withRuns(store, routine).runs.find(({ state }) => isLive(state));
        if (busy) throw new UserError(`"${name}" is still running, as chat ${busy.id}.`, 'conflict');
        new Routines(store.db).save({ ...findRoutine(store, id), problem: undefined });
      },
    },
    commandId,
  );
}
