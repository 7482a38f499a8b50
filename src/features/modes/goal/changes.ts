// What has been done to the files since a goal began, as the history has it.
import { join } from 'node:path';
import { type History, openHistory, type Work } from '../../../history/history.ts';
import { isReadable } from '../../../history/readable.ts';
import { plural } from '../../../protocol/format.ts';
import { listFiles, type RunHandle } from '../../../runtime/index.ts';
import type { ListedEdit } from '../../../store/files.ts';
import { editsByPath } from '../../../tools/checkout/undo.ts';
import { taskEntries } from '../progress.ts';

const MOST_DIFFED = 500;
const TEST_FILE =
  /(^|\/)(tests?|specs?|__tests__|__snapshots__|testdata|e2e)\/|(^|[/._-])(tests?|specs?|conftest)[._-][^/]*$|[a-z](Tests?|Spec)\.\w+$|(^|\/)((jest|vitest|playwright)\.config\.\w+|pytest\.ini)$/;

export interface Changes {
  files: string[];
  /** Those that look like tests, or that were there before and that a check names. */
  tests: string[];
  patch: string;
}

const historyOf = ({ chat }: RunHandle): History => openHistory(chat.services, chat.store, chat.id);

function workOfGoal(run: RunHandle): Promise<Work> {
  const first = taskEntries(run).find((entry) => entry.kind === 'note' && entry.progress?.mode === 'goal');
  return historyOf(run).work(run.agent.id, first?.id);
}

/** Each file that is no longer as the goal found it, with its edits. */
function changedFiles(history: History, edits: ListedEdit[]): [string, ListedEdit[]][] {
  return [...editsByPath(edits.filter(({ undone }) => !undone))]
    .filter(([, own]) => own[0]?.before !== own.at(-1)?.after || own.some(({ before, after }) => before === after))
    .map(([path, own]): [string, ListedEdit[]] => [history.shown(path), own])
    .sort(([a], [b]) => (a < b ? -1 : 1));
}

/** The same for two rounds that leave the same files. What the checks write, such as a log, is no progress. */
export async function markOfFiles(run: RunHandle): Promise<string> {
  const durableSteps = new Set(taskEntries(run).flatMap((entry) => (entry.kind === 'note' ? entry.id : [])));
  const own = (await workOfGoal(run)).edits.filter(({ call = 0 }) => !durableSteps.has(call));
  const files = changedFiles(historyOf(run), own);
  return JSON.stringify(files.map(([name, edits]) => [name, edits.at(-1)?.after, edits.at(-1)?.modes?.after]));
}

export async function changesOfGoal(run: RunHandle, commands: string[]): Promise<Changes> {
  const history = historyOf(run);
  const work = await workOfGoal(run);
  const edits = new Map(changedFiles(history, work.edits));
  const files = [...edits.keys()];
  const named = new Set(commands.flatMap((command) => command.split(/[\s'";&|<>()=]+/)).map((word) => join(word)));
  const isTest = (file: string): boolean =>
    TEST_FILE.test(file) || (named.has(file) && edits.get(file)?.[0]?.before !== null);
  const tests = files.filter(isTest);

  // Tests come first, so that a diff which has to be cut keeps them.
  const patches: string[] = [];
  for (const group of [tests, files.filter((file) => !isTest(file))]) {
    const shown: string[] = [];
    for (const file of group.slice(0, MOST_DIFFED)) if (await isReadable(run, file)) shown.push(file);
    const diffs = await history.diff(shown.flatMap((file) => edits.get(file) ?? []));
    patches.push(...diffs.map(({ patch }) => patch));
    if (shown.length < group.length)
      patches.push(`[The diff leaves out ${plural(group.length - shown.length, 'file')}.]\n`);
  }
  const lacking = history
    .notKept(work)
    .flatMap(({ kind, path, reason }) => (kind === 'generated' || kind === 'head' ? [] : `${path} (${reason})`));
  if (lacking.length > 0) patches.push(`[Changed too, and not in the diff: ${listFiles(lacking)}.]\n`);
  return { files, tests, patch: patches.join('') };
}
