// A job has no model to understand a message. It obeys two orders, in the ways that people word them.

export interface Message {
  /** `resume` asks for no more than any message does: that the job goes on. */
  order?: 'retry' | 'rest' | 'resume';
  /** What is left to add to the workers' instruction. */
  addition: string;
}

/** An order has no other words than these, so that "Retry a fetch that fails" is an instruction. */
const ORDER_WORDS = new Set(
  `please ok okay now yes just can could would you lets thanks the all those these them it any that which have has of with
  on ahead too also once more one time again do run go try process finish complete continue resume proceed carry keep going
  retry rerun redo reprocess repeat row rows ones items entries job file failed failing failure failures errored error errors
  remaining rest other others everything whole`.split(/\s+/),
);
const REPEATS = /\b(retry|rerun|redo|reprocess|repeat|again|once more|one more time)\b/;
const FAILED = /\b(fail|error)/;
const ACTS = /\b(do|run|go|try|process|finish|complete|continue|resume|proceed|carry|keep)\b/;
const THE_REST = /\b(remaining|rest|others?|all|everything|whole)\b/;
const PLEASANTRY = /^((please|ok|okay|yes|thanks|thank you)\b\W*)+/i;
/** Where an order ends, as in "Retry the failed rows, but answer in French". */
const CLAUSE_END = /[,.;:!?\n]\s*(?:(?:but|and)\b)?|\b(?:but|and)\b/i;

function orderIn(clause: string): Message['order'] {
  const words = clause.toLowerCase().replace(/[-'’]/g, '').split(/\s+/).filter(Boolean);
  if (!words.every((word) => ORDER_WORDS.has(word))) return undefined;
  const text = words.join(' ');
  // Rows that have a result are never done again, so "redo everything" is no order that a job can obey.
  if (REPEATS.test(text)) return FAILED.test(text) || !THE_REST.test(text) ? 'retry' : undefined;
  if (!ACTS.test(text)) return undefined;
  if (FAILED.test(text)) return 'retry';
  return THE_REST.test(text) ? 'rest' : 'resume';
}

export function readMessage(message: string): Message {
  const text = message.trim().replace(PLEASANTRY, '');
  const end = CLAUSE_END.exec(text);
  const order = orderIn(text.slice(0, end?.index));
  if (!order) return { addition: message.trim() };
  const after = end ? text.slice(end.index + end[0].length).trim() : '';
  return { order, addition: after.replace(PLEASANTRY, '') };
}
