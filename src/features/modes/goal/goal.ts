import { hash } from 'node:crypto';
import { runCommand } from '../../../feature-kit/run-command.ts';
import { clip, plural } from '../../../protocol/format.ts';
import type { Check, GoalProgress } from '../../../protocol/modes.ts';
import { type Feedback, Refusal, type RunHandle, type RunHooks, type Verdict } from '../../../runtime/index.ts';
import {
  hasUserMail,
  isUndisturbed,
  latestProgress,
  leaveMode,
  type ProgressNote,
  recordProgress,
  taskEntries,
} from '../progress.ts';
import { changesOfGoal, markOfFiles } from './changes.ts';
import { checkOutput, renderCheck, review } from './review.ts';

const IDLE_ROUNDS = 3;
const RULE = 'Never weaken, skip or special-case a check or a test to make it pass.';
/** Test runners print how long they took and when, which differs even when nothing else does. */
const TIMES = /(?<![\d.])[\d.]+ ?(?:[mµn]?s|secs?|seconds)\b|\d\d:\d\d[\d:.]*|duration_ms:? [\d.]+/g;
const ENDINGS = { impossible: 'Impossible', blocked: 'Blocked', stalled: 'Stalled', out_of_rounds: 'Out of rounds' };

type Goal = ProgressNote<GoalProgress>;

const latestGoal = (run: RunHandle): Goal | undefined => latestProgress<GoalProgress>(run, 'goal');
const checkCommands = ({ chat }: RunHandle): string[] => chat.settings().get('goal.verify');
const isBeingJudged = ({ progress: { phase } }: Goal): boolean => phase === 'checking' || phase === 'reviewing';

const lastRound = ({ chat }: RunHandle, { roundsBefore = 0 }: Pick<GoalProgress, 'roundsBefore'>): number =>
  roundsBefore + chat.settings().get('goal.rounds');

function beginRound(run: RunHandle, progress: Omit<GoalProgress, 'mode' | 'phase' | 'rounds'>): void {
  const { round, reason } = progress;
  const rounds = lastRound(run, progress);
  const text = `${reason ? `Round ${round - 1} fell short. ${reason.replace(/\.?$/, '.')} ` : ''}Round ${round} of ${rounds} begins.`;
  recordProgress(run, { ...progress, mode: 'goal', phase: 'working', rounds }, text);
}

function giveUp(run: RunHandle, progress: GoalProgress, phase: keyof typeof ENDINGS, reason: string): Verdict {
  recordProgress(run, { ...progress, phase, reason }, `Goal not met: ${ENDINGS[phase].toLowerCase()}.`);
  return phase === 'stalled'
    ? { state: 'failed', reason: 'stalled', detail: reason }
    : { state: 'failed', reason: 'not_met', detail: `${ENDINGS[phase]}. ${reason}` };
}

/** Whether any call of the agent's has succeeded in this round. */
function hasActed(run: RunHandle): boolean {
  const entries = taskEntries(run);
  const round = entries.slice(
    entries.findLastIndex((each) => each.kind === 'note' && each.progress?.phase === 'working'),
  );
  const calls = new Set(round.flatMap((entry) => (entry.kind === 'call' ? entry.id : [])));
  return round.some((entry) => entry.kind === 'result' && !entry.error && calls.has(entry.call));
}

/** The round has fallen short: the agent is told why, unless that was its last chance. */
function nextRound(
  run: RunHandle,
  was: GoalProgress,
  files: string,
  reason: string,
  feedback: string,
): Verdict | Feedback {
  const state = [files, ...was.checks.map((check) => checkOutput(run, check).replace(TIMES, ''))];
  const mark = hash('sha256', state.join('\0'), 'base64url');
  const progress = { ...was, mark, reason, idle: mark === was.mark || !hasActed(run) ? was.idle + 1 : 0 };
  if (progress.idle >= IDLE_ROUNDS)
    return giveUp(run, progress, 'stalled', `${IDLE_ROUNDS} rounds in a row made no progress. ${reason}`);
  if (progress.round >= lastRound(run, progress))
    return giveUp(run, progress, 'out_of_rounds', `After ${plural(progress.round, 'round')}: ${reason}`);
  beginRound(run, { ...progress, round: progress.round + 1 });
  return { feedback: `The goal is not met yet. Mend the cause, then reply again. ${RULE}\n\n${feedback}` };
}

