import { createHash } from 'node:crypto';
import { clip, plural } from '../../../protocol/format.ts';
import type { Check, GoalProgress } from '../../../protocol/modes.ts';
import { UNKNOWN } from '../../../runtime/calls/calls.ts';
import { Refusal } from '../../../runtime/calls/gate.ts';
import { runOwnCommand } from '../../../runtime/calls/own-command.ts';
import type { Run } from '../../../runtime/run/run.ts';
import type { Verdict } from '../../../runtime/services.ts';
import {
  advance,
  contextUnder,
  hasUserMail,
  isUndisturbed,
  leaveMode,
  type Mode,
  type Standing,
  standingOf,
  taskEntries,
} from '../mode.ts';
import { outputOf, review, wordCheck } from './review.ts';
import { changesBetween, dropKeptTree, keepTree, treeNow } from './trees.ts';

const IDLE_ROUNDS = 3;
const RULE = 'Never weaken, skip or special-case a check or a test to make it pass.';
/** Test runners print how long they took and when, which differs even when nothing else does. */
const TIMES = /(?<![\d.])[\d.]+ ?(?:[mµn]?s|secs?|seconds)\b|\d\d:\d\d[\d:.]*|duration_ms:? [\d.]+/g;
const ENDINGS = { impossible: 'Impossible', blocked: 'Blocked', stalled: 'Stalled', out_of_rounds: 'Out of rounds' };

type Goal = Standing<GoalProgress>;

const standing = (run: Run): Goal | undefined => standingOf<GoalProgress>(run, 'goal');
const commandsOf = ({ session }: Run): string[] => session.settings().get('goal.verify');
const isBeingJudged = ({ progress: { phase } }: Goal): boolean => phase === 'checking' || phase === 'reviewing';

function beginRound(run: Run, progress: Omit<GoalProgress, 'mode' | 'phase' | 'rounds'>): void {
  const rounds = run.session.settings().get('goal.rounds');
  const text = `Round ${progress.round} of ${rounds}${progress.reason ? `. ${progress.reason}` : ''}`;
  advance(run, { ...progress, mode: 'goal', phase: 'working', rounds }, text);
}

function giveUp(run: Run, progress: GoalProgress, phase: keyof typeof ENDINGS, reason: string): Verdict {
  advance(run, { ...progress, phase, reason }, `Goal not met: ${ENDINGS[phase].toLowerCase()}.`);
  return phase === 'stalled'
    ? { state: 'failed', reason: 'stalled', detail: reason }
    : { state: 'failed', reason: 'not_met', detail: `${ENDINGS[phase]}. ${reason}` };
}

/** Whether any call of the agent's has succeeded in this round. */
function hasActed(run: Run): boolean {
  const entries = taskEntries(run);
  const round = entries.slice(
    entries.findLastIndex((each) => each.kind === 'note' && each.progress?.phase === 'working'),
  );
  const calls = new Set(round.flatMap((entry) => (entry.kind === 'call' ? entry.id : [])));
  return round.some((entry) => entry.kind === 'result' && !entry.error && calls.has(entry.call));
}

/** The round has fallen short: the agent is told why, unless that was its last chance. */
function sendBack(run: Run, was: GoalProgress, tree: string, reason: string, feedback: string): Verdict | undefined {
  const state = [tree, ...was.checks.map((check) => outputOf(run, check).replace(TIMES, ''))];
  const mark = createHash('sha256').update(state.join('\0')).digest('base64url');
  const progress = { ...was, mark, reason, idle: mark === was.mark || !hasActed(run) ? was.idle + 1 : 0 };
  if (progress.idle >= IDLE_ROUNDS)
    return giveUp(run, progress, 'stalled', `${IDLE_ROUNDS} rounds in a row made no progress. ${reason}`);
  if (progress.round >= run.session.settings().get('goal.rounds'))
    return giveUp(run, progress, 'out_of_rounds', `After ${plural(progress.round, 'round')}: ${reason}`);
  beginRound(run, { ...progress, round: progress.round + 1 });
  return void run.nudge(`The goal is not met yet. Mend the cause, then reply again. ${RULE}\n\n${feedback}`);
}

