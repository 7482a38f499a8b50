import { isUtf8 } from 'node:buffer';
import { Hono } from 'hono';
import { tableAsUtf8 } from '../../features/csv/upload.ts';
import { UPLOAD_BYTES, uploadRefusal } from '../../protocol/api/views.ts';
import { TABLE_FILE } from '../../protocol/csv.ts';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import { readBody, requireType } from '../body.ts';
import { projectFolders, type Site } from '../context.ts';
import { HttpError, orNotFound } from '../errors.ts';

const SCANNED_PROJECTS = 10;
const UNCLAIMED_MS = 7 * 86_400_000;

/** The images that models take, by their first bytes in hex. A file's name and declared type prove nothing. */
const IMAGES = {
  'image/png': /^89504e470d0a1a0a/,
  'image/jpeg': /^ffd8ff/,
  'image/gif': /^474946383[79]61/,
  'image/webp': /^52494646.{8}57454250/,
};

async function identify(name: string, bytes: Buffer): Promise<{ name: string; mediaType: string; content: Buffer }> {
  if (!bytes.length) throw new UserError(`${name} is empty.`);
  const image = Object.entries(IMAGES).find(([, start]) => start.test(bytes.toString('hex', 0, 12)));
  if (image) return { name, mediaType: image[0], content: bytes };
  const mediaType = 'text/plain';
  if (isUtf8(bytes) && !bytes.includes(0)) {
    // A CSV job's output gets its input's BOM, without which Excel garbles it.
    const decoder = new TextDecoder('utf-8', { ignoreBOM: /\.[ct]sv$/i.test(name) });
    return { name, mediaType, content: Buffer.from(decoder.decode(bytes)) };
  }
  if (TABLE_FILE.test(name)) return { ...(await tableAsUtf8(name, bytes)), mediaType };
  const advice = 'Attach a PNG, JPEG, GIF or WebP image, a CSV or .xlsx table, or text saved as UTF-8.';
  throw new HttpError(`${name} is neither an image nor UTF-8 text. ${advice}`, 'unsupported');
}

export function attachmentRoutes(site: Site): Hono {
  const { store, upload, redactor } = site.app;
  store.files.dropUnclaimed(Date.now() - UNCLAIMED_MS);
  return new Hono()
    .post('/', async (c) => {
      requireType(c, 'application/octet-stream');
      const name = clip(c.req.query('name') ?? '', 200) || 'attachment';
      const file = await identify(name, await readBody(c, UPLOAD_BYTES, uploadRefusal(name)));
      // An upload names no folder, and is stored at once. So the secrets of the likeliest ones are learned first.
      const folders = file.mediaType in IMAGES ? [] : projectFolders(site).slice(0, SCANNED_PROJECTS);
      for (const folder of folders) await redactor.scan(folder);
      return c.json(await upload(file.name, file.mediaType, file.content));
    })
    .get('/:id', (c) => {
      const { name, mediaType, content } = orNotFound(store.files.attachment(c.req.param('id')), 'such attachment');
      const encoded = encodeURIComponent(name.toWellFormed()).replace(/['()*]/g, escape);
      return c.body(new Uint8Array(content), 200, {
        // Markup, such as HTML or SVG, is only ever text.
        'Content-Type': mediaType in IMAGES ? mediaType : 'text/plain; charset=utf-8',
        'Content-Disposition': `inline; filename*=UTF-8''${encoded}`,
        'Content-Security-Policy': "default-src 'none'; style-src 'unsafe-inline'; sandbox",
        'Cache-Control': 'private, max-age=86400',
      });
    });
}
