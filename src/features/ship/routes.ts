import type { FeatureRoutes } from '../../server/router.ts';
import type { Ship } from './ship.ts';

/** Commits, pushes and pull requests, for the user alone: no agent has a tool that leads here. */
export const routes: FeatureRoutes = ({ app: { services, store, tasks, command } }) => {
  const open = async (chatId: string) => (await import('./ship.ts')).openShip(services, store, chatId, tasks.signal);
  const using = <Result>(chatId: string, act: (ship: Ship) => Promise<Result>): Promise<Result> =>
    tasks.add(open(chatId).then(act));
  return {
    'GET /chats/:id/ship': ({ id }) => using(id, (ship) => ship.status()),
    'POST /chats/:id/ship/branch': ({ id, body }) => using(id, (ship) => ship.branch(body)),
    'POST /chats/:id/ship/commit': ({ id, body }) => using(id, (ship) => ship.commit(body)),
    'POST /chats/:id/ship/push': ({ id, body }) => using(id, (ship) => ship.push(body)),
    'GET /chats/:id/ship/pull-request': ({ id }) =>
      using(id, async (ship) => ({ pullRequest: await ship.pullRequest() })),
    'POST /chats/:id/ship/pull-request': ({ id, body }) =>
      using(id, async (ship) => ({ url: await ship.openPullRequest(body) })),
    'POST /chats/:id/ship/feedback': ({ id, body }, { key }) =>
      using(id, async (ship) => command(id, await ship.feedbackMessage(body.ids), key)),
  };
};
