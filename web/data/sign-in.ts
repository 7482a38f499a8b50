import { request } from './client.ts';
import { savedToken, saveToken } from './token.ts';

/** Takes a link's token or code out of the address bar. */
function takeCode(): string | undefined {
  const url = new URL(location.href);
  const code = url.searchParams.get('token');
  if (code === null) return undefined;
  url.searchParams.delete('token');
  history.replaceState(history.state, '', url);
  return code;
}

/** Signs in with the link that opened the page, if need be. Rejects with the reason that the browser is not signed in. */
export async function signIn(): Promise<void> {
  const code = takeCode();
  if (!code && savedToken()) return;
  // The printed link holds the token itself, which then serves even if the page is left before the answer comes.
  if (code && !savedToken()) saveToken(code);
  const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify({ code }) };
  const { token } = (await request('/sign-in', init)) as { token: string };
  saveToken(token);
}
