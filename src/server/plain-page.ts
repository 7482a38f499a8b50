import { hash } from 'node:crypto';
import type { Context } from 'hono';

const PLAIN_STYLE =
  'html{color-scheme:light dark}main{font:15px/1.6 system-ui;max-width:26rem;margin:24vh auto;padding:0 1.5rem}h1{font-size:1.25rem}';

/** A page for whoever cannot be given the app. Both texts are Coppice's own. */
export function plainPage(c: Context, status: 404 | 413 | 500, heading: string, advice: string): Response {
  const policy = `default-src 'none'; style-src 'sha256-${hash('sha256', PLAIN_STYLE, 'base64')}'`;
  const page = `<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>Coppice</title>
<style>${PLAIN_STYLE}</style><main><h1>${heading}</h1><p>${advice}</p></main></html>`;
  return c.html(page, status, { 'Content-Security-Policy': policy });
}
