import type { FileLedger } from '../../tools/types.ts';
import { warnOfCollision } from '../changes/collisions.ts';
import { keepPrints } from '../changes/key-prints.ts';
import type { Run } from '../run/run.ts';

/** What the file tools ask of the record: which version an agent knows, who wrote since, and what a write replaces. */
export const ledgerOf = (run: Run): FileLedger => ({
  seen: (path) => run.tally.seen.get(path),
  lastWrite(path) {
    const { files, agents } = run.session.store;
    const edit = files.lastEdit(path);
    const writer = edit && agents.get(edit.agentId);
    if (!edit?.after || !writer) return undefined;
    // The name of another chat's task must not reach this record, which may be shared.
    if (writer.chatId !== run.agent.chatId) return { by: `an agent of the chat ${writer.chatId}`, content: edit.after };
    return { by: writer.parentId ? `${writer.nickname} (${writer.name})` : "a chat's own agent", content: edit.after };
  },
  keep(path, before, after) {
    warnOfCollision(run, path);
    keepPrints(run.session.services.home, run.session.secrets());
    run.session.fenced.files.keepEdit(run.agent.chatId, { agentId: run.agent.id, path, before, after, via: 'tool' });
    return run.committed();
  },
});
