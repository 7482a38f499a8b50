import { readArguments, withoutFence } from '../../protocol/format.ts';
import type { Feature, Feedback } from '../../runtime/index.ts';

const ARGUMENT_FIELDS = ['arguments', 'parameters', 'input', 'args'];
const CALL_FIELDS = ['name', 'tool', 'id', 'type', ...ARGUMENT_FIELDS];

const FEEDBACK: Feedback = {
  feedback: 'You wrote a tool call as text, so nothing ran. Use the tool-calling interface, or give your answer.',
  failure: { reason: 'no_result', detail: 'The model writes tool calls as text, so nothing ran.' },
};

/** JSON counts only if it names one of these tools, gives it arguments, and has no other field. */
export function isPrintedCall(reply: string, tools: string[]): boolean {
  const text = withoutFence(reply);
  if (text.endsWith('</tool_call>') || (text.endsWith('</function>') && text.includes('<function='))) return true;
  if (!/^[[{]/.test(text)) return false;
  const parsed = readArguments(text);
  const first = Object(Array.isArray(parsed) ? parsed[0] : parsed);
  const call: Record<string, unknown> = Object(first.function ?? first);
  const fields = Object.keys(call);
  return (
    tools.includes(String(call.name ?? call.tool)) &&
    fields.some((field) => ARGUMENT_FIELDS.includes(field)) &&
    fields.every((field) => CALL_FIELDS.includes(field))
  );
}

/** Small models sometimes print a tool call in place of making it. That is no answer, unless a schema asks for it. */
export const printedCalls: Feature = {
  attach: ({ launch }) =>
    launch.schema ? undefined : { review: (reply) => (isPrintedCall(reply, launch.tools) ? FEEDBACK : undefined) },
};
