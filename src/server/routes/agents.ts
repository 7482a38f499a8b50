import { fullEntry, readPage } from '../../app/watch/pages.ts';
import type { AgentDetails } from '../../protocol/api/views.ts';
import { contextParts } from '../../traces/context-parts.ts';
import type { Site } from '../context.ts';
import { orNotFound } from '../errors.ts';
import type { Handlers } from '../router.ts';

/** Only notes and epochs can come ahead of an agent's task. */
const OPENING_ENTRIES = 20;

export function agentRoutes({ app }: Site) {
  const { store } = app;

  function details(id: string): AgentDetails {
    const agent = store.agents.require(id);
    const { engine, source, tools, access, limits } = store.agents.launch(id);
    const read = store.records.page(id, { limit: OPENING_ENTRIES }).filter((entry) => entry.kind === 'message');
    const task = [...read, ...store.records.letters(id)].find(({ from }) => from === 'parent' || from === 'user');
    const result = agent.ending ? store.records.report(agent.ending).result : undefined;
    return { agent, task: task?.text ?? '', result, engine, source, tools, access, limits };
  }

  return {
    'GET /agents/:id': ({ id }) => store.db.snapshot(() => details(id)),
    'GET /agents/:id/record': ({ id, query }) =>
      store.db.snapshot(() => readPage(store, store.agents.require(id), query)),
    'GET /agents/:id/context': ({ id }) => store.db.snapshot(() => contextParts(app, store.agents.require(id))),
    'GET /entries/:id': ({ id }) =>
      store.db.snapshot(() => fullEntry(orNotFound(store.records.get(Number(id)), `entry ${id}`))),
  } satisfies Partial<Handlers>;
}
