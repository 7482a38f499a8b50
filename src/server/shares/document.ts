import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { html, raw } from 'hono/html';
import type { SharedChat } from '../../protocol/api/shares.ts';
import { UserError } from '../../protocol/errors.ts';

const allowed = (source: string): string => `'sha256-${hash('sha256', source, 'base64')}'`;

/** By folder. The script has megabytes, so it is read and hashed once. */
const loaded = new Map<string, { script: string; style: string; sources: string }>();

async function load(built: string) {
  const read = (name: string) =>
    readFile(join(built, 'share', name), 'utf8').catch(() => {
      throw new UserError('The web app is not built. Run npm run build.', 'not_found');
    });
  const script = (await read('share.js')).replace(/<(?=\/script|!--)/gi, '\\x3c');
  const style = await read('share.css');
  const files = { script, style, sources: `script-src ${allowed(script)}; style-src ${allowed(style)}` };
  loaded.set(built, files);
  return files;
}

/**
 * A chat as one HTML file that holds its own script, style and data. With `updates`, the page asks that address for
 * newer snapshots; without, it can reach nothing.
 */
export async function documentOf(
  built: string,
  chat: SharedChat,
  updates?: string,
): Promise<{ page: string; policy: string }> {
  const { script, style, sources } = loaded.get(built) ?? (await load(built));
  const data = JSON.stringify({ chat, updates }).replaceAll('<', '\\u003c');
  const policy = [
    "default-src 'none'",
    sources,
    'font-src data:',
    'img-src data: blob:',
    `connect-src '${updates ? 'self' : 'none'}'`,
    "base-uri 'none'",
    "form-action 'none'",
  ].join('; ');
  const page = await html`<!doctype html><html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}"><meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="robots" content="noindex">
<link rel="icon" href="data:,"><title>${chat.title}</title><style>${raw(style)}</style></head><body><div id="root"></div>
<script type="application/json" id="shared">${raw(data)}</script><script>${raw(script)}</script></body></html>`;
  return { page: String(page), policy: `${policy}; frame-ancestors 'none'` };
}
