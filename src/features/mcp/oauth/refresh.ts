import { mkdirSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { OAuthError, OAuthErrorCode, refreshAuthorization } from '@modelcontextprotocol/client';
import { errorMessage } from '../../../protocol/errors.ts';
import { statIfExists } from '../../../settings/files.ts';
import { awakeTimeout } from '../../../time/awake.ts';
import { type Fetch, httpFetch } from '../client/http.ts';
import { changeSignIn, type Grant, signInAt, signInsFile, withExpiry } from './sign-ins.ts';

const REQUEST_MS = 20_000;
/** A lock this old was left by a process that died. */
const ABANDONED_MS = REQUEST_MS + 5000;
const POLL_MS = 25;
const LASTING: string[] = [
  OAuthErrorCode.InvalidGrant,
  OAuthErrorCode.InvalidClient,
  OAuthErrorCode.UnauthorizedClient,
];

/** For requests to an authorization server, which must never get the MCP server's own headers. */
export const oauthFetch: Fetch = (url, init) => httpFetch()(url, { ...init, signal: awakeTimeout(REQUEST_MS) });

/** A refresh token may work only once, and a second use may end the whole grant. So processes take turns. */
async function withSignInLock<Value>(home: string, work: () => Promise<Value>): Promise<Value> {
  const lock = `${signInsFile(home)}.renewing`;
  // A recursive `mkdir` gives nothing if the folder was there already.
  while (!mkdirSync(lock, { recursive: true })) {
    const since = statIfExists(lock)?.mtimeMs ?? Date.now();
    if (Math.abs(Date.now() - since) > ABANDONED_MS) rmSync(lock, { recursive: true, force: true });
    else await sleep(POLL_MS);
  }
  try {
    return await work();
  } finally {
    rmSync(lock, { recursive: true, force: true });
  }
}

/** Undefined once only a new sign-in can help. A passing failure throws, and the grant is kept. */
async function renewed(grant: Grant): Promise<Grant | undefined> {
  const { tokens, client, authorizationServer, metadata, resource } = grant;
  if (!tokens.refresh_token) return undefined;
  try {
    const fresh = await refreshAuthorization(authorizationServer, {
      metadata,
      resource,
      clientInformation: client,
      refreshToken: tokens.refresh_token,
      fetchFn: oauthFetch,
    });
    return { ...grant, ...withExpiry({ scope: tokens.scope, ...fresh }) };
  } catch (error) {
    if (error instanceof OAuthError && LASTING.includes(error.code)) return undefined;
    throw new Error(`Its sign-in could not be renewed: ${errorMessage(error)}`);
  }
}

/** The grant that replaces a stale one. Another call or process may have fetched it already. */
export const refresh = (home: string, url: string, stale: Grant): Promise<Grant | undefined> =>
  withSignInLock(home, async () => {
    const isStale = (grant: Grant | undefined): boolean => grant?.tokens.access_token === stale.tokens.access_token;
    const { grant } = signInAt(home, url);
    if (!grant || !isStale(grant)) return grant;
    const next = await renewed(grant);
    // The user may have signed out, or in again, meanwhile.
    changeSignIn(home, url, (old) => (isStale(old.grant) ? { ...old, grant: next } : old));
    return signInAt(home, url).grant;
  });
