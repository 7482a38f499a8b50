import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { Handler } from 'hono';
import { getMimeType } from 'hono/utils/mime';
import { UserError } from '../protocol/errors.ts';

const INDEX = '/index.html';

/** Serves the built web app. Each file is compressed once, when it is first asked for. */
export function serveWebApp(root: string): Handler {
  const names = existsSync(root) ? readdirSync(root, { recursive: true, encoding: 'utf8' }) : [];
  // Only listed files are served, so no path can lead elsewhere.
  const paths = new Set(names.filter((name) => getMimeType(name)).map((name) => `/${name.replaceAll(sep, '/')}`));
  const compressed = new Map<string, Promise<Buffer>>();

  return async (c) => {
    const asset = c.req.path.startsWith('/assets/');
    const path = paths.has(c.req.path) || asset ? c.req.path : INDEX;
    if (!paths.has(path)) {
      throw new UserError(asset ? `There is no ${path}.` : 'The web app is not built. Run npm run build.', 'not_found');
    }
    const type = getMimeType(path) ?? '';
    const headers: Record<string, string> = { 'Content-Type': type, Vary: 'Accept-Encoding' };
    // An asset's name holds its hash.
    headers['Cache-Control'] = asset ? 'private, max-age=31536000, immutable' : 'no-cache';
    const read = (): Buffer => readFileSync(join(root, path));
    if (!/text|svg|json/.test(type) || !c.req.header('accept-encoding')?.includes('gzip')) {
      return c.body(new Uint8Array(read()), 200, headers);
    }
    const content = compressed.get(path) ?? promisify(gzip)(read());
    compressed.set(path, content);
    return c.body(new Uint8Array(await content), 200, { ...headers, 'Content-Encoding': 'gzip' });
  };
}