/** One that a crash cut short is not run again: the agent hears that its outcome is unknown. */
async function runCheck(run: Run, note: number, { command }: Check): Promise<Check> {
  const result = run.tally.started.has(note)
    ? { text: UNKNOWN, error: true }
    : await runOwnCommand(command, contextUnder(run, note));
  const { id } = run.append({ kind: 'result', call: note, ...result });
  run.signal.throwIfAborted();
  return { command, passed: result.ran?.exit === 0, output: id };
}

/** Runs the checks that this round has not, each under a note of its own. */
async function runChecks(run: Run, goal: Goal): Promise<GoalProgress> {
  const resumes = goal.progress.phase === 'checking';
  let { checks } = goal.progress;
  if (!resumes) checks = commandsOf(run).map((command) => ({ command }));
  const first = checks.findIndex(({ passed }) => passed === undefined);
  for (const [index, check] of checks.entries()) {
    if (check.passed !== undefined) continue;
    const progress = { ...goal.progress, phase: 'checking', checks, reason: undefined } as const;
    const { id } = resumes && index === first ? goal : advance(run, progress, `Checking: ${check.command}`);
    checks = checks.with(index, await runCheck(run, id, check));
  }
  return { ...goal.progress, checks };
}

async function judgeRound(run: Run, goal: Goal): Promise<Verdict | undefined> {
  // Taken first: with no await between the last check's result and the next note, a crash cannot part them.
  const tree = await treeNow(run);
  let { id, progress } = goal;
  if (progress.phase !== 'reviewing') {
    progress = await runChecks(run, goal);
    const failed = progress.checks.filter(({ passed }) => !passed);
    const reason = `Failed: ${clip(failed.map(({ command }) => command).join(', '), 300)}`;
    if (failed.length > 0)
      return sendBack(run, progress, tree, reason, failed.map((check) => wordCheck(run, check)).join('\n\n'));
    ({ id, progress } = advance(run, { ...progress, phase: 'reviewing', reason: undefined }, 'Reviewing the work'));
  }
  const changes = await changesBetween(run, progress.base, tree, commandsOf(run));
  const { verdict, reason, failure } = await review(run, id, progress.checks, changes);
  progress = { ...progress, tests: changes.tests };
  if (failure) return failure;
  if (verdict === 'impossible' || verdict === 'blocked') return giveUp(run, progress, verdict, reason);
  if (verdict === 'not_met')
    return sendBack(
      run,
      progress,
      tree,
      `Not met: ${clip(reason, 300)}`,
      `A reviewer who saw the diff says: ${reason}`,
    );
  // What the user has said meanwhile is part of the goal, and so is a check that was added during a pause.
  const isUnchecked = commandsOf(run).some((wanted) => !progress.checks.some(({ command }) => command === wanted));
  if (hasUserMail(run) || isUnchecked) return void beginRound(run, progress);
  advance(run, { ...progress, phase: 'met', reason }, `Goal met in ${plural(progress.round, 'round')}. ${reason}`);
  if (changes.tests.length > 0)
    run.append({ kind: 'note', warns: true, text: `Test files were changed: ${clip(changes.tests.join(', '), 1000)}` });
  leaveMode(run);
  dropKeptTree(run);
  return { state: 'completed' };
}

export const goal: Mode = {
  extras(run) {
    const checks = commandsOf(run).map((command) => `\n- ${command}`);
    const checking =
      checks.length > 0 ? ` Before that, the runtime runs these checks, which must pass:${checks.join('')}` : '';
    return {
      prompt: `Goal mode: the user's message is a goal. Work until it is met. If it cannot be, say why. ${RULE} Each time you finish, a reviewer judges your changes.${checking}`,
    };
  },

  /** A goal that ended unmet and is taken up again gets its rounds anew, and is still judged from its first files. */
  async prepare(run) {
    const known = standing(run);
    if (known?.progress.phase === 'working') return;
    if (known && isBeingJudged(known)) return beginRound(run, known.progress);
    const base = known?.progress.base ?? (await treeNow(run));
    if (!known) await keepTree(run, base);
    beginRound(run, { round: 1, checks: commandsOf(run).map((command) => ({ command })), tests: [], base, idle: 0 });
  },

  isJudging(run) {
    const known = standing(run);
    return known !== undefined && isBeingJudged(known) && isUndisturbed(run, known);
  },

  async judge(run) {
    try {
      return await judgeRound(run, standing(run) as Goal);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return giveUp(run, (standing(run) as Goal).progress, 'blocked', 'A check was not allowed to run.');
    }
  },
};
