import { askLine } from '../../../cli/ask-line.ts';
import { type CompareFlags, compareFromFlags } from '../../../cli/compare-flags.ts';
import { findAgent } from '../../../cli/find.ts';
import { type FollowOptions, follow, inTerminal, isAttended } from '../../../cli/follow/follow.ts';
import { readPrompt } from '../../../cli/input.ts';
import { commandLine } from '../../../cli/invocation.ts';
import { EXIT, escapeControls, printJson, printPatch, say, toJson } from '../../../cli/output.ts';
import { finishDespiteSignal } from '../../../cli/signals.ts';
import { agentLabel } from '../../../cli/text/agents.ts';
import { describeRewind } from '../../../cli/text/rewind.ts';
import { withApp } from '../../../cli/with-app.ts';
import type { Agent } from '../../../protocol/agent.ts';
import { UserError } from '../../../protocol/errors.ts';
import type { RewindOutcome, RewindPoint } from '../../../protocol/rewind.ts';

interface RewindFlags extends RewindPoint {
  filesOnly?: boolean;
  conversationOnly?: boolean;
  undo?: boolean;
  dryRun?: boolean;
  yes?: boolean;
  json?: boolean;
}

interface RetryFlags extends RewindPoint, FollowOptions, CompareFlags {
  message?: string;
  edit?: boolean;
  model?: string;
  keepFiles?: boolean;
  yes?: boolean;
}

function requirePoint({ turn, step }: RewindPoint, agent: Agent): RewindPoint {
  if (turn || step) return { turn, step };
  throw new UserError(`Give --turn or --step. \`${commandLine('history', agent.id, '--steps')}\` lists them.`);
}

function tell(outcome: RewindOutcome, agent: Agent): void {
  process.stderr.write(`${escapeControls(describeRewind(outcome, agent).join('\n'))}\n`);
}

/** Shows the preview, and asks whether to go ahead. */
async function isConfirmed(preview: RewindOutcome, agent: Agent): Promise<boolean> {
  tell(preview, agent);
  if (preview.conflicts.length > 0) return false;
  const answer = (await askLine('Go ahead? [y/N] ')) ?? '';
  if (/^y(es)?$/i.test(answer.trim())) return true;
  say('Nothing was changed.');
  return false;
}

export function rewind(folder: string, id: string | undefined, flags: RewindFlags): Promise<number> {
  return withApp({ attended: false }, async (app) => {
    const { agent: named, chat } = findAgent(app.store, folder, id);
    const only = flags.filesOnly ? 'files' : flags.conversationOnly ? 'conversation' : undefined;
    const act = (dryRun?: boolean): Promise<RewindOutcome> =>
      flags.undo
        ? app.undoRewind(chat.id, { dryRun })
        : app.rewind(named.id, { ...requirePoint(flags, named), only, dryRun });
    const agentOf = (outcome: RewindOutcome): Agent => app.store.agents.get(outcome.agent) ?? named;
    if (inTerminal() && !flags.dryRun && !flags.yes && !flags.json) {
      const preview = await act(true);
      if (!(await isConfirmed(preview, agentOf(preview)))) return EXIT.failed;
    }

    finishDespiteSignal();
    const outcome = await act(flags.dryRun);
    const agent = agentOf(outcome);
    if (flags.json) printJson(outcome);
    else tell(outcome, agent);
    if (flags.dryRun && !flags.json) printPatch(outcome.files);
    if (outcome.done && !outcome.undo && !flags.json) {
      const words = agent.state === 'completed' ? ['MESSAGE'] : [];
      if (only !== 'files') say(`To go on: ${commandLine('run', '--resume', agent.id, ...words)}`);
      say(`To undo this: ${commandLine('rewind', chat.id, '--undo')}`);
    }
    return outcome.conflicts.length > 0 ? EXIT.failed : EXIT.ok;
  });
}

export async function retry(folder: string, id: string | undefined, flags: RetryFlags): Promise<number> {
  const { model, keepFiles, message, edit, yes, json } = flags;
  const compare = compareFromFlags(flags);
  if (edit && !flags.turn) throw new UserError("--edit changes a turn's message. Give --turn.");
  let text = message === undefined ? undefined : await readPrompt([message], 'ignored');
  return withApp({ attended: isAttended(flags) }, async (app) => {
    const { agent, chat } = findAgent(app.store, folder, id);
    const point = requirePoint(flags, agent);
    const preview = await app.rewind(agent.id, {
      ...point,
      only: keepFiles ? 'conversation' : undefined,
      dryRun: true,
    });
    const asks = inTerminal() && !yes && !json;
    if (asks && !(await isConfirmed(preview, agent))) return EXIT.failed;
    if (preview.conflicts.length > 0) {
      tell(preview, agent);
      return EXIT.failed;
    }
    if (edit) {
      const { editText } = await import('../../../cli/follow/edit-text.ts');
      text = await editText(text ?? preview.message ?? '', 'message.md');
      if (!text?.trim()) throw new UserError('The editor gave no message, so nothing was rewound.');
    }
    return follow(app, flags, {
      agent,
      async begin() {
        const outcome = await app.retry(agent.id, { ...point, text, model, compare, keepFiles });
        if (!outcome.done) throw new Error(describeRewind(outcome, agent).join(' '));
        if (!asks && !json) tell(outcome, agent);
        return chat.id;
      },
      elsewhere() {
        if (json) process.stdout.write(`${toJson({ type: 'sent', agent: agent.id })}\n`);
        else say(`${agentLabel(agent)} goes on in the process that holds its chat.`);
        return EXIT.ok;
      },
    });
  });
}
