import type { EntryOf } from '../protocol/record.ts';
import { endsRun } from '../protocol/record.ts';
import type { App } from './types.ts';

/** Posts each turn to `traces.endpoint` as it ends. Returns a function that waits for those on their way. */
export function exportTraces(
  { home, store, settings, views, onError }: Pick<App, 'home' | 'store' | 'settings' | 'views' | 'onError'>,
  env: NodeJS.ProcessEnv,
) {
  let sending = Promise.resolve();
  async function send(ending: EntryOf<'ending'>): Promise<void> {
    const chat = store.chats.get(ending.agentId);
    const endpoint = chat && settings(chat.folder, chat.settings).get('traces.endpoint');
    if (!endpoint) return;
    const { runTraceJob } = await import('./trace-jobs.ts');
    const input = { ending: ending.id, endpoint, secrets: views.secrets(), env: { ...env } };
    await runTraceJob({ home, store }, { name: 'export', chatId: chat.id, input });
  }
  store.on('commit', ({ entries }) => {
    for (const entry of entries.filter(endsRun)) {
      const report = (error: unknown): void =>
        onError(error, `A trace was not sent (to try again: coppice trace ${entry.agentId} --send)`);
      sending = sending.then(() => send(entry)).catch(report);
    }
  });
  return (): Promise<void> => sending;
}
