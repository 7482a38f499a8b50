import type { AppFeature } from '../../app/types.ts';
import type { Command } from '../../protocol/chat.ts';
import { newId } from '../../store/database.ts';
import { OpenRewinds } from '../../store/open-rewinds.ts';
import { rewindRecords } from './records.ts';

/** Takes an agent's files and conversation back to an earlier turn or step. That happens between runs. */
export const rewind: AppFeature = {
  methods(app, host) {
    const { services, store, tasks } = app;
    const load = () => import('./rewind.ts');
    // Only a message has a user's words to mask, and all else must be stored at once.
    const command = (chatId: string, each: Command) =>
      each.type === 'message' ? app.command(chatId, each) : host.command(chatId, each, newId());
    const parts = { services, store, command };
    return {
      history: async (id) => (await import('./history.ts')).readHistory(services, store, id),
      rewind: (id, request) => tasks.add(load().then(({ rewind }) => rewind(parts, id, request))),
      undoRewind: (id, options) => tasks.add(load().then(({ undoRewind }) => undoRewind(parts, id, options))),
      retry: (id, request) => tasks.add(load().then(({ retry }) => retry(parts, id, request))),
    };
  },

  userCommands: { rewind: rewindRecords },

  /** No agent works on files that are half rewound. */
  attach(run) {
    if (run.parent || !new OpenRewinds(run.chat.store.db).get(run.chat.id)) return undefined;
    return { start: async () => (await import('./files.ts')).settleBeforeRun(run) };
  },
};
