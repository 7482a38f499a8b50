import * as z from 'zod/mini';
import { runCommand } from '../../feature-kit/run-command.ts';
import { clip, clipStart } from '../../protocol/format.ts';
import { type Feature, type Feedback, Refusal, type RunHandle, type Verdict } from '../../runtime/index.ts';

const WAIVED = 'none';

const describeCheck = (command: string): string => `Your result is accepted only if this command passes: ${command}`;

/** A task's `check`: a command that must pass before its result is accepted. */
export const resultCheck: Feature = {
  taskOptions: {
    check: {
      schema: z.string(),
      summary: 'check: a command that must pass before its result is accepted.',
      change: {
        summary: `check replaces its check, and "${WAIVED}" waives it.`,
        announce: (command) =>
          command === WAIVED ? 'Your result needs no check now.' : describeCheck(String(command)),
      },
    },
  },

  plan({ options, launch, preamble }) {
    if (!options.check) return;
    launch.check = options.check as string;
    preamble.push(describeCheck(launch.check));
  },

  attach(run) {
    if (!run.parent) return undefined;
    return {
      review() {
        const command = (run.state.options.check as string | undefined) ?? run.launch.check;
        return command && command !== WAIVED ? runCheck(run, command) : undefined;
      },
    };
  },

  describeReport({ facts }, { saw }) {
    if (facts.checkPassed) saw.unshift('its check passed');
  },
};

/** Each final reply is checked once, whatever crashes meanwhile. */
async function runCheck(run: RunHandle, command: string): Promise<Verdict | Feedback> {
  const key = `check ${run.state.lastStep?.id}`;
  try {
    const { ran, text } = await run.once(key, { text: `Checking: ${command}`, check: command }, (context) =>
      runCommand(command, context),
    );
    const passed = ran?.exit === 0;
    run.append({ kind: 'note', text: `The check ${passed ? 'passed' : 'failed'}: ${command}` });
    if (passed) return { state: 'completed', facts: { checkPassed: true } };
    return {
      feedback: `The check \`${command}\` failed. Mend the cause, then give your whole report again.\n${text}`,
      failure: { reason: 'check', detail: `The check \`${command}\` still failed: ${clip(clipStart(text, 400), 400)}` },
    };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { state: 'failed', reason: 'check', detail: `Its check could not be run. ${error.message}` };
  }
}
