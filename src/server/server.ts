import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { createAdaptorServer, upgradeWebSocket } from '@hono/node-server';
import { Hono } from 'hono';
import { compress } from 'hono/compress';
import { type WebSocket, WebSocketServer } from 'ws';
import type { App } from '../app/types.ts';
import { STREAM_PROTOCOL } from '../protocol/api/views.ts';
import { errorMessage, UserError } from '../protocol/errors.ts';
import { Addresses } from './access/addresses.ts';
import { Credentials } from './access/credentials.ts';
import { type Guarded, guard, safeHeaders } from './access/guard.ts';
import { signIn } from './access/sign-in.ts';
import type { Site } from './context.ts';
import { errorResponse } from './errors.ts';
import { logFailures, type ServerLog } from './log.ts';
import { Maintenance } from './maintenance.ts';
import { Previews } from './previews/previews.ts';
import { type FeatureRoutes, mountRoutes } from './router.ts';
import { agentRoutes } from './routes/agents.ts';
import { chatRoutes } from './routes/chats.ts';
import { definitionRoutes } from './routes/definitions.ts';
import { deviceRoutes } from './routes/devices.ts';
import { portRoutes } from './routes/ports.ts';
import { projectRoutes } from './routes/projects.ts';
import { providerRoutes } from './routes/providers.ts';
import { settingsRoutes } from './routes/settings.ts';
import { traceRoutes } from './routes/traces.ts';
import { Links } from './shares/links.ts';
import { exportRoute, sharedPages, shareRoutes } from './shares/routes.ts';
import { Sockets } from './sockets.ts';
import { serveWebApp } from './web-app.ts';
import { sendNotifications } from './webhook.ts';

interface ServerOptions {
  folder: string;
  host: string;
  /** The first that is free is taken. */
  ports: number[];
  publicUrl?: string;
  built: string;
  log: ServerLog;
}

const FEATURE_ROUTES = import.meta.glob<FeatureRoutes>('../features/*/routes.ts', { eager: true, import: 'routes' });

const SUBSCRIPTION_BYTES = 256 * 1024;
/** Longer than clients and proxies keep an idle connection, so that none is closed under a request. */
const KEEP_ALIVE_MS = 10 * 60_000;

function apiRoutes(site: Site, sockets: Sockets, links: Links, previews: Previews): Hono<Guarded> {
  const api = new Hono<Guarded>();
  const stream = upgradeWebSocket((c) => ({
    onOpen: (_, { raw }) => sockets.add(raw as WebSocket, () => Boolean(site.credentials.identify(c.get('token')))),
  }));
  api.get('/stream', stream, () => {
    throw new UserError('Open the live stream as a WebSocket. A proxy must pass the Upgrade header on.');
  });
  // On loopback, compressing takes longer than sending.
  if (site.addresses.remote) api.use(compress());
  api.get('/openapi.json', async (c) => c.json(await (await import('./openapi.ts')).openApiDocument(site.built)));
  api.route('/', exportRoute(site));
  api.post('/chats/:id/commands', (_, next) => next().then(() => sockets.hurry()));
  mountRoutes(api, {
    ...traceRoutes(site),
    ...shareRoutes(site, links),
    ...chatRoutes(site),
    ...agentRoutes(site),
    ...portRoutes(site, previews),
    ...projectRoutes(site),
    ...settingsRoutes(site),
    ...providerRoutes(site),
    ...definitionRoutes(site),
    ...deviceRoutes(site),
    ...Object.assign({}, ...Object.values(FEATURE_ROUTES).map((routes) => routes(site, api))),
  });
  return api.all('*', (c) => {
    throw new UserError(`There is no route ${c.req.method} ${c.req.path}. See /api/openapi.json.`, 'not_found');
  });
}

async function listen(server: Server, host: string, [port, ...others]: number[]): Promise<number> {
  try {
    await once(server.listen(port, host), 'listening');
    return (server.address() as AddressInfo).port;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') {
      throw new UserError(`Cannot listen on ${host}, port ${port}: ${errorMessage(error)}. Check --host and --port.`);
    }
    if (others.length) return listen(server, host, others);
    throw new UserError(`Port ${port} is in use on ${host}. Choose another with --port.`);
  }
}

export async function startServer(app: App, options: ServerOptions): Promise<Site & { close(): void }> {
  const { log } = options;
  const addresses = new Addresses(options.host, options.publicUrl);
  const site: Site = {
    app,
    folder: options.folder,
    opened: new Set(),
    built: options.built,
    addresses,
    credentials: new Credentials(app.home),
    maintenance: new Maintenance(app),
    log,
  };
  log.secrets = () => [...app.views.secrets(), site.credentials.token];
  logFailures(app.store, log);
  const sockets = new Sockets(app);
  const links = new Links(site);
  const previews = new Previews(site);
  const routes = new Hono<Guarded>()
    .onError((error, c) => errorResponse(error, c, log))
    .use(safeHeaders, guard(addresses, site.credentials))
    .post('/sign-in', signIn(site.credentials, app.home))
    .route('/shared', sharedPages(site, links))
    .route('/api', apiRoutes(site, sockets, links, previews))
    .get('*', serveWebApp(join(site.built, 'web')));
  // The other protocol that a page offers is its token, which must not be sent back.
  const handleProtocols = (offered: Set<string>) => offered.has(STREAM_PROTOCOL) && STREAM_PROTOCOL;
  const websocket = {
    server: new WebSocketServer({ noServer: true, maxPayload: SUBSCRIPTION_BYTES, handleProtocols }),
  };
  const server = createAdaptorServer({ fetch: routes.fetch, websocket, overrideGlobalObjects: false }) as Server;
  server.keepAliveTimeout = KEEP_ALIVE_MS;
  previews.divert(server);

  function close(): void {
    sockets.close();
    previews.close();
    site.maintenance.close();
    server.close().closeAllConnections();
  }
  addresses.port = await listen(server, options.host, options.ports).catch((error) => {
    close();
    throw error;
  });
  sendNotifications(site);
  return { ...site, close };
}
