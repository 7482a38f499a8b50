// Which commands may be shown stand-ins. Any other program could copy one, build from it, or commit it with a git that
// lacks the filter. And a git that believes in one would begin to change branch, and fail halfway at the closed file.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { analyse } from '../shell/parse.ts';

const WORD = `(?:"[^"]*"|'[^']*'|[^\\s"'])+`;
const GIT = new RegExp(`^git(?: --no-pager| -C ${WORD}| -c user\\.${WORD})* (.*)`, 's');
/** What git does without bringing another commit's files into the folder. */
const STAYS_ON_COMMIT = [
  /^(status|diff|log|show|grep|blame|ls-files|rev-parse|branch|tag|remote|fetch|push|add|commit)( |$)/,
  /^stash(?! branch)( |$)/,
  /^(checkout|switch)( -q)? -q?[bc] \S+$/,
  /^reset(?!.* --(hard|merge|keep))( |$)/s,
];
const WRITES_NOTHING = /^(cd|cat|head|tail|wc|grep|cut|tr|ls|echo|printf|pwd|true)( |$)/;

async function hasHook(name: string, git: string, top: string, env: NodeJS.ProcessEnv): Promise<boolean> {
  const asking = promisify(execFile)(git, ['rev-parse', '--git-path', `hooks/${name}`], { cwd: top, env });
  return asking.then(
    ({ stdout }) => existsSync(resolve(top, stdout.trimEnd())),
    () => true,
  );
}

/** Whether a command is git's everyday work, and runs no program of the project's. */
export async function isPlainGit(command: string, git: string, top: string, env: NodeJS.ProcessEnv): Promise<boolean> {
  const actions = analyse(command)
    .parts.filter((part) => !WRITES_NOTHING.test(part))
    .map((part) => GIT.exec(part)?.[1] ?? '');
  if (!actions.every((action) => STAYS_ON_COMMIT.some((pattern) => pattern.test(action)))) return false;
  for (const verb of ['commit', 'push']) {
    if (actions.some((action) => action.startsWith(verb)) && (await hasHook(`pre-${verb}`, git, top, env)))
      return false;
  }
  return true;
}
