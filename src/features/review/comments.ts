// Comments on lines. Each keeps the version and the lines that it was made on, and is followed from there.

import { carry } from '../../history/lines.ts';
import { linesOf } from '../../history/replay.ts';
import type { ChatReview } from '../../history/review.ts';
import { takesMessages } from '../../protocol/agent.ts';
import { UserError } from '../../protocol/errors.ts';
import {
  describeLines,
  type LineComment,
  MOST_COMMENTS,
  type NewComment,
  type StoredComment,
} from '../../protocol/review.ts';
import { mapPaced } from '../../time/pace.ts';
import { findWriters } from './authors.ts';

export async function addComment(
  review: ChatReview,
  { path, text, side, line, endLine, ...range }: NewComment,
  origin: Pick<StoredComment, 'id' | 'reviewer'>,
): Promise<StoredComment> {
  const { store, chatId } = review;
  if (store.reviews.countComments(chatId) >= MOST_COMMENTS)
    throw new UserError(`A chat holds at most ${MOST_COMMENTS} comments. Resolve some first.`, 'conflict');
  const file = review.file(path, range);
  const { before, after } = await file.sides();
  const [old = [], now = []] = await file.shownLines(before, after);
  const lines = side === 'old' ? old : now;
  const place = { side, line, endLine };
  if (line < 1 || endLine < line || endLine > lines.length)
    throw new UserError(`${path} has no ${describeLines(place)}.`);
  const quote = lines.slice(line - 1, endLine);
  const writers = await findWriters(file);
  const edit = quote
    .map((text, index) => (side === 'old' ? writers.ofRemoved(text) : writers.ofLine(line - 1 + index)))
    .find((each) => each && store.agents.get(each.agentId)?.chatId === chatId);
  const comment = { ...origin, ...place, path: file.path, text, version: file.version, quote, writer: edit?.agentId };
  store.reviews.saveComment(chatId, comment);
  await store.db.committed();
  return comment;
}

/** For each line of the later version, its index in the earlier one. */
const originsOf = (earlier: string[], later: string[]): (number | undefined)[] =>
  carry({ lines: earlier, authors: earlier.map((_, index) => index) }, later).authors;

const countRuns = (lines: string[], run: string[]): number =>
  lines.filter((_, start) => run.every((text, index) => lines[start + index] === text)).length;

type Standing = Pick<LineComment, 'changed' | 'latest'>;

/** Says how the comments on one version of a file stand in the chat's latest. */
async function follower(review: ChatReview, { path, version }: StoredComment) {
  const latest = review.find(path, {})?.version ?? '';
  if (latest === version) return (): Standing => ({ changed: false });
  const [then, now] = [await linesOf(review.store, version || null), await linesOf(review.store, latest || null)];
  const origins = originsOf(then, now);
  return ({ side, line, endLine, quote }: StoredComment): Standing => {
    // Removed lines have changed once they are back.
    if (side === 'old') return { changed: countRuns(now, quote) > countRuns(then, quote) };
    const start = origins.indexOf(line - 1);
    const isWhole = start >= 0 && quote.every((_, index) => origins[start + index] === line - 1 + index);
    return {
      changed: !isWhole,
      latest: isWhole ? { version: latest, endLine: start + 1 + endLine - line } : undefined,
    };
  };
}

export function listComments(review: ChatReview): Promise<LineComment[]> {
  const { store, chatId } = review;
  const followers = new Map<string, Awaited<ReturnType<typeof follower>>>();
  return mapPaced(store.reviews.comments(chatId), async (comment) => {
    const key = `${comment.version} ${comment.path}`;
    const follow = followers.get(key) ?? (await follower(review, comment));
    followers.set(key, follow);
    const writer = comment.writer ? store.agents.get(comment.writer) : undefined;
    return { ...comment, ...follow(comment), recipient: writer && takesMessages(writer) ? writer.id : chatId };
  });
}
