import { PAGE_CHATS } from '../../protocol/api/views.ts';
import { UserError } from '../../protocol/errors.ts';
import { checkOverrides } from '../../settings/index.ts';
import { requireChat, requireProject, type Site } from '../context.ts';
import { orNotFound } from '../errors.ts';
import type { Handlers } from '../router.ts';
import { openProject } from './projects.ts';

const LOG_TAIL_BYTES = 32 * 1024;

export function chatRoutes(site: Site) {
  const { app } = site;
  const { store } = app;
  const known = (id: string): string => requireChat(site, id).id;
  return {
    'GET /chats': ({ query }) => store.db.snapshot(() => store.chats.list({ limit: PAGE_CHATS, ...query })),
    'POST /chats': ({ body }, { key }) =>
      app.start(
        { ...body, folder: requireProject(site, body.folder), settings: checkOverrides(body.settings ?? {}) },
        key,
      ),
    'GET /chats/:id': ({ id }) => store.db.snapshot(() => requireChat(site, id)),
    'PATCH /chats/:id': ({ id, body }) => app.rename(known(id), body.title),
    'POST /chats/:id/move': async ({ id, body }, caller) =>
      app.move(known(id), await openProject(site, body.folder, caller)),
    'DELETE /chats/:id': ({ id }) => app.delete(known(id)),
    'POST /chats/:id/fork': ({ id }) => app.fork(known(id)),
    'POST /chats/:id/commands': ({ id, body }, { key }) =>
      app.command(known(id), body.type === 'configure' ? { ...body, set: checkOverrides(body.set ?? {}) } : body, key),
    'GET /commands/:id': ({ id }) =>
      store.db.snapshot(() => {
        const outcome = store.commands.outcome(id);
        return { chatId: outcome && !outcome.error ? store.commands.findChat(id) : undefined };
      }),
    'GET /chats/:id/agents': ({ id }) => store.db.snapshot(() => store.agents.inChat(known(id))),
    'GET /chats/:id/jobs': ({ id }) => store.db.snapshot(() => store.processes.jobs(known(id))),
    'GET /chats/:id/jobs/:job/log': async ({ id, job }) => {
      const jobs = store.db.snapshot(() => store.processes.jobs(known(id)));
      const wanted = jobs.find((each) => each.id === Number(job));
      const { agentId, log: path } = orNotFound(wanted, `job ${job} in this chat`);
      const worker = store.agents.get(agentId)?.worker;
      if (worker) throw new UserError(`Its log is ${path}, on the worker ${worker.name}.`, 'not_found');
      return app.views.jobLog(path, LOG_TAIL_BYTES);
    },
    'GET /approvals': () => store.db.snapshot(() => store.approvals.pending()),
  } satisfies Partial<Handlers>;
}
