import { UserError } from '../../protocol/errors.ts';
import { requireChat } from '../../server/context.ts';
import type { FeatureRoutes } from '../../server/router.ts';
import { newId } from '../../store/database.ts';

export const routes: FeatureRoutes = (site) => {
  const { services, store, input, writes, command } = site.app;
  const open = async (id: string) => (await import('../../history/review.ts')).openReview(services, store, id);
  const reverting = () => import('./revert.ts');
  const commenting = () => import('./comments.ts');
  const known = (id: string): string => requireChat(site, id).id;
  /** A comment is stored, so its secrets are masked as a message's are. */
  async function masked(id: string, text: string): Promise<string> {
    const chat = requireChat(site, id);
    await input.prepare(text, undefined, chat.folder);
    return input.text(text, chat);
  }
  return {
    'GET /chats/:id/review': async ({ id, query }) =>
      (await import('./build-output.ts')).listWithOutput(await open(id), query),
    'GET /chats/:id/review/diff': async ({ id, query }) =>
      (await import('./hunks.ts')).readDiff((await open(id)).file(query.path, query)),
    'GET /chats/:id/review/lines': async ({ id, query }) => {
      const file = (await open(id)).file(query.path, query);
      const [lines = []] = await file.shownLines(await store.files.content(file.last.after));
      return lines;
    },
    'PUT /chats/:id/review/seen': ({ id, body }) => {
      store.reviews.markSeen(known(id), body.path, body.version);
      return store.db.committed();
    },
    'PUT /chats/:id/review/looked': ({ id, body }) => {
      store.reviews.addLook(known(id), body.upTo);
      return store.db.committed();
    },
    'POST /chats/:id/review/revert': ({ id, body }) =>
      writes.add(reverting().then(async ({ revert }) => revert(await open(id), body))),
    'POST /chats/:id/review/revert/undo': ({ id, body }) =>
      writes.add(reverting().then(async ({ undoRevert }) => undoRevert(await open(id), body.edit))),
    'GET /chats/:id/review/comments': async ({ id }) => (await commenting()).listComments(await open(id)),
    'POST /chats/:id/review/comments': async ({ id, body }) =>
      (await commenting()).addComment(await open(id), { ...body, text: await masked(id, body.text) }, { id: newId() }),
    'POST /chats/:id/review/comments/send': async ({ id, body }) =>
      (await import('./send.ts')).sendComments(await open(id), body, (agent, text) =>
        command(id, { type: 'message', agent, text }),
      ),
    'PATCH /chats/:id/review/comments/:comment': async ({ id, comment, body }) => {
      const text = await masked(id, body.text);
      if (!store.reviews.comments(id).some((each) => each.id === comment && !each.sentTo))
        throw new UserError('That comment has been sent or deleted.', 'conflict');
      store.reviews.changeComment(id, comment, { text });
      return store.db.committed();
    },
    'DELETE /chats/:id/review/comments/:comment': ({ id, comment }) => {
      store.reviews.deleteComment(known(id), comment);
      return store.db.committed();
    },
  };
};
