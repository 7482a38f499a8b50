import { setMaxListeners } from 'node:events';
import { realpathSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { MESSAGE_ATTACHMENTS } from '../../protocol/api/views.ts';
import type { Chat } from '../../protocol/chat.ts';
import { UserError } from '../../protocol/errors.ts';
import { checkOverrides } from '../../settings/index.ts';
import { createApp } from '../app.ts';
import { chatRun } from './chat-run.ts';
import { toRuntimeTool } from './custom-tool.ts';
import type * as Library from './types.ts';

export const createCoppice: typeof Library.createCoppice = (options = {}) => {
  const { env = process.env, tools = [], answersApprovals = false } = options;
  const folder = realpathSync(options.folder ?? '.');
  const app = createApp({ env, kind: 'run', attended: answersApprovals, tools: tools.map(toRuntimeTool) });
  const closing = new AbortController();
  setMaxListeners(0, closing.signal); // One listener for each live chat.
  const now = (): number => app.store.db.snapshot((change) => change);
  /** A chat that another process runs cannot be followed from here. */
  function notHeldElsewhere(id: string): Chat | undefined {
    const chat = app.store.chats.get(id);
    if (!chat?.holder?.reachable || chat.holder.pid === process.pid) return chat;
    throw new UserError(`Chat ${id} is running in process ${chat.holder.pid}.`, 'conflict');
  }
  async function attach(files: Library.AttachedFile[] = []): Promise<string[]> {
    if (files.length > MESSAGE_ATTACHMENTS)
      throw new UserError(`A message takes up to ${MESSAGE_ATTACHMENTS} attachments.`);
    const ids: string[] = [];
    for (const { name, content } of files) ids.push((await app.attach(name, Buffer.from(content), folder)).id);
    return ids;
  }
  return {
    async run(text, settings = {}, files) {
      if (typeof text !== 'string') throw new UserError('run() needs the prompt as text.');
      const cursor = now();
      const { id } = await app.start({
        folder,
        text,
        attachments: files && (await attach(files)),
        settings: checkOverrides(settings),
      });
      return chatRun(app, id, cursor, closing.signal);
    },
    async resume(id, text, files) {
      const cursor = now();
      const chat = notHeldElsewhere(id);
      const attachments = files?.length ? await attach(files) : undefined;
      if (text || attachments) await app.command(id, { type: 'message', agent: id, text: text ?? '', attachments });
      else if (chat?.state !== 'completed') await app.command(id, { type: 'resume', agent: id });
      return chatRun(app, id, cursor, closing.signal);
    },
    history: app.history,
    step: (id, step) => app.step(id, { step }),
    bisect: app.bisect,
    blame: (file) => app.blame(folder, file),
    rewind: app.rewind,
    undoRewind: app.undoRewind,
    async retry(id, request) {
      const cursor = now();
      const chatId = app.store.agents.get(id)?.chatId ?? id;
      notHeldElsewhere(chatId);
      const { conflicts } = await app.retry(id, request);
      const named = conflicts.map(({ path, reason }) => `${path}: ${reason}`).join('; ');
      if (named) throw new UserError(`Nothing was changed. ${named}.`, 'conflict');
      return chatRun(app, chatId, cursor, closing.signal);
    },
    async close() {
      closing.abort();
      await setImmediate(); // Each chat reads how it stands while the store is open.
      await app.close();
    },
  };
};
