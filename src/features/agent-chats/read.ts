import { setTimeout as sleep } from 'node:timers/promises';
import { isLive } from '../../protocol/agent.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Run } from '../../runtime/run/run.ts';
import { escaped, wordReport } from '../../runtime/wording.ts';
import type { Chats } from '../chats.ts';

const LONGEST_WAIT_MS = 10 * 60_000;
/** The chat may be in another process, whose death is no event. */
const POLL_MS = 100;

/** Waits for a chat to end, or for the reader to have mail, and words how the chat stands. */
export async function read(chats: Chats, run: Run, id: string): Promise<string> {
  const { store } = chats;
  const deadline = Date.now() + LONGEST_WAIT_MS;
  for (;;) {
    const agent = store.agents.get(id);
    if (!agent) throw new UserError('The user has deleted that chat.');
    if (agent.state === 'interrupted') {
      await chats.command(id, { type: 'resume', agent: id });
    } else if (!isLive(agent.state) && agent.ending) {
      const report = wordReport({ ...store.records.report(agent.ending), agent: { ...agent, nickname: id } });
      return report.replace('message_agent resumes it.', 'A message resumes it.');
    } else if (run.inbox.length > 0 || Date.now() > deadline) {
      return escaped(`It is still at work: ${agent.detail ?? agent.latest}`);
    }
    await run.activity.waiting({ reason: 'children', detail: `Waiting for the chat "${agent.name}"` }, sleep(POLL_MS));
    run.signal.throwIfAborted();
  }
}
