import type { Intent } from '../../protocol/access.ts';

const REWRITES =
  /^git (stash(?! (list|show)\b)|reset|checkout|switch|restore|clean|rebase|merge|pull|revert|cherry-pick|am|bisect|read-tree|checkout-index|sparse-checkout)( |$)/;
/** A dry run, or a new branch at the present commit. */
const HARMLESS = /^git (clean (.* )?(-[a-z]*n[a-z]*|--dry-run)( |$)|(checkout -b|switch -c) \S+$)/;

/** Whether a command has git rewrite working files, and so could sweep away the edits of others in the folder. */
export const rewritesWorkingTree = ({ tool, effect, aliases = [] }: Intent): boolean =>
  tool === 'bash' && effect !== 'read' && aliases.some((command) => REWRITES.test(command) && !HARMLESS.test(command));
