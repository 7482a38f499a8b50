import { resolve } from 'node:path';
import { isLive } from '../protocol/agent.ts';
import { UserError } from '../protocol/errors.ts';
import { clip } from '../protocol/format.ts';
import type { EditRange, Review, ReviewedFile } from '../protocol/review.ts';
import type { Services } from '../runtime/index.ts';
import type { ListedEdit } from '../store/files.ts';
import type { Tables } from '../store/store.ts';
import type { Checkout } from '../tools/checkout/index.ts';
import { editsByPath } from '../tools/checkout/undo.ts';
import { resolveLinks } from '../tools/local/paths.ts';
import { FileChange } from './file-change.ts';
import { type History, openHistory, takesBack, type Work } from './history.ts';

const PROMPT_CHARS = 80;

const inRange =
  ({ after = 0, upTo = Infinity }: EditRange) =>
  ({ id }: { id: number }): boolean =>
    id > after && id <= upTo;

/** Opens for review all that a chat has changed where its own agent works. Any process may. */
export const openReview = (services: Services, store: Tables, chatId: string): ChatReview =>
  new ChatReview(services, store, openHistory(services, store, chatId));

export class ChatReview {
  readonly chatId: string;
  /** The chat's own, if it works in one. */
  readonly checkout: Checkout | undefined;
  readonly #root: string;

  constructor(
    readonly services: Services,
    readonly store: Tables,
    readonly history: History,
  ) {
    this.chatId = history.chat.id;
    this.checkout = store.checkouts.get<Checkout>(this.chatId)?.checkout;
    this.#root = this.checkout?.root ?? resolveLinks(history.chat.folder);
  }

  get isWorking(): boolean {
    return this.store.agents.unfinished(this.chatId).some(({ state }) => isLive(state));
  }

  requireIdle(): void {
    if (this.isWorking) throw new UserError('The chat is still working. Wait for it, or stop it first.', 'conflict');
  }

  /** Every edit of the files that the work has touched. With the writes of undos and rewinds, what they took back cancels out. */
  editsOfFiles(work: Work): ListedEdit[] {
    const paths = new Set(work.edits.map(({ path }) => path));
    return this.store.files.inChat(this.chatId).filter(({ path }) => paths.has(path));
  }

  /** It reads no file, so that a thousand are listed at once. */
  async list(range: EditRange): Promise<Review> {
    const { store, history, chatId, isWorking } = this;
    const work = await history.work(chatId);
    const edits = this.editsOfFiles(work);
    const seen = store.reviews.seen(chatId);
    const files: ReviewedFile[] = [];
    for (const [absolute, own] of editsByPath(edits.filter(inRange(range)))) {
      const file = new FileChange(this, absolute, own);
      if (file.isUnchanged || (file.isTakenBackInPart && (await file.cancelsOut()))) continue;
      const { path, change, version, last } = file;
      const uncertain = own.some((edit) => edit.uncertain && !edit.undone) || undefined;
      files.push({ path, change, version, edit: last.id, seen: seen.get(path) === version, uncertain });
    }
    const upTo = edits.at(-1)?.id ?? 0;
    return {
      files: files.sort((a, b) => (a.path < b.path ? -1 : 1)),
      notKept: history.notKept({ edits: work.edits, gaps: work.gaps.filter(inRange(range)) }),
      upTo,
      lookedUpTo: store.reviews.lookBefore(chatId, edits.findLast((edit) => !takesBack(edit))?.id ?? 0),
      isWorking,
      turns: this.#turnsWith(work.edits.filter(({ undone, via }) => !undone && via !== 'revert')),
    };
  }

  /** `path` is as the list has it. */
  find(path: string, range: EditRange): FileChange | undefined {
    const absolute = resolve(this.#root, path);
    const edits = this.store.files.ofPathInChat(this.chatId, absolute).filter(inRange(range));
    return edits.length > 0 ? new FileChange(this, absolute, edits) : undefined;
  }

  file(path: string, range: EditRange): FileChange {
    const file = this.find(path, range);
    if (!file) throw new UserError(`These changes have no file ${path}.`, 'not_found');
    return file;
  }

  #turnsWith(edits: ListedEdit[]): Review['turns'] {
    const turns = this.store.records.turns(this.store.agents.require(this.chatId));
    return turns.flatMap(({ number, message }, index) => {
      const range = { after: message.id, upTo: turns[index + 1]?.message.id };
      const prompt = clip(message.typed ?? message.text, PROMPT_CHARS);
      return edits.some(inRange(range)) ? { number, prompt, ...range } : [];
    });
  }
}
