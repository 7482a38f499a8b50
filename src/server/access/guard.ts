import { hash } from 'node:crypto';
import type { Context, MiddlewareHandler } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';
import { Refusal } from '../errors.ts';
import type { Addresses } from './addresses.ts';
import type { Credentials } from './credentials.ts';

export interface Guarded {
  Variables: { secret: string; owner: boolean };
}

const COOKIE_SECONDS = 365 * 86_400;

const PAGE_POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'font', 'connect', 'manifest'].map((kind) => `${kind}-src 'self'`),
  "img-src 'self' blob:",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');

const SAFE_HEADERS = {
  'Content-Security-Policy': PAGE_POLICY,
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Resource-Policy': 'same-origin',
  'Referrer-Policy': 'same-origin',
  'X-Content-Type-Options': 'nosniff',
  'Cache-Control': 'no-store',
};

/** Gives every answer these headers, unless its route has set its own. */
export const safeHeaders: MiddlewareHandler = async (c, next) => {
  await next();
  for (const [name, value] of Object.entries(SAFE_HEADERS)) {
    if (!c.res.headers.has(name)) c.res.headers.set(name, value);
  }
};

const PLAIN_STYLE =
  'html{color-scheme:light dark}main{font:15px/1.6 system-ui;max-width:26rem;margin:24vh auto;padding:0 1.5rem}h1{font-size:1.25rem}';

/** A page for whoever cannot be given the app. Both texts are Coppice's own. */
export function plainPage(c: Context, status: 401 | 404 | 413 | 500, heading: string, advice: string): Response {
  const policy = `default-src 'none'; style-src 'sha256-${hash('sha256', PLAIN_STYLE, 'base64')}'`;
  const page = `<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>Coppice</title>
<style>${PLAIN_STYLE}</style><main><h1>${heading}</h1><p>${advice}</p></main></html>`;
  return c.html(page, status, { 'Content-Security-Policy': policy });
}

const SIGN_IN_ADVICE =
  'Open the link that Coppice printed when it started. On another device, scan a new code from Settings, under Devices.';
const signInPage = (c: Context, heading: string): Response => plainPage(c, 401, heading, SIGN_IN_ADVICE);

/** A shared chat's page checks its own token, which is good for nothing else. */
const SHARED = /^\/shared\/\w+(\/snapshot)?$/;

const BROWSERS = {
  Edg: 'Edge',
  Firefox: 'Firefox',
  FxiOS: 'Firefox',
  Chrome: 'Chrome',
  CriOS: 'Chrome',
  Safari: 'Safari',
};
const SYSTEMS = ['iPhone', 'iPad', 'Android', 'Windows', 'Mac', 'Linux'];

function deviceName(userAgent = ''): string {
  const browser = Object.entries(BROWSERS).find(([mark]) => userAgent.includes(mark))?.[1] ?? 'Browser';
  const system = SYSTEMS.find((name) => userAgent.includes(name));
  return system ? `${browser} on ${system}` : browser;
}

/** The one check that stands before every route, file and socket. */
export function guard(addresses: Addresses, credentials: Credentials): MiddlewareHandler<Guarded> {
  function checkSource(c: Context, host: string, api: boolean): void {
    if (!addresses.allowsHost(host)) {
      throw new Refusal(`This server does not answer to ${host}. To allow it, use --public-url.`, 'forbidden');
    }
    const origin = c.req.header('origin');
    // A browser sends no Origin with an image or a link. Another site may link to the page, but not to the API.
    const linked = api && /^(cross|same)-site$/.test(c.req.header('sec-fetch-site') ?? '');
    if (origin === undefined ? linked : !addresses.allowsOrigin(origin, host)) {
      throw new Refusal(
        `Requests from ${origin ?? 'other sites'} are refused. Behind a proxy, use --public-url.`,
        'forbidden',
      );
    }
  }

  /** Turns a link's token into a cookie, and takes it out of the address bar. */
  function signIn(c: Context, host: string, offered: string, signedIn: boolean): Response {
    const secret = credentials.redeem(offered, deviceName(c.req.header('user-agent')), signedIn);
    if (secret) {
      const secure = addresses.isSecure(host);
      setCookie(c, credentials.cookie, secret, { httpOnly: true, sameSite: 'Lax', secure, maxAge: COOKIE_SECONDS });
    } else if (!signedIn) return signInPage(c, 'This link has been used or has expired');
    const url = new URL(c.req.url);
    url.searchParams.delete('token');
    return c.redirect(url.pathname.replace(/^\/+/, '/') + url.search);
  }

  return async (c, next) => {
    const host = c.req.header('host') ?? '';
    const api = /^\/api(\/|$)/.test(c.req.path);
    checkSource(c, host, api);
    if (c.req.method === 'GET' && SHARED.test(c.req.path)) return next();
    const bearer = /^Bearer +(.+)$/i.exec(c.req.header('authorization') ?? '')?.[1];
    const secret = bearer ?? getCookie(c, credentials.cookie) ?? '';
    const who = credentials.identify(secret);
    const offered = c.req.query('token');
    if (offered !== undefined && !api && c.req.method === 'GET') return signIn(c, host, offered, Boolean(who));
    if (!who && !api) return signInPage(c, 'Sign in to Coppice');
    if (!who) {
      c.header('WWW-Authenticate', 'Bearer');
      throw new Refusal(
        'Open the link that Coppice printed, or send its token as Authorization: Bearer.',
        'unauthorized',
      );
    }
    c.set('secret', secret);
    c.set('owner', who === 'owner');
    await next();
  };
}
