// Has the `review` role read a chat's changes, and keeps its findings as comments on their lines.

import { isReadable } from '../../history/readable.ts';
import { type ChatReview, openReview } from '../../history/review.ts';
import { UserError } from '../../protocol/errors.ts';
import { plural } from '../../protocol/format.ts';
import { COMMENT_CHARS, type Hunk } from '../../protocol/review.ts';
import { type CommandAnswer, type CommandUse, delegateTasks, excerpt } from '../../runtime/index.ts';
import { listWithOutput } from './build-output.ts';
import { addComment } from './comments.ts';
import { numbered, readDiff } from './hunks.ts';

const NAMES_CHARS = 20_000;
const REQUESTS_CHARS = 20_000;

interface Finding {
  path: string;
  line: number;
  endLine?: number;
  text: string;
}

const FINDING = {
  type: 'object',
  properties: {
    path: { type: 'string' },
    line: { type: 'integer' },
    endLine: { type: 'integer' },
    text: { type: 'string', minLength: 1, maxLength: COMMENT_CHARS },
  },
  required: ['path', 'line', 'text'],
};
const SCHEMA = { type: 'object', properties: { comments: { type: 'array', items: FINDING } }, required: ['comments'] };

const withNumbers = (hunk: Hunk): string =>
  [...numbered(hunk)].map(({ sign, now }, index) => `${sign === '-' ? '' : now + 1}\t${hunk.lines[index]}`).join('\n');

/** The diffs that fit in `room` characters, and the names of the rest. */
async function describeChanges(review: ChatReview, paths: string[], room: number): Promise<string> {
  const parts: string[] = [];
  const leftOut: string[] = [];
  for (const path of paths) {
    const { hunks, note = '' } = await readDiff(review.file(path, {}));
    const part = `## ${path}\n${hunks.map(withNumbers).join('\n…\n') || note}`;
    if (part.length > room) leftOut.push(path);
    else {
      parts.push(part);
      room -= part.length;
    }
  }
  if (leftOut.length > 0)
    parts.push(`## Also changed; read these yourself\n${excerpt(leftOut.join('\n'), NAMES_CHARS, 'cut')}`);
  return parts.join('\n\n');
}

/** A turn that changed nothing counts too, since the requirements often come before the word to go ahead. */
function describeRequests({ chat, agent }: CommandUse['run']): string {
  const requests = chat.store.records
    .turns(agent)
    .map(({ message }) => message.typed ?? message.text)
    .filter((text) => !text.startsWith('/review-changes'));
  return excerpt(requests.join('\n\n'), REQUESTS_CHARS, 'cut');
}

export async function runReviewer({ run, args, key }: CommandUse): Promise<CommandAnswer> {
  if (run.parent) throw new UserError("Send this to the chat itself, since it reviews the whole chat's changes.");
  const { services, store, id, folder } = run.chat;
  const review = openReview(services, store, id);
  const files = (await listWithOutput(review, {})).files.filter(({ isOutput }) => !isOutput);
  if (files.length === 0) return 'This chat has no changes to review.';
  const {
    call,
    text: outcome,
    reports = [],
  } = await run.once(`${key} review`, { text: 'Reviewing the changes' }, async (context) => {
    const paths: string[] = [];
    for (const { path } of files) if (await isReadable(run, path)) paths.push(path);
    const prompt = [
      'Review these changes. Give each finding as a comment, with its path and its line in the file as it is now. Lines are numbered so.',
      `# They were asked for with\n${describeRequests(run)}`,
      args && `# Look for\n${args}`,
      // About a third of the model's window.
      `# Changes\n${await describeChanges(review, paths, Math.min(run.agent.contextWindow, 300_000))}`,
    ];
    const task = { description: 'Review the changes', prompt: prompt.filter(Boolean).join('\n\n'), role: 'review' };
    return delegateTasks(context, {
      tasks: [{ ...task, options: { schema: SCHEMA } }],
      roles: async () => (await services.definitions(folder)).agents,
    });
  });
  const [report] = reports;
  if (report?.state !== 'completed')
    return `The review did not finish. ${report ? (report.detail ?? '') : outcome}`.trim();

  const findings: Finding[] = JSON.parse(report.result).comments;
  const reviewer = run.children.list(call)[0]?.id;
  const unplaced: string[] = [];
  for (const [index, { path, line, endLine = line, text }] of findings.entries()) {
    const comment = { path, text, side: 'new', line, endLine } as const;
    await addComment(review, comment, { id: `${call}-${index}`, reviewer }).catch((error) => {
      if (!(error instanceof UserError)) throw error;
      unplaced.push(`- ${path}:${line}: ${text}`);
    });
  }
  if (findings.length === 0) return 'The reviewer found nothing.';
  const placed = `The reviewer left ${plural(findings.length - unplaced.length, 'comment')} in Changes.`;
  return unplaced.length > 0 ? `${placed} These have no place there:\n\n${unplaced.join('\n')}` : placed;
}
