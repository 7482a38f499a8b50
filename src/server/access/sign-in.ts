import { hash } from 'node:crypto';
import type { Handler } from 'hono';
import { deleteCookie } from 'hono/cookie';
import { readJson, requireType } from '../body.ts';
import { HttpError } from '../errors.ts';
import type { Credentials } from './credentials.ts';
import { tokenIn } from './guard.ts';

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

/**
 * Trades the token or code of a link for the token that a browser keeps. It keeps that in its storage, which belongs to
 * one origin, port included.
 */
export function signIn(credentials: Credentials, home: string): Handler {
  // Release 0.1 kept the token in this cookie. A browser that still has it is relieved of it, and stays signed in.
  const cookie = `coppice-${hash('sha256', home).slice(0, 8)}`;

  return async (c) => {
    requireType(c, 'application/json');
    const { code } = Object(await readJson(c));
    const inCookie = c.req.header('cookie')?.includes(cookie) ? deleteCookie(c, cookie) : undefined;
    const held = [tokenIn(c), inCookie ?? ''].find((token) => credentials.identify(token));
    const name = deviceName(c.req.header('user-agent'));
    const redeemed = typeof code === 'string' ? credentials.redeem(code, name, held !== undefined) : undefined;
    const token = redeemed ?? held;
    if (token) return c.json({ token });
    throw new HttpError(code ? 'This link has been used or has expired' : 'Sign in to Coppice', 'unauthorized');
  };
}
