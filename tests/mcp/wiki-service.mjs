import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { getRequestListener } from '@hono/node-server';
import { InvalidGrantError, InvalidTokenError } from '@modelcontextprotocol/sdk/server/auth/errors.js';
import { requireBearerAuth } from '@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js';
import { mcpAuthRouter } from '@modelcontextprotocol/sdk/server/auth/router.js';
import { createMcpExpressApp } from '@modelcontextprotocol/sdk/server/express.js';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { createWiki } from './wiki.mjs';

/** Its refresh tokens work once, and a second use ends the grant, as the strictest providers have it. */
function authority(state) {
  const [clients, codes, access, refresh] = [new Map(), new Map(), new Map(), new Map()];
  clients.set('registered-client', { client_id: 'registered-client', redirect_uris: ['http://127.0.0.1/callback'] });
  function issue(scopes) {
    const tokens = { access_token: `access-${randomUUID()}`, refresh_token: `refresh-${randomUUID()}` };
    access.set(tokens.access_token, scopes);
    refresh.set(tokens.refresh_token, scopes);
    state.issued.push(...Object.values(tokens));
    return { ...tokens, token_type: 'bearer', expires_in: 3600, scope: scopes.join(' ') };
  }
  state.expire = () => access.clear();
  state.revoke = () => [access.clear(), refresh.clear()];
  return {
    clientsStore: {
      getClient: (id) => clients.get(id),
      registerClient: (client) => clients.set(client.client_id, client) && client,
    },
    authorize(client, params, response) {
      const code = randomUUID();
      codes.set(code, params);
      state.asked.push({ client: client.client_id, scopes: params.scopes, resource: String(params.resource) });
      const answer = state.declines ? { error: 'access_denied' } : { code };
      response.redirect(`${params.redirectUri}?${new URLSearchParams({ ...answer, state: params.state })}`);
    },
    challengeForAuthorizationCode: (_, code) => codes.get(code).codeChallenge,
    exchangeAuthorizationCode: (_, code) => issue(codes.get(code).scopes),
    exchangeRefreshToken(_, token) {
      if (state.isDown) throw new Error('Down.');
      const scopes = refresh.get(token);
      if (!refresh.delete(token)) {
        state.revoke();
        throw new InvalidGrantError('Unknown refresh token.');
      }
      state.refreshes++;
      return issue(scopes);
    },
    verifyAccessToken(token) {
      if (!access.has(token)) throw new InvalidTokenError('Expired.');
      return { token, clientId: 'any', scopes: access.get(token), expiresAt: Date.now() / 1000 + 60 };
    },
  };
}

/** The SDK's server on loopback, with the newest revision alone. With `oauth`, behind the SDK's authorization server. */
export async function startWikiService({ oauth = false } = {}) {
  const app = createMcpExpressApp();
  const listener = app.listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const origin = `http://127.0.0.1:${listener.address().port}`;
  const state = { url: `${origin}/mcp`, issued: [], asked: [], refreshes: 0, requiredScopes: ['read'] };
  state.close = () => listener.close().closeAllConnections();
  if (oauth) {
    const provider = authority(state);
    app.use(mcpAuthRouter({ provider, issuerUrl: new URL(origin), resourceServerUrl: new URL(state.url) }));
    const resourceMetadataUrl = `${origin}/.well-known/oauth-protected-resource/mcp`;
    app.use(
      '/mcp',
      requireBearerAuth({ verifier: provider, requiredScopes: state.requiredScopes, resourceMetadataUrl }),
    );
  }
  const handler = createMcpHandler(({ requestInfo }) => createWiki(requestInfo?.headers.get('authorization')), {
    legacy: 'reject',
  });
  app.all('/mcp', (request, response) => {
    if (request.body) request.rawBody = Buffer.from(JSON.stringify(request.body));
    return getRequestListener((asked) => handler.fetch(asked), { overrideGlobalObjects: false })(request, response);
  });
  return state;
}
