import { UserError } from '../../protocol/errors.ts';
import { withoutFence } from '../../protocol/format.ts';
import type { Feedback, Verdict } from '../../runtime/index.ts';
import { schemaProblems } from '../../tools/json-schema.ts';

/** The text inside the one code fence, whatever is said around it. */
function onlyCodeBlock(text: string): string | undefined {
  const pieces = text.split(/^```\w*[^\S\n]*$/m);
  return pieces.length === 3 ? pieces[1]?.trim() : undefined;
}

export function reviewAgainstSchema(reply: string, schema: object): Verdict | Feedback {
  const json = onlyCodeBlock(reply) ?? withoutFence(reply);
  let problems: string | undefined;
  try {
    problems = schemaProblems(json, schema);
  } catch (error) {
    if (error instanceof UserError) return { state: 'failed', reason: 'schema', detail: error.message };
    throw error;
  }
  if (!problems) return { state: 'completed', result: json };
  return {
    feedback: `Your result does not match the schema: ${problems}\nReply with only the corrected JSON.`,
    failure: { reason: 'schema', detail: `Its result did not match the schema: ${problems}` },
  };
}
