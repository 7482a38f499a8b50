import { UserError } from '../../protocol/errors.ts';
import { jsonIn } from '../../protocol/format.ts';
import type { Feedback, Verdict } from '../../runtime/index.ts';
import { schemaProblems } from '../../tools/json-schema.ts';

export function reviewAgainstSchema(reply: string, schema: object): Verdict | Feedback {
  const json = jsonIn(reply);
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
