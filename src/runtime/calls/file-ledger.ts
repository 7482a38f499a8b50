import { countMissingFolders } from '../../tools/local/paths.ts';
import type { FileLedger } from '../../tools/types.ts';
import type { RunHandle } from '../seam/handles.ts';

/** What the file tools ask of the record: which version an agent knows, who wrote since, and what a write replaces. */
export const fileLedger = (run: RunHandle, call: number): FileLedger => ({
  seen: (path) => run.state.seen.get(path),
  lastWrite(path) {
    const { files, agents } = run.chat.store;
    const edit = files.lastEdit(path);
    const writer = edit && agents.get(edit.agentId);
    if (!edit?.after || !writer) return undefined;
    if (writer.id === run.agent.id) return { by: 'a hook or a command of yours', content: edit.after };
    // The name of another chat's task must not reach this record, which may be shared.
    if (writer.chatId !== run.agent.chatId) return { by: `an agent of the chat ${writer.chatId}`, content: edit.after };
    return { by: writer.parentId ? `${writer.nickname} (${writer.name})` : "a chat's own agent", content: edit.after };
  },
  keep(path, before, after) {
    const edit = { path, before, after, newFolders: countMissingFolders(path) };
    run.chat.store.files.keepEdit(run.chat.id, { ...edit, agentId: run.agent.id, call, via: 'tool' });
    return run.committed();
  },
});
