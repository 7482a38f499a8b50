import type { CommandResult } from '../workspace.ts';

const HINTS: [RegExp, string][] = [
  [
    /gpg failed to sign|unable to sign the tag|(Couldn't (load|find)|Load key|ssh-keygen|1Password)[\s\S]*failed to write commit object/,
    'Git is set to sign, and the sandbox hides the user\'s keys and key agents. To sign, retry with access "full". Do not turn signing off unless the user agrees.',
  ],
  [
    /could not (write|lock) config file|unable to write upstream branch|update of config-file failed/i,
    'The sandbox keeps git\'s config read-only here, so that setting was not saved, whatever git says: a new branch has no upstream. Name the remote and the branch in later commands, or set it with access "full".',
  ],
];

const TRIPPED_ON_DENIED = /\.lock'?: Read-only file system|unsupported file type|can only add regular files/;
const NAME_GIT =
  'A deny rule hides files that git tracks, so git works only in a command that names it. Begin the command with `git status &&`.';

/** Git does not say that the sandbox was in its way, and may even exit with 0. */
export function gitHint({ output, hindersGit }: CommandResult): string | undefined {
  if (hindersGit && TRIPPED_ON_DENIED.test(output)) return NAME_GIT;
  return HINTS.find(([sign]) => sign.test(output))?.[1];
}
