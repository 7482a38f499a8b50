import type { Overrides, Settings } from '../protocol/settings.ts';
import { builtInEngine } from '../runtime/loop/loop.ts';
import type { Engine, Services } from '../runtime/services.ts';

/** The built-in engine, wrapped in the chat's mode where it has one. A plain chat loads none of their code. */
export const engineWithModes: Engine = {
  run: (run) =>
    run.parent || run.session.settings().get('mode') === 'chat'
      ? builtInEngine.run(run)
      : import('../features/modes/engine.ts').then(({ runInMode }) => runInMode(run)),
};

/** The settings that the runtime goes by: to it, a chat that is being planned is simply a read-only one. */
export const narrowedByMode =
  (settings: Services['settings']) =>
  (folder: string, chat: Overrides): Settings => {
    const resolved = settings(folder, chat);
    return resolved.get('mode') === 'plan' ? settings(folder, { ...chat, permissions: 'read-only' }) : resolved;
  };

/** Another vendor's agent cannot keep to a mode, and a goal that nobody checked must not pass for one that was met. */
export function withoutModes(engines: Record<string, Engine>): Record<string, Engine> {
  const guarded = (name: string, engine: Engine): Engine => ({
    async run(run) {
      const mode = run.parent ? 'chat' : run.session.settings().get('mode');
      if (mode === 'chat') return engine.run(run);
      const detail = `The ${mode} mode needs the built-in engine, and this chat runs on ${name}. Set the mode to chat.`;
      return { state: 'failed', reason: 'error', detail };
    },
  });
  return Object.fromEntries(Object.entries(engines).map(([name, engine]) => [name, guarded(name, engine)]));
}
