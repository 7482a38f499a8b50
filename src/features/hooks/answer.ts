// What a hook's exit code and output mean. Every product's words are understood from every hook.
import { clip } from '../../protocol/format.ts';
import { isJsonObject, type JsonObject } from '../../settings/json.ts';
import type { Hook } from './hook.ts';

/** Between a hook's two streams, in the text that goes on record. */
export const STDERR_MARK = '\n[stderr]\n';
const BLOCKS = 2;
const REASON_CHARS = 10_000;

/** A hook's run, as it is on record. With no `exit`, `text` says why it did not finish. */
export interface Ran {
  text: string;
  exit: number | null;
  timedOut?: true;
}

export interface Answer {
  decision?: 'allow' | 'ask' | 'block';
  reason?: string;
  /** For the model. */
  context?: string;
  /** For the user. */
  message?: string;
  /** Other arguments for the call, and another result of it. */
  input?: JsonObject;
  output?: string;
  /** Why the agent must stop altogether. */
  halt?: string;
  /** Why it gave no answer. */
  failure?: string;
}

const objectOf = (value: unknown): JsonObject => (isJsonObject(value) ? value : {});
const firstText = (...values: unknown[]): string | undefined =>
  values.find((value): value is string => typeof value === 'string' && value.trim() !== '')?.trim();

function decisionIn(json: JsonObject, specific: JsonObject): Answer['decision'] {
  const granting = [
    specific.permissionDecision,
    json.permissionDecision,
    objectOf(specific.decision).behavior,
    json.behavior,
  ];
  const all = [...granting, json.decision, specific.decision, json.permission];
  if (all.includes('deny') || all.includes('block') || firstText(json.followup_message)) return 'block';
  if (all.includes('ask') || all.includes('defer')) return 'ask';
  // Cursor's and Gemini's scripts say "allow" when they only have no objection.
  return granting.includes('allow') || json.decision === 'approve' ? 'allow' : undefined;
}

function outputIn(json: JsonObject, specific: JsonObject): string | undefined {
  const output =
    specific.updatedToolOutput ?? specific.updatedMCPToolOutput ?? json.updated_mcp_tool_output ?? json.modifiedResult;
  if (output === undefined || output === null || typeof output === 'string') return output ?? undefined;
  const { stdout, content, textResultForLlm } = objectOf(output);
  return firstText(stdout, content, textResultForLlm) ?? JSON.stringify(output);
}

function fromJson(json: JsonObject, { event }: Hook): Answer {
  const specific = objectOf(json.hookSpecificOutput);
  const request = objectOf(specific.decision);
  const forUser = firstText(json.user_message, json.userMessage);
  const reasons = [
    specific.permissionDecisionReason,
    json.permissionDecisionReason,
    request.message,
    json.reason,
    specific.reason,
  ];
  const answer: Answer = {
    decision: decisionIn(json, specific),
    reason: firstText(...reasons, json.followup_message, json.agent_message, json.agentMessage, forUser, json.message),
    context: firstText(specific.additionalContext, json.additionalContext, json.additional_context),
    message: firstText(json.systemMessage, forUser),
    input: [
      specific.updatedInput,
      request.updatedInput,
      json.updated_input,
      json.modifiedArgs,
      specific.tool_input,
    ].find(isJsonObject),
    output: outputIn(json, specific),
  };
  if (json.continue !== false || 'permission' in json) return answer;
  const why = firstText(json.stopReason, answer.reason);
  return event === 'UserPromptSubmit'
    ? { ...answer, decision: 'block', reason: why }
    : { ...answer, halt: why ?? 'It gave no reason.' };
}

function fromStdout(stdout: string, hook: Hook, exit: number): Answer {
  // Copilot's scripts may print lines of progress first.
  const text = stdout.replace(/^\s*\{\s*"type"\s*:\s*"progress".*$/gm, '').trim();
  if (!text.startsWith('{')) {
    const isHeard =
      (hook.event === 'UserPromptSubmit' || hook.event === 'SessionStart') && /claude|codex/.test(hook.format);
    return isHeard && exit === 0 && text ? { context: text } : {};
  }
  try {
    return fromJson(JSON.parse(text), hook);
  } catch {
    return { failure: 'Its output begins with "{", but is not valid JSON.' };
  }
}

function failed(hook: Hook, failure: string, { exit, timedOut }: Ran): Answer {
  const isError = exit !== 0 && !timedOut;
  const blocks = hook.blocksOn === 'any failure' || (hook.blocksOn === 'error' && isError);
  return blocks ? { failure, decision: 'block', reason: `It failed. ${failure}` } : { failure };
}

export function readAnswer(hook: Hook, ran: Ran): Answer {
  const { text, exit } = ran;
  if (exit === null) return failed(hook, text, ran);
  const at = text.lastIndexOf(STDERR_MARK);
  const stdout = at < 0 ? text : text.slice(0, at);
  const stderr = at < 0 ? '' : text.slice(at + STDERR_MARK.length).trim();
  const { failure, ...answer } = fromStdout(stdout, hook, exit);
  if (exit === BLOCKS) {
    const reason = answer.reason ?? firstText(stderr, stdout)?.slice(0, REASON_CHARS).toWellFormed();
    return { ...answer, decision: 'block', reason };
  }
  if (answer.decision === 'block') return answer;
  if (exit === 0) return failure ? failed(hook, failure, ran) : answer;
  const why = `It exited with ${exit}${stderr ? `: ${clip(stderr, 300)}` : '.'}`;
  return { ...answer, ...(answer.decision === 'allow' && { decision: undefined }), ...failed(hook, why, ran) };
}
