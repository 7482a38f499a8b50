import { randomBytes } from 'node:crypto';
import { Hono } from 'hono';
import { compress } from 'hono/compress';
import { PATH_MODES } from '../../protocol/api/shares.ts';
import { UserError } from '../../protocol/errors.ts';
import { Shares } from '../../store/shares.ts';
import { chatOf, type Site } from '../context.ts';
import { HttpError } from '../errors.ts';
import { plainPage } from '../plain-page.ts';
import type { Handlers } from '../router.ts';
import { documentOf } from './document.ts';
import { pacedSnapshots } from './paced.ts';
import { snapshotOf } from './snapshot.ts';

export function shareRoutes(site: Site) {
  const { db } = site.app.store;
  const shares = new Shares(db);
  function sharing(id: string) {
    const share = shares.ofChat(chatOf(site, id).id);
    const origin = site.addresses.remote ?? site.addresses.local;
    return { link: share && { url: `${origin}/shared/${share.token}`, paths: share.paths } };
  }
  return {
    'GET /chats/:id/share': ({ id }) => sharing(id),
    'PUT /chats/:id/share': async ({ id, body: { paths = 'name' } }, { device }) => {
      // A link would outlast the device's own access.
      if (device)
        throw new HttpError(
          'A paired device cannot make or change a link. Use the browser that owns this server.',
          'forbidden',
        );
      shares.save({ token: randomBytes(24).toString('hex'), chatId: chatOf(site, id).id, paths });
      await db.committed();
      return sharing(id);
    },
    'DELETE /chats/:id/share': ({ id }) => {
      shares.revoke(chatOf(site, id).id);
      return db.committed();
    },
  } satisfies Partial<Handlers>;
}

/** The download, behind the guard. */
export function exportRoute(site: Site): Hono {
  return new Hono().get('/chats/:id/export', async (c) => {
    const paths = PATH_MODES.find((mode) => mode === (c.req.query('paths') ?? 'name'));
    if (!paths) throw new UserError(`paths must be one of ${PATH_MODES.join(', ')}.`);
    const chat = await snapshotOf(site, chatOf(site, c.req.param('id')), paths);
    const { page, policy } = await documentOf(site.built, chat);
    const headers = { 'Content-Disposition': `attachment; filename="coppice-${chat.id}.html"` };
    return c.html(page, 200, { ...headers, 'Content-Security-Policy': policy });
  });
}

/** All that a share's token opens. The guard lets these two paths through, and each is answered here. */
export function sharedPages(site: Site): Hono {
  const snapshot = pacedSnapshots(site);
  const pages = new Hono().onError((error, c) => {
    // Any other message could name a path of the host.
    if (error instanceof HttpError)
      return plainPage(c, 413, 'This chat is too large to share', 'Ask its owner for the part that you need.');
    site.log.error(error, 'A shared chat could not be shown');
    return plainPage(c, 500, 'This chat cannot be shown now', "Its owner will find the cause in the server's log.");
  });
  if (site.addresses.remote) pages.use(compress());
  return pages
    .get('/:token', async (c) => {
      const chat = await snapshot(c.req.param('token'));
      if (!chat) return plainPage(c, 404, 'This link no longer works', 'It was revoked, or its chat was deleted.');
      const { page, policy } = await documentOf(site.built, chat, `${c.req.path}/snapshot`);
      return c.html(page, 200, { 'Content-Security-Policy': policy, 'Referrer-Policy': 'no-referrer' });
    })
    .get('/:token/snapshot', async (c) => {
      const chat = await snapshot(c.req.param('token'));
      return chat ? c.json(chat) : c.body(null, 404);
    });
}
