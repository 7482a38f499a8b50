import type { Context, MiddlewareHandler } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';
import { Refusal } from '../errors.ts';
import { plainPage } from '../plain-page.ts';
import type { Addresses } from './addresses.ts';
import type { Credentials } from './credentials.ts';
import { deviceName } from './device-name.ts';

export interface Guarded {
  Variables: { secret: string; owner: boolean };
}

const COOKIE_SECONDS = 365 * 86_400;

const SIGN_IN_ADVICE =
  'Open the link that Coppice printed when it started. On another device, scan a new code from Settings, under Devices.';
const signInPage = (c: Context, heading: string): Response => plainPage(c, 401, heading, SIGN_IN_ADVICE);

/** A shared chat's page checks its own token, which is good for nothing else. */
const SHARED = /^\/shared\/\w+(\/snapshot)?$/;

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
