import { basename, dirname } from 'node:path';
import type { PermissionMode } from '../../protocol/access.ts';
import { isToolsOwn } from '../sandbox/cache-names.ts';
import type { Outcome } from '../types.ts';
import type { CommandRequest, CommandResult, MissedHost } from '../workspace.ts';
import { gitHint } from './git-hints.ts';
import type { CommandPlan } from './plan.ts';

export const MAX_SECONDS = 3600;
export const NO_OUTPUT = '[No output.]';

const describeExit = (exit: number): string => `Exit code ${exit}.`;

/** A report without the remarks that say only how the command ended, for a text that takes its output in. */
export function printedBy({ text, ran }: Pick<Outcome, 'text' | 'ran'>): string {
  const remark = `[${describeExit(ran?.exit ?? 0)}]`;
  if (ran?.exit && text.endsWith(remark)) return text.slice(0, -remark.length).trimEnd();
  return text === NO_OUTPUT ? '' : text;
}

const READ_ONLY = /read-only file system|EROFS/i;
const REFUSED = /permission denied|not permitted|EACCES|EPERM|resource busy|^bwrap: |docker\.sock/im;
/** A checkout's big dependency folders are mounts. */
const EMPTIED = /^(?=.*(node_modules|venv|vendor))(?=.*(resource busy|EBUSY))/im;
const OFFLINE =
  /ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|UnknownHostException|could not resolve|name resolution|network is unreachable|connection refused|(failed|unable|couldn't) (to )?connect|fetch failed/i;

const RETRY_WRITING = 'To change the workspace, retry with access "write".';
const LISTED_PATHS = 3;

const FULL = /no space left on device|ENOSPC/i;

export const describeMemoryLimit = (megabytes?: number): string =>
  `Ended for using over ${megabytes} MB of memory, the user's sandbox.megabytes. Use less, as with fewer parallel jobs.`;

export const describeMissed = ({ host, why }: MissedHost): string =>
  `The sandbox did not reach ${host}: ${why.replace(/\.$/, '')}.`;

const LACKS_CREDENTIALS = /[Uu]nauthori[sz]ed|\bE?401\b|[A-Z]_(TOKEN|KEY|SECRET|PASSWORD|URL)\b/;

type Hint = Pick<Outcome, 'lacked'> & { hint: string };

function listPaths(paths: string[]): string {
  const more = paths.length - LISTED_PATHS;
  return paths.slice(0, LISTED_PATHS).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

function discardedHint({ discarded }: CommandResult): Hint | undefined {
  if (!discarded?.others.length) return undefined;
  const hint = `Read-only file system: its changes to ${listPaths(discarded.others)} were not kept. ${RETRY_WRITING}`;
  return { hint, lacked: 'write' };
}

/** A cache's files have long names that say nothing, so several in one folder go by the folder's. */
function byFolder(paths: string[]): string[] {
  const named = new Map<string, string>();
  for (const path of paths) {
    const folder = dirname(path);
    if (folder === '.') named.set(path, path);
    else named.set(folder, named.has(folder) ? `${folder}/` : path);
  }
  return [...named.values()];
}

/** A build's output or a report may be what the command was for. A tool's own cache matters only to a failure. */
function describeDiscardedCaches({ exit, discarded }: CommandResult): string | undefined {
  if (!discarded || discarded.others.length > 0) return undefined;
  const missed = discarded.caches.filter((path) => exit !== 0 || !isToolsOwn(path));
  if (missed.length === 0) return undefined;
  return `What it wrote to ${listPaths(byFolder(missed))} was thrown away. Only access "write" keeps it.`;
}

/** The denied path that an error in the output names. More access would only be a way around the rule. */
function findDenied({ output, denied = [] }: CommandResult): string | undefined {
  if (denied.length === 0) return undefined;
  const errors = output.split('\n').filter((line) => READ_ONLY.test(line) || REFUSED.test(line));
  const names = new Set(errors.flatMap((line) => line.split(/[\s/'"`‘’:]+/)));
  return denied.find((path) => names.has(basename(path)));
}

/** The retry to offer, if the output looks as though the sandbox was in the way. */
function sandboxHint(result: CommandResult, plan: CommandPlan, mode: PermissionMode): Hint | undefined {
  const { confinement, lacksFolders, readOnly } = plan;
  const { exit, output, missed } = result;
  const ofGit = gitHint(result, plan);
  if (ofGit) return { hint: ofGit };
  const denied = findDenied(result);
  if (denied) return { hint: `A deny rule covers ${denied}. Do not work around it.` };
  const offline = exit !== 0 && confinement !== 'network' && !missed?.length && OFFLINE.test(output);
  if (confinement === 'full' || !(offline || READ_ONLY.test(output) || (exit !== 0 && REFUSED.test(output)))) return;
  if (mode === 'read-only')
    return { hint: 'You are read-only: commands have no network and can write only in $TMPDIR.' };
  if (offline) {
    const limit = missed
      ? "The sandbox reaches other hosts only for programs that use $HTTPS_PROXY, and its localhost is the workspace's own."
      : 'The sandbox has no network: this machine allows it no proxy, so sandbox.hosts does not apply.';
    return { hint: `${limit} If more is needed, retry with access "network".`, lacked: 'network' };
  }
  const unkept = readOnly?.map((path) => basename(path)).find((name) => output.includes(name));
  if (unkept)
    return {
      hint: `${unkept} cannot be kept for Undo, so it is read-only. To change it, retry with access "full".`,
    };
  if (lacksFolders) {
    const hint =
      'Unasked, it writes only to the workspace and $TMPDIR. For sandbox.write, retry with access "network".';
    return { hint, lacked: 'network' };
  }
  return confinement === 'read'
    ? { hint: `The sandbox is read-only. ${RETRY_WRITING}`, lacked: 'write' }
    : {
        hint: 'The sandbox may have blocked this: it writes only to the workspace and $TMPDIR, and not to git\'s config or hooks. If more is needed, retry with access "full".',
      };
}

/** What would get a failed command past the hosts that it missed. Nothing does, once the user has said no. */
function lackedForHosts({ exit, missed = [] }: CommandResult): Outcome['lacked'] {
  if (exit === 0 || missed.length === 0) return undefined;
  if (missed.every(({ isAllowedNow }) => isAllowedNow)) return 'answer';
  return missed.every(({ needsNetwork }) => needsNetwork) ? 'network' : undefined;
}

export function report(
  result: CommandResult,
  plan: CommandPlan,
  request: CommandRequest,
  mode: PermissionMode,
): Outcome {
  const { exit, timedOut, outOfMemory, missed = [], output } = result;
  const { seconds, megabytes } = request;
  const command = plan.intent.subject;
  const { hint, lacked = lackedForHosts(result) } = discardedHint(result) ?? sandboxHint(result, plan, mode) ?? {};
  const wayOut = seconds < MAX_SECONDS ? 'Give a longer timeout, or use background.' : 'No command may take longer.';
  const notes = [
    timedOut && `Ended after ${seconds} s. ${wayOut}`,
    !timedOut && exit === null && (outOfMemory ? describeMemoryLimit(megabytes) : 'Ended before it finished.'),
    exit !== null && exit !== 0 && describeExit(exit),
    ...missed.map(describeMissed),
    describeDiscardedCaches(result),
    plan.aboutBackground,
    plan.detaches &&
      !/\bwait\b/.test(command) &&
      'What it started with & has ended with it. Use background to keep it.',
    EMPTIED.test(output)
      ? 'That folder is a mount, which only rm -r can remove, and nothing can rename. Use rm -rf, then go on.'
      : hint,
    plan.intent.contained &&
      exit !== 0 &&
      LACKS_CREDENTIALS.test(output) &&
      'It needed no approval, and so had none of the user\'s credentials. To ask for them, retry with access "network".',
    plan.confinement !== 'full' &&
      FULL.test(output) &&
      '/tmp, /var/tmp and /dev/shm are in memory, and each holds half of sandbox.megabytes. $TMPDIR is on disk.',
    plan.confinement !== 'full' &&
      /(>|tee|-o) ?\/tmp\/[^/\s]*(\s|$)/.test(command) &&
      '/tmp is emptied after each command. Use $TMPDIR.',
  ].filter(Boolean);
  const text = [output.trimEnd(), notes.length > 0 && `[${notes.join(' ')}]`].filter(Boolean).join('\n');
  return { text: text || NO_OUTPUT, error: exit !== 0, ran: { command, exit }, lacked };
}
