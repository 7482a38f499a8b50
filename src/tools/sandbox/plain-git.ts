// Which commands may be shown stand-ins. Any other program could copy one, build from it, or commit it with a git that
// lacks the filter. And a git that believes in one would begin to change branch, and fail halfway at the closed file.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import type { GitFolders } from '../local/git-folders.ts';
import { tryReadText } from '../local/paths.ts';
import { analyse } from '../shell/parse.ts';
import type { StandIn } from './stand-ins.ts';

const WORD = `(?:"[^"]*"|'[^']*'|[^\\s"'])+`;
const GIT = new RegExp(
  `^(?:GIT_EDITOR=true )?git(?: --no-pager| -C ${WORD}| -c user\\.${WORD}| -c core\\.editor=true)* (.*)`,
  's',
);
const MOVES_NO_REF =
  /^(status|diff|log|show|grep|blame|ls-files|ls-tree|rev-parse|rev-list|merge-base|describe|shortlog|for-each-ref|check-ignore|add)( |$)/;
/** What git does without bringing another commit's files into the folder. */
const STAYS_ON_COMMIT = [
  MOVES_NO_REF,
  /^(branch|tag|remote|fetch|push|commit)( |$)/,
  /^stash(?! branch)( |$)/,
  /^(checkout|switch)( -q)? -q?[bc] \S+$/,
  /^(restore(?!.* (-\w*s|--so))|checkout( -q)? --) /s,
  /^reset(?!.* --(hard|merge|keep))( |$)/s,
];
const WRITES_NOTHING = /^(cd|cat|head|tail|wc|grep|cut|tr|ls|echo|printf|pwd|true)( |$)/;
const REVISION = '(?!\\S*\\.\\.)[\\w@][\\w./~^@{}-]*';
const REBASE = new RegExp(`^rebase(?: -q| --autostash| --autosquash)*(?: --onto (${REVISION}))?(?: (${REVISION}))?$`);
const OPTION = `-[qxn]|--(?:no-edit|no-ff|ff-only|no-commit|squash|autostash)|-m ${WORD}`;
const BRINGS_COMMIT = new RegExp(`^(merge|cherry-pick|revert)(?: (?:${OPTION}))* (${REVISION})(?: (?:${OPTION}))*$`);
/** Where git notes the commits of an action that a conflict has stopped. */
const IN_PROGRESS = new Map([
  ['rebase', ['rebase-merge/onto', 'rebase-merge/orig-head']],
  ['merge', ['MERGE_HEAD']],
  ['cherry-pick', ['CHERRY_PICK_HEAD']],
  ['revert', ['REVERT_HEAD']],
]);

interface Repository extends GitFolders {
  git: string;
  env: NodeJS.ProcessEnv;
  /** The closed paths, from its top. */
  closed: string[];
  /** A checkout's history is an agent's to configure, so it is not read outside the sandbox. */
  isUsers: boolean;
}

/** Undefined if git fails. */
const ask = ({ git, top, env }: Repository, ...args: string[]): Promise<string | undefined> =>
  promisify(execFile)(git, args, { cwd: top, env }).then(
    ({ stdout }) => stdout.trimEnd(),
    () => undefined,
  );

async function runsHook(actions: string[], repository: Repository): Promise<boolean> {
  for (const verb of ['commit', 'push']) {
    if (!actions.some((action) => action.startsWith(verb))) continue;
    const hook = await ask(repository, 'rev-parse', '--git-path', `hooks/pre-${verb}`);
    if (hook === undefined || existsSync(resolve(repository.top, hook))) return true;
  }
  return false;
}

/** Besides HEAD, the commits between which an action moves. None for one that is not understood. */
function endsOfMove(action: string, { own }: Repository): string[] {
  const [, resumed = ''] = /^(\S+) --(?:continue|skip|abort)$/.exec(action) ?? [];
  if (resumed) {
    // The rest of a series of picks is not known.
    const files = existsSync(join(own, 'sequencer')) ? [] : (IN_PROGRESS.get(resumed) ?? []);
    return files.flatMap((name) => tryReadText(join(own, name))?.match(/^\w+/gm) ?? []);
  }
  const [isRebase, onto, upstream = '@{upstream}'] = REBASE.exec(action) ?? [];
  if (isRebase) return [upstream, onto ?? upstream];
  const [, verb, commit] = BRINGS_COMMIT.exec(action) ?? [];
  if (!commit) return [];
  return verb === 'merge' ? [commit] : [commit, `${commit}^`];
}

/** Whether an action moves among commits of which none changes a closed path. */
async function movesPastClosed(action: string, repository: Repository): Promise<boolean> {
  const ends = repository.isUsers ? endsOfMove(action, repository) : [];
  const changing = [...new Set(ends)].map((end) =>
    ask(
      repository,
      '--literal-pathspecs',
      'rev-list',
      '-1',
      '--full-history',
      `HEAD...${end}`,
      '--',
      ...repository.closed,
    ),
  );
  return ends.length > 0 && (await Promise.all(changing)).every((commit) => commit === '');
}

/** A hard reset would have to replace such a file, and would fail halfway. */
async function hasStagedClosed(repository: Repository): Promise<boolean> {
  const args = ['--literal-pathspecs', 'diff-index', '--cached', '--quiet', 'HEAD', '--', ...repository.closed];
  return repository.isUsers && (await ask(repository, ...args)) === undefined;
}

/** Git's everyday work gets stand-ins. Where it may run a program of the project's, they cannot be opened. */
export async function standInFor(command: string, repository: Repository): Promise<StandIn | undefined> {
  const actions = analyse(command)
    .parts.filter((part) => !WRITES_NOTHING.test(part))
    .map((part) => GIT.exec(part)?.[1] ?? '');
  const [moving, ...more] = actions.filter((action) => !STAYS_ON_COMMIT.some((pattern) => pattern.test(action)));
  if (moving === undefined && !(await runsHook(actions, repository))) return 'notice';
  if (moving !== undefined) {
    // The history is judged as it is now, so nothing may change it first.
    const isFirst = actions.find((action) => !MOVES_NO_REF.test(action)) === moving;
    if (!isFirst || more.length > 0 || !(await movesPastClosed(moving, repository))) return undefined;
  }
  return (await hasStagedClosed(repository)) ? undefined : 'sealed';
}
