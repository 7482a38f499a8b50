import type { FailReason } from '../../protocol/agent.ts';
import { argumentsOf, clip, tailOf } from '../../protocol/format.ts';
import { contextFor, UNKNOWN } from '../calls/calls.ts';
import { Refusal } from '../calls/gate.ts';
import { runOwnCommand } from '../calls/own-command.ts';
import { NUDGES } from '../prompts.ts';
import { Failure } from '../run/failure.ts';
import type { Run } from '../run/run.ts';
import type { Verdict } from '../services.ts';

const REPAIRS = 2;
const CONTINUATIONS = 8;
const SCHEMA_MS = 5000;

/** Asks the model to mend its reply, or fails the run once it has had its chances. */
function sendBack(run: Run, about: FailReason, nudge: string, detail: string, chances = REPAIRS): undefined {
  if ((run.tally.nudges[about] ?? 0) >= chances) throw new Failure(about, detail);
  run.nudge(nudge, { about });
}

/** Has a reply go on that the output limit cut. */
export function continueReply(run: Run): void {
  sendBack(run, 'output_limit', NUDGES.cut, "Its answer was still cut by the model's output limit.", CONTINUATIONS);
}

/** Judges a final reply. Returns nothing if the model was asked to mend it. */
export async function accept(run: Run): Promise<Verdict | undefined> {
  const { launch, tally, agent } = run;
  const reply = tally.replies.last.trim();
  if (!reply) {
    const hasSaidSomething = tally.replies.result(true).text.trim();
    const wasAsked = !agent.parentId || tally.nudges.no_result;
    if (!hasSaidSomething || !wasAsked) return sendBack(run, 'no_result', NUDGES.blank, 'It gave no answer.');
  }
  const bare = (launch.schema && onlyBlock(reply)) ?? unwrapped(reply);
  if (launch.schema) {
    const problems = await schemaProblems(bare, launch.schema);
    const nudge = `Your result does not match the schema: ${problems}\nReply with only the corrected JSON.`;
    if (problems) return sendBack(run, 'schema', nudge, `Its result did not match the schema: ${problems}`);
  } else if (isPrintedCall(bare, launch.tools)) {
    return sendBack(run, 'no_result', NUDGES.printedCall, 'The model writes tool calls as text, so nothing ran.');
  }
  if (launch.check && !(await passesCheck(run, launch.check))) return undefined;
  return { state: 'completed', result: launch.schema && bare };
}

/** The text inside a code fence that wraps all of it. */
const unwrapped = (text: string): string => /^```\w*[^\S\n]*\n([\s\S]*)```$/.exec(text)?.[1]?.trim() ?? text;

/** The text inside the one code fence, whatever is said around it. */
function onlyBlock(text: string): string | undefined {
  const pieces = text.split(/^```\w*[^\S\n]*$/m);
  return pieces.length === 3 ? pieces[1]?.trim() : undefined;
}

function isPrintedCall(text: string, tools: string[]): boolean {
  if (text.endsWith('</tool_call>') || (text.endsWith('</function>') && text.includes('<function='))) return true;
  if (!/^[[{]/.test(text)) return false;
  const parsed = argumentsOf(text);
  const printed = Object(Array.isArray(parsed) ? parsed[0] : parsed);
  const { name, tool } = (printed.function ?? printed) as Record<string, unknown>;
  return tools.includes(String(name ?? tool));
}

export async function schemaProblems(text: string, schema: object): Promise<string | undefined> {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return 'it is not valid JSON.';
  }
  const { Validator } = await import('@cfworker/json-schema');
  const validator = new Validator(structuredClone(schema), '2020-12', false);
  const { errors } = await inTime(() => validator.validate(value));
  const problems = errors.map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`);
  return problems.length > 0 ? clip(problems.join(' '), 1000) : undefined;
}

let timed: object | undefined;

/** A schema's pattern can backtrack for ever, and would hold up every agent in the process. */
async function inTime<Value>(validate: () => Value): Promise<Value> {
  const { createContext, runInContext } = await import('node:vm');
  timed ??= createContext();
  try {
    return runInContext('validate()', Object.assign(timed, { validate }), { timeout: SCHEMA_MS });
  } catch (error) {
    if (Object(error).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw new Failure(
      'schema',
      `Checking it against the schema took over ${SCHEMA_MS / 1000} seconds. Simplify the schema's patterns.`,
    );
  }
}

/** The check is on record as a call made by the step that it judges. */
async function passesCheck(run: Run, command: string): Promise<boolean> {
  const { tally } = run;
  const call = tally.lastStep?.id ?? 0;
  if (tally.passedCheck === call) return true;
  const context = contextFor(run, call, call, Promise.resolve());
  const result = tally.started.has(call)
    ? { text: UNKNOWN, error: true }
    : await runOwnCommand(command, context).catch((error) => {
        throw error instanceof Refusal ? new Failure('check', `Its check could not be run. ${error.message}`) : error;
      });
  run.append({ kind: 'result', call, ...result });
  run.signal.throwIfAborted();
  const passed = tally.passedCheck === call;
  run.append({ kind: 'note', text: `The check ${passed ? 'passed' : 'failed'}: ${command}` });
  const nudge = `The check \`${command}\` failed. Mend the cause, then give your whole report again.\n${result.text}`;
  if (!passed)
    sendBack(run, 'check', nudge, `The check \`${command}\` still failed: ${clip(tailOf(result.text, 400), 400)}`);
  return passed;
}
