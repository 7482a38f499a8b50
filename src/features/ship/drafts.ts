// First words for a commit, a branch and a pull request, from what the chat has said already. No model is called.
import { parseCompare } from '../../protocol/compare.ts';
import { clip, withoutFence } from '../../protocol/format.ts';
import { DRAFT_REQUEST, type Draft } from '../../protocol/ship.ts';
import { parseSlashCommand } from '../../protocol/slash-commands.ts';
import type { RecordedTurn } from '../../protocol/steps.ts';
import type { LoggedCommit } from './repository.ts';

const SUBJECT_CHARS = 72;
const BODY_CHARS = 2000;
const BRANCH_WORDS = 6;
/** A shorter reply, such as "Done.", says nothing of the change. */
const LEAST_BODY_CHARS = 30;

const closingWords = (turn: RecordedTurn): string =>
  (turn.steps.at(-1)?.entries ?? [])
    .flatMap((entry) => (entry.kind === 'text' ? entry.text : []))
    .join('')
    .trim();

function subjectOf(prompt: string): string {
  const [sentence = ''] = prompt.trim().split(/\n|(?<=[.?!])\s/);
  const order = sentence.replace(/^((can|could|would) you |please,? )+/i, '').replace(/[.?!:]+$/, '');
  // A first word such as `parse_size` or `useState` is a name in the code.
  const subject = order.replace(/^\p{Ll}(?=[\p{Ll}'-]*[,:]?( |$))/u, (first) => first.toUpperCase());
  return clip(subject, SUBJECT_CHARS);
}

function taskOfComparison(args: string): string {
  try {
    return parseCompare(args).task;
  } catch {
    return ''; // It was mistyped, and the edits are a merge of earlier work.
  }
}

/** What a `/NAME` was asked to do. */
function requestIn(command: string): string {
  const { name = '', args = '' } = parseSlashCommand(command) ?? {};
  if (name === 'compare') return taskOfComparison(args);
  return `${name.replaceAll('-', ' ')} ${/^[[{]/.test(args) ? '' : args}`;
}

/**
 * The agent's own, if it was asked for one after these edits. Else the request that led to them, and the reply to it.
 * A secret that the user told the chat must not be published with it, so `mask` sees each text before it is cut.
 */
export function draftMessage(turns: RecordedTurn[], edits: number[], mask: (text: string) => string): string {
  const [first, last] = [edits.reduce((a, b) => Math.min(a, b), Infinity), edits.reduce((a, b) => Math.max(a, b), 0)];
  if (edits.length === 0) return '';
  const asked = turns.findLast(({ message }) => message.id > last && message.text === DRAFT_REQUEST);
  const written = asked && mask(withoutFence(closingWords(asked)));
  if (written) return written;
  const turn = turns.findLast(({ message }) => message.id < first);
  if (!turn) return '';
  const request = mask(turn.message.typed ?? turn.message.text);
  // The answer of a comparison or a workflow is a report, and no commit's body.
  if (turn.message.answeredByCommand) return subjectOf(requestIn(request));
  const reply = mask(closingWords(turn));
  const body = reply.length >= LEAST_BODY_CHARS && reply.length <= BODY_CHARS ? reply : '';
  return `${subjectOf(turn.message.typed ? requestIn(request) : request)}\n\n${body}`.trim();
}

export function draftBranch(message: string): string {
  const [subject = ''] = message.toLowerCase().split('\n');
  return (subject.match(/[\p{L}\p{N}]+/gu) ?? ['changes']).slice(0, BRANCH_WORDS).join('-');
}

/** `commits` are the branch's own, newest first. */
export function draftPullRequest(commits: LoggedCommit[]): Draft {
  const [first, ...later] = commits.toReversed();
  const list = later.map(({ subject }) => `- ${subject}`).join('\n');
  return { title: first?.subject ?? '', body: `${first?.body ?? ''}\n\n${list}`.trim() };
}
