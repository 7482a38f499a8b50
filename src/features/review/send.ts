import type { ChatReview } from '../../history/review.ts';
import { fenced } from '../../protocol/format.ts';
import { describeLines, type LineComment, type SendRequest, whereNow } from '../../protocol/review.ts';
import { withLock } from '../../tools/lock.ts';
import { listComments } from './comments.ts';

const QUOTED_LINES = 40;
const QUOTED_CHARS = 500;

/** What a model wrote stands in fences, where it attaches no file and gives no consent in the user's name. */
function describe(comment: LineComment): string {
  const { path, quote, changed, reviewer, text } = comment;
  const heading = `${path}, ${describeLines(whereNow(comment))}${changed ? ' (changed since)' : ''}:`;
  const shown = quote.slice(0, QUOTED_LINES).map((line) => line.slice(0, QUOTED_CHARS).toWellFormed());
  const lines = fenced([heading, ...shown, ...(quote.length > QUOTED_LINES ? ['…'] : [])].join('\n'));
  return reviewer ? `${lines}\nA reviewing agent wrote:\n${fenced(text)}` : `${lines}\n${text}`;
}

const toMessage = (comments: LineComment[]): string =>
  ['Please address these review comments, or say why not.', ...comments.map(describe)].join('\n\n');

/** Sends those of the comments that are unsent, as one message to each recipient. Gives the recipients. */
export function sendComments(
  review: ChatReview,
  { comments: ids, to }: SendRequest,
  deliver: (agentId: string, text: string) => Promise<void>,
): Promise<string[]> {
  const { store, chatId } = review;
  return withLock(`comments ${chatId}`, async () => {
    const due = (await listComments(review)).filter(({ id, sentTo }) => !sentTo && ids.includes(id));
    const recipientOf = ({ recipient }: LineComment): string => (to === 'chat' ? chatId : recipient);
    const recipients = [...new Set(due.map(recipientOf))];
    for (const sentTo of recipients) {
      const own = due.filter((comment) => recipientOf(comment) === sentTo);
      await deliver(sentTo, toMessage(own));
      for (const { id } of own) store.reviews.changeComment(chatId, id, { sentTo });
      await store.db.committed();
    }
    return recipients;
  });
}