/** Each check runs once for each final reply. One that a crash cut short has an unknown outcome, and so fails. */
async function runChecks(run: RunHandle, progress: GoalProgress): Promise<Check[]> {
  let checks: Check[] = checkCommands(run).map((command) => ({ command }));
  for (const [index, { command }] of checks.entries()) {
    const key = `goal check ${run.state.lastStep?.id} ${index} ${hash('sha256', command, 'base64url')}`;
    const note = {
      text: `Checking: ${command}`,
      check: command,
      progress: { ...progress, phase: 'checking', checks, reason: undefined },
    } as const;
    const { id, ran } = await run.once(key, note, (context) => runCommand(command, context));
    checks = checks.with(index, { command, passed: ran?.exit === 0, output: id });
  }
  return checks;
}

/** Its steps are durable, so after a stop or a crash it is simply begun again. */
async function judgeRound(run: RunHandle, round: GoalProgress): Promise<Verdict | Feedback | undefined> {
  const files = await markOfFiles(run);
  let progress = { ...round, checks: await runChecks(run, round) };
  const failed = progress.checks.filter(({ passed }) => !passed);
  if (failed.length > 0) {
    const reason = `Failed: ${clip(failed.map(({ command }) => command).join(', '), 300)}`;
    return nextRound(run, progress, files, reason, failed.map((check) => renderCheck(run, check)).join('\n\n'));
  }
  const changes = await changesOfGoal(run, checkCommands(run));
  const { verdict, reason, failure } = await review(run, progress, changes);
  progress = { ...progress, tests: changes.tests, reason: undefined };
  if (failure) return failure;
  if (verdict === 'impossible' || verdict === 'blocked') return giveUp(run, progress, verdict, reason);
  if (verdict === 'not_met') {
    return nextRound(
      run,
      progress,
      files,
      `Not met: ${clip(reason, 300)}`,
      `A reviewer who saw the diff says: ${reason}`,
    );
  }
  // What the user has said meanwhile is part of the goal. The loop reads it next, so the run does not end here.
  if (hasUserMail(run)) {
    beginRound(run, progress);
    return undefined;
  }
  const hasNewCheck = checkCommands(run).some((wanted) => !progress.checks.some(({ command }) => command === wanted));
  if (hasNewCheck) return judgeRound(run, progress);
  recordProgress(
    run,
    { ...progress, phase: 'met', reason },
    `Goal met in ${plural(progress.round, 'round')}. ${reason}`,
  );
  if (changes.tests.length > 0)
    run.append({ kind: 'note', warns: true, text: `Test files were changed: ${clip(changes.tests.join(', '), 1000)}` });
  leaveMode(run);
  return undefined;
}

/** A goal that ended unmet and is taken up again gets as many rounds more, and is still judged from its first files. */
function beginGoal(run: RunHandle): void {
  const known = latestGoal(run);
  if (known?.progress.phase === 'working' || isReviewing(run)) return;
  if (known && isBeingJudged(known)) {
    beginRound(run, known.progress);
    return;
  }
  const roundsBefore = known?.progress.round ?? 0;
  const checks = checkCommands(run).map((command) => ({ command }));
  beginRound(run, { round: roundsBefore + 1, roundsBefore, checks, tests: [], idle: 0 });
}

function isReviewing(run: RunHandle): boolean {
  const known = latestGoal(run);
  return known !== undefined && isBeingJudged(known) && isUndisturbed(run, known);
}

export const goal = (run: RunHandle): RunHooks => ({
  prompt() {
    const checks = checkCommands(run).map((command) => `\n- ${command}`);
    const checking =
      checks.length > 0 ? ` Before that, the runtime runs these checks, which must pass:${checks.join('')}` : '';
    return `Goal mode: the user's message is a goal. Work until it is met. If it cannot be, say why. ${RULE} Each time you finish, a reviewer judges your changes.${checking}`;
  },

  start: async () => beginGoal(run),
  isReviewing: () => isReviewing(run),

  async review() {
    const progress = (): GoalProgress => (latestGoal(run) as Goal).progress;
    try {
      return await judgeRound(run, progress());
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return giveUp(run, progress(), 'blocked', 'A check was not allowed to run.');
    }
  },
});
