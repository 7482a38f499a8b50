import { messageOf } from '../protocol/errors.ts';
import { Host } from '../runtime/chat/host.ts';
import { maskedDraft } from '../runtime/run/masked.ts';
import type { Services } from '../runtime/services.ts';
import { loadSettings } from '../settings/index.ts';
import { markOf } from '../tools/process-mark.ts';
import { chatLifecycle } from './chats.ts';
import { exportTraces } from './export-traces.ts';
import { createServices } from './services.ts';
import type { App, AppOptions } from './types.ts';

export function createApp(options: AppOptions): App {
  const { onError = (error, about) => console.error(`${about}: ${messageOf(error)}`) } = options;
  const deltaListeners = new Set<Services['onDelta']>();
  const onDelta: Services['onDelta'] = (agentId) => {
    for (const listener of deltaListeners) listener(agentId);
  };
  const services = createServices(options, () => app, onDelta);
  const { home, env, store, models, secrets, definitions } = services;
  const settings: App['settings'] = (folder, chat) => loadSettings({ home, folder, chat });
  const host = new Host(services, { ...markOf(process.pid), kind: options.kind });
  const changesOf = async (agentId: string) =>
    (await import('../runtime/changes/changes.ts')).changesOf(services, agentId);

  const tracesSent = exportTraces({ store, settings, secrets, onError }, env);

  const app: App = {
    ...{ home, store, models, secrets, settings, definitions },
    ...chatLifecycle(services, host, settings),
    onError,
    workers: services.pools.workers,
    checkPools: services.pools.check,
    holds: (chatId) => Boolean(host.sessions.get(chatId)?.supervisor.runs.size),
    settled: (chatId) => host.settled(chatId),

    changes: async (agentId) => (await changesOf(agentId)).list(),
    merge: async (agentId) => (await changesOf(agentId)).merge(),
    undo: async (agentId) => (await changesOf(agentId)).undo(),

    draft(agentId) {
      for (const session of host.sessions.values()) {
        const run = session.supervisor.runs.get(agentId);
        if (run) return run.draft && maskedDraft(run.draft, session.secrets());
      }
      return undefined;
    },

    onDelta(listener) {
      deltaListeners.add(listener);
      return () => deltaListeners.delete(listener);
    },

    async close() {
      await host.close();
      await services.pools.close();
      store.db.flush(); // The last commit may end a turn whose trace is still to be sent.
      await tracesSent();
      store.close();
    },
  };
  return app;
}
