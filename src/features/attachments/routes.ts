import { UPLOAD_BYTES, uploadRefusal } from '../../protocol/api/views.ts';
import { clip } from '../../protocol/format.ts';
import { readBody, requireType } from '../../server/body.ts';
import { projectFolders } from '../../server/context.ts';
import { HttpError, orNotFound } from '../../server/errors.ts';
import type { FeatureRoutes } from '../../server/router.ts';
import { DAY_MS } from '../../time/day.ts';
import { identify, unknownKind } from './identify.ts';

const SCANNED_PROJECTS = 10;
const SERVED_AS_IS = /^(image\/(?!svg)|application\/pdf$)/;
const UNCLAIMED_MS = 7 * DAY_MS;

export const routes: FeatureRoutes = (site, api) => {
  const { store, input } = site.app;
  store.files.dropUnclaimed(Date.now() - UNCLAIMED_MS);
  api.post('/attachments', async (c) => {
    requireType(c, 'application/octet-stream');
    const name = clip(c.req.query('name') ?? '', 200) || 'attachment';
    const file = await identify(name, await readBody(c, UPLOAD_BYTES, uploadRefusal(name)));
    if (!file) throw new HttpError(unknownKind(name), 'unsupported');
    // An upload names no folder, and is stored at once. So the secrets of the likeliest ones are learned first.
    const folders = file.mediaType !== 'text/plain' ? [] : projectFolders(site).slice(0, SCANNED_PROJECTS);
    return c.json(await input.upload(file.name, file.mediaType, file.content, folders));
  });
  api.get('/attachments/:id', (c) => {
    const { name, mediaType, content } = orNotFound(store.files.attachment(c.req.param('id')), 'such attachment');
    const encoded = encodeURIComponent(name.toWellFormed()).replace(/['()*]/g, escape);
    return c.body(new Uint8Array(content), 200, {
      // Markup, such as HTML or SVG, is only ever text.
      'Content-Type': SERVED_AS_IS.test(mediaType) ? mediaType : 'text/plain; charset=utf-8',
      'Content-Disposition': `inline; filename*=UTF-8''${encoded}`,
      'Content-Security-Policy': "default-src 'none'; style-src 'unsafe-inline'; sandbox",
      'Cache-Control': 'private, max-age=86400',
    });
  });
  return {};
};
