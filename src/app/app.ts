import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { errorMessage } from '../protocol/errors.ts';
import { Host, listCommands, type Services } from '../runtime/index.ts';
import { loadSettings } from '../settings/index.ts';
import { beforeSuspension } from '../time/suspension.ts';
import { finishChores } from '../tools/chores.ts';
import { markProcess } from '../tools/process-mark.ts';
import { chatLifecycle } from './chats.ts';
import { outsideEngines } from './engines.ts';
import { exportTraces } from './export-traces.ts';
import { createFeatures } from './features.ts';
import { Input } from './input.ts';
import { openStore } from './open-store.ts';
import { createServices } from './services.ts';
import type { App, AppOptions, CoreApp } from './types.ts';
import { UnderWay } from './under-way.ts';
import { Views } from './views.ts';

export function createApp(options: AppOptions): App {
  const { onError = (error, about) => console.error(`${about}: ${errorMessage(error)}`) } = options;
  const deltaListeners = new Set<Services['onDelta']>();
  const onDelta: Services['onDelta'] = (agentId) => {
    for (const listener of deltaListeners) listener(agentId);
  };
  const services: Services = createServices(options, () => features, { onDelta, onError });
  const { home, env, models, definitions } = services;
  const store = openStore(env);
  // Earlier releases kept hashes of keys and passwords here. It looks first, since removing loads a module of Node's.
  const keyPrints = join(home, 'key-prints');
  if (existsSync(keyPrints)) rmSync(keyPrints, { recursive: true, force: true });
  const settings: App['settings'] = (folder, chat) => loadSettings({ home, folder, chat });
  const input = new Input(services, store, settings);
  const views = new Views(services);
  const features = [...createFeatures(() => app), ...(options.features ?? [])];
  const host = new Host({
    services,
    store,
    features,
    tools: options.tools ?? [],
    engines: { ...outsideEngines(home, env), ...options.engines },
    holder: { ...markProcess(process.pid), kind: options.kind },
  });
  const [tasks, writes] = [new UnderWay(), new UnderWay()];

  // A process that is stopped with the write lock holds up every other.
  const ignoreSuspension = beforeSuspension(() => store.db.unlock());
  const tracesSent = exportTraces({ home, store, settings, views, onError }, env);

  const core: CoreApp = {
    home,
    env,
    store,
    models,
    settings,
    definitions,
    survey: services.survey,
    services,
    features,
    renderer: host.renderer,
    input,
    views,
    tasks,
    writes,
    onError,
    holds: (chatId) => host.isRunning(chatId),
    leave: (reason, chatIds) => host.leave(reason, chatIds),
    settled: (chatId) => host.settled(chatId),

    async slashCommands(folder) {
      const commands = await listCommands(features, { folder, services, settings: settings(folder) });
      return commands.map(({ name, description, hint, source }) => ({ name, description, hint, source }));
    },

    draft: (agentId) => host.draft(agentId),
    writtenSoFar: (chatId, agentId) => host.writtenSoFar(chatId, agentId),
    printedSoFar: (chatId, agentId, command) => host.printedSoFar(chatId, agentId, command),

    onDelta(listener) {
      deltaListeners.add(listener);
      return () => deltaListeners.delete(listener);
    },

    async close() {
      await tasks.close();
      await host.close();
      await writes.close();
      for (const feature of features) await feature.close?.();
      await finishChores();
      store.db.flush(); // The last commit may end a turn whose trace is still to be sent.
      await tracesSent();
      store.close();
      ignoreSuspension();
    },
  };
  const app = core as App;
  Object.assign(app, chatLifecycle(app, host));
  for (const feature of features) Object.assign(app, feature.methods?.(app, host));
  return app;
}
