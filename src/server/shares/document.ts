import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Context } from 'hono';
import { html } from 'hono/html';
import { UserError } from '../../protocol/errors.ts';
import type { Snapshot } from './read-chat.ts';

const hashSource = (source: Buffer): string => `'sha256-${hash('sha256', source, 'base64')}'`;

async function loadAssets(built: string) {
  const read = (name: string) =>
    readFile(join(built, 'share', name)).catch(() => {
      throw new UserError('The web app is not built. Run npm run build.', 'not_found');
    });
  // Latin-1 keeps each byte as it is, and is the quickest to decode.
  const source = (await read('share.js')).toString('latin1');
  const script = Buffer.from(source.replace(/<(?=\/script|!--)/gi, '\\x3c'), 'latin1');
  const style = await read('share.css');
  return { script, style, sources: `script-src ${hashSource(script)}; style-src ${hashSource(style)}` };
}

/** The script has megabytes, so it is read and hashed once. */
let assets: Awaited<ReturnType<typeof loadAssets>> | undefined;

/** A body that is sent from these parts as they are. Joining them would copy them all. */
export const streamParts = (parts: (string | Uint8Array)[]): ReadableStream =>
  new ReadableStream({
    start(controller) {
      for (const part of parts) controller.enqueue(typeof part === 'string' ? Buffer.from(part) : part);
      controller.close();
    },
  });

interface DocumentOptions {
  /** Where the page asks for newer snapshots. Without it, the page can reach nothing. */
  updates?: string;
  /** Whether the workbench may show it in a frame. */
  framed?: boolean;
}

/** A chat as one HTML file that holds its own script, style and data. */
export async function documentResponse(
  built: string,
  snapshot: Snapshot,
  { updates, framed }: DocumentOptions = {},
): Promise<Response> {
  assets ??= await loadAssets(built);
  const policy = [
    "default-src 'none'",
    assets.sources,
    'font-src data:',
    'img-src data: blob:',
    `connect-src '${updates ? 'self' : 'none'}'`,
    "base-uri 'none'",
    "form-action 'none'",
  ].join('; ');
  const head = await html`<!doctype html><html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}"><meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="robots" content="noindex">
<link rel="icon" href="data:,"><title>${snapshot.title}</title>`;
  const body = streamParts([
    `${head}<style>`,
    assets.style,
    '</style></head><body><div id="root"></div>\n<script type="application/json" id="shared">{"chat":',
    snapshot.json,
    `${updates ? `,"updates":${JSON.stringify(updates)}` : ''}}</script><script>`,
    assets.script,
    '</script></body></html>',
  ]);
  const headers = {
    'Content-Type': 'text/html; charset=UTF-8',
    'Content-Security-Policy': `${policy}; frame-ancestors '${framed ? 'self' : 'none'}'`,
    'Referrer-Policy': 'no-referrer',
  };
  return new Response(body, { headers });
}

const PLAIN_STYLE =
  'html{color-scheme:light dark}main{font:15px/1.6 system-ui;max-width:26rem;margin:24vh auto;padding:0 1.5rem}h1{font-size:1.25rem}';

/** A page for whoever cannot be given the chat. Both texts are Coppice's own. */
export function plainPage(c: Context, status: 404 | 413 | 500, heading: string, advice: string): Response {
  const policy = `default-src 'none'; style-src 'sha256-${hash('sha256', PLAIN_STYLE, 'base64')}'`;
  const page = `<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>Coppice</title>
<style>${PLAIN_STYLE}</style><main><h1>${heading}</h1><p>${advice}</p></main></html>`;
  return c.html(page, status, { 'Content-Security-Policy': policy });
}
