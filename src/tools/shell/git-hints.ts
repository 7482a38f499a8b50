import { basename } from 'node:path';
import type { CommandResult } from '../workspace.ts';
import type { CommandPlan } from './plan.ts';

const HINTS: [RegExp, string][] = [
  [
    /gpg failed to sign|unable to sign the tag|(Couldn't (load|find)|Load key|ssh-keygen|1Password)[\s\S]*failed to write commit object/,
    'Git is set to sign, and the sandbox hides the user\'s keys and key agents. To sign, retry with access "full". Do not turn signing off unless the user agrees.',
  ],
  [
    /could not (write|lock) config file|unable to write upstream branch|update of config-file failed/i,
    'The sandbox keeps git\'s config read-only here, so that setting was not saved, whatever git says: a new branch has no upstream. Name the remote and the branch in later commands, or set it with access "full".',
  ],
  [
    /^fatal: could not read (Username|Password)|(^ssh: |\(publickey|^Host key verification failed)[\s\S]*^fatal: Could not read from remote/m,
    'The sandbox hides the user\'s SSH keys and git credentials, and access "network" does not bring them. Retry with access "full".',
  ],
  [
    /remote unpack failed: unable to create temporary object directory/,
    'That remote is a folder outside the workspace, which the sandbox keeps read-only. Retry with access "full".',
  ],
];

const TRIPPED_ON_DENIED = /\.lock'?: Read-only file system|cannot (rebase|pull with rebase): You have unstaged/;
const OPENED_STAND_IN = /^error: open\(".*"\): Permission denied$/m;
const SPEAKS_OF_FILE = /^(error|fatal|warning): |^[ M][MT] |^M?\t|: Permission denied$/;

/** Git takes a closed file for changed, or stops at it. A model that believed it might discard the user's real change. */
function deniedHint({ output, hiddenFromGit = [] }: CommandResult, command: string): string | undefined {
  if (hiddenFromGit.length === 0) return undefined;
  const lines = output.split('\n').filter((line) => SPEAKS_OF_FILE.test(line));
  const isNamedIn = (line: string) => (path: string) => line.includes(basename(path));
  const named = lines.flatMap((line) => hiddenFromGit.find(isNamedIn(line)) ?? []).at(-1);
  const isOfGit = /\bgit\s/.test(command) || /^fatal: /m.test(output);
  if (!(named && isOfGit) && !TRIPPED_ON_DENIED.test(output)) return undefined;
  // A fresh index does not vouch for the file yet, and plain git brings it up to date.
  const remedy = OPENED_STAND_IN.test(output)
    ? 'Run git status by itself, then try once more.'
    : "Git's status, diff, add, stash and commit pass over it in a command with no other program, as does a merge, rebase or pick by itself that leaves it alone.";
  return `A deny rule hides ${named ?? hiddenFromGit[0]}, so git may wrongly call it changed. ${remedy} Else name the files to work on, or retry with access "full".`;
}

/** Git does not say that the sandbox was in its way, and may even exit with 0. */
export function gitHint(result: CommandResult, { confinement, intent }: CommandPlan): string | undefined {
  if (confinement === 'full') return undefined;
  const isReadOnly = confinement === 'read';
  if (isReadOnly && /Read-only file system/.test(result.output)) return undefined;
  return HINTS.find(([sign]) => !isReadOnly && sign.test(result.output))?.[1] ?? deniedHint(result, intent.subject);
}
