import type { App } from '../../../app/types.ts';
import { type ChatFlags, checkNames, settingsFromFlags } from '../../../cli/chat-flags.ts';
import { follow } from '../../../cli/follow/follow.ts';
import { commandLine } from '../../../cli/invocation.ts';
import { EXIT, printJson, say } from '../../../cli/output.ts';
import { formatTime, printTable } from '../../../cli/text/columns.ts';
import { withApp } from '../../../cli/with-app.ts';
import { withStore } from '../../../cli/with-store.ts';
import { UserError } from '../../../protocol/errors.ts';
import { clip, formatUnanswered, formatUsd } from '../../../protocol/format.ts';
import type { Routine, RoutineFields, RoutineRun } from '../../../protocol/routines.ts';
import { Routines } from '../../../store/routines.ts';
import type { Store } from '../../../store/store.ts';
import { addRoutine, changeRoutine, runRoutine, stopCutRuns, withRuns } from '../routines.ts';

type Options = ChatFlags & { json?: boolean; cron?: string; timeZone?: string };

const inFolder = (store: Store, folder: string): Routine[] =>
  new Routines(store.db).all().filter((routine) => routine.folder === folder);

function find(store: Store, folder: string, name: string): Routine {
  const routines = inFolder(store, folder);
  const found = routines.find((routine) => routine.name === name || routine.id === name);
  if (found) return found;
  const names = routines.map((routine) => routine.name).join(', ') || 'none';
  throw new UserError(`This folder has no routine "${name}". It has: ${names}.`, 'not_found');
}

const routineFields = (words: string[], options: Options, old?: Routine): RoutineFields => ({
  prompt: words.join(' ') || undefined,
  schedule: options.cron,
  timeZone: options.timeZone,
  settings: { ...old?.settings, ...settingsFromFlags(options) },
});

const describeRun = ({ state, unanswered }: RoutineRun): string =>
  unanswered ? `${state}, ${formatUnanswered(unanswered)}` : state;

function write(change: (app: App) => Routine | Promise<Routine>): Promise<number> {
  return withApp({ attended: false }, async (app) => {
    const { name, nextAt, paused } = await change(app);
    await app.store.db.committed();
    const when = nextAt
      ? `It next runs at ${formatTime(nextAt)}, if \`${commandLine('serve')}\` is running.`
      : `${paused ? 'It is paused. ' : ''}Run it with: ${commandLine('routine', 'run', name)}`;
    say(`Saved "${name}". ${when}`);
    return EXIT.ok;
  });
}

export const add = (folder: string, name: string, words: string[], options: Options): Promise<number> =>
  write(async (app) => {
    await checkNames(app, folder, settingsFromFlags(options));
    return addRoutine(app, folder, { name, ...routineFields(words, options) });
  });

export const edit = (folder: string, name: string, words: string[], options: Options): Promise<number> =>
  write(async (app) => {
    const old = find(app.store, folder, name);
    await checkNames(app, folder, settingsFromFlags(options), old.settings);
    return changeRoutine(app, old.id, routineFields(words, options, old));
  });

const setPaused = (paused: boolean) => (folder: string, name: string) =>
  write((app) => changeRoutine(app, find(app.store, folder, name).id, { paused }));

export const pause = setPaused(true);
export const resume = setPaused(false);

export function remove(folder: string, name: string): Promise<number> {
  return withApp({ attended: false }, async ({ store }) => {
    new Routines(store.db).delete(find(store, folder, name).id);
    await store.db.committed();
    say(`Removed "${name}". Its runs are still listed as chats.`);
    return EXIT.ok;
  });
}

export function run(folder: string, name: string, options: Options): Promise<number> {
  return withApp({ attended: false }, async (app) => {
    const routine = find(app.store, folder, name);
    await stopCutRuns(app, routine); // Or the view would follow that chat.
    return follow(app, options, { begin: async () => (await runRoutine(app, routine)).id });
  });
}

export function list(folder: string, { json }: Options): number {
  const routines = withStore((store) => inFolder(store, folder).map((routine) => withRuns(store, routine, 1)));
  const rows = routines.map(({ name, schedule, paused, nextAt, runs: [last], prompt }) => {
    const next = paused && schedule ? 'paused' : nextAt ? formatTime(nextAt) : '';
    return [name, schedule ?? 'by hand', next, last ? describeRun(last) : '', clip(prompt, 50)];
  });
  if (json) printJson(routines.map(({ runs: [last], ...routine }) => ({ ...routine, lastRun: last?.id ?? null })));
  else if (rows.length) printTable([['NAME', 'SCHEDULE', 'NEXT', 'LAST RUN', 'PROMPT'], ...rows]);
  else say(`No routines in ${folder} yet. Add one with: ${commandLine('routine', 'add', 'NAME', 'your task')}`);
  for (const { name, problem } of routines) if (problem) say(`${name}: ${problem}`);
  return EXIT.ok;
}

export function history(folder: string, name: string, { json }: Options): number {
  const { runs } = withStore((store) => withRuns(store, find(store, folder, name), -1));
  const rows = runs.map((run) => [run.id, describeRun(run), formatTime(run.createdAt), formatUsd(run.turn.usd)]);
  if (json)
    printJson(
      runs.map(({ id, state, unanswered, createdAt, updatedAt }) => ({ id, state, unanswered, createdAt, updatedAt })),
    );
  else if (rows.length) printTable([['CHAT', 'STATE', 'STARTED', 'COST'], ...rows]);
  else say(`"${name}" has not run yet.`);
  return EXIT.ok;
}
