import { randomUUID } from 'node:crypto';
import type { McpSignIn } from '../../protocol/api/mcp.ts';
import { errorMessage } from '../../protocol/errors.ts';
import { orNotFound } from '../../server/errors.ts';
import type { FeatureRoutes } from '../../server/router.ts';
import { resolveTarget } from '../../server/settings-target.ts';
import type { PendingSignIn } from './oauth/sign-in.ts';

const manage = () => import('./manage.ts');

export const routes: FeatureRoutes = (site) => {
  const { app } = site;
  /** The latest for each folder and server. */
  const signIns = new Map<string, { view: McpSignIn; pending: PendingSignIn }>();
  const folderOf = (query: { folder?: string }): string => resolveTarget(site, query).folder ?? site.folder;
  const signInWith = (id: string) =>
    orNotFound(
      [...signIns.values()].find(({ view }) => view.id === id),
      'such sign-in',
    );

  return {
    'GET /mcp/servers': async ({ query }) => (await import('./survey.ts')).viewServers(app.services, folderOf(query)),
    'POST /mcp/servers/:name/check': async ({ name, query }) =>
      (await manage()).checkServers(app.services, folderOf(query), name),
    'POST /mcp/servers/:name/sign-in': async ({ name, query }) => {
      const folder = folderOf(query);
      const key = JSON.stringify([folder, name]);
      signIns.get(key)?.pending.cancel();
      const pending = await (await manage()).signIn(app.services, folder, name);
      const view: McpSignIn = { id: randomUUID(), url: pending.url, state: 'waiting' };
      signIns.set(key, { view, pending });
      pending.done.then(
        () => Object.assign(view, { state: 'done' }),
        (error) => Object.assign(view, { state: 'failed', failure: errorMessage(error) }),
      );
      return view;
    },
    'DELETE /mcp/servers/:name/sign-in': async ({ name, query }) =>
      (await manage()).signOut(app.services, folderOf(query), name),
    'GET /mcp/sign-ins/:id': ({ id }) => signInWith(id).view,
    'POST /mcp/sign-ins/:id/address': ({ id, body }) => signInWith(id).pending.paste(body.address),
    'DELETE /mcp/sign-ins/:id': ({ id }) => signInWith(id).pending.cancel(),
  };
};
