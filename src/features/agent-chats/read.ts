import { setTimeout as sleep } from 'node:timers/promises';
import type { App } from '../../app/types.ts';
import { isLive } from '../../protocol/agent.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Result, RunHandle } from '../../runtime/index.ts';
import { awakeNow } from '../../time/awake.ts';

const LONGEST_WAIT_MS = 10 * 60_000;
/** The chat may be in another process, whose death is no event. */
const POLL_MS = 100;

/** Waits for a chat to end, or for the reader to have mail, and says how the chat stands. */
export async function readChat(app: App, run: RunHandle, id: string): Promise<Result> {
  const { store } = app;
  const deadline = awakeNow() + LONGEST_WAIT_MS;
  for (;;) {
    const agent = store.agents.get(id);
    if (!agent) throw new UserError('The user has deleted that chat.');
    if (agent.state === 'interrupted') {
      await app.command(id, { type: 'resume', agent: id });
    } else if (!isLive(agent.state) && agent.ending) {
      const report = { ...store.records.report(agent.ending), agent: { ...agent, nickname: id } };
      return { text: run.chat.renderer.report(report, { howToResume: 'A message resumes it.' }), rendered: true };
    } else if (!run.inbox.isEmpty || awakeNow() > deadline) {
      return { text: `It is still at work: ${agent.detail ?? agent.latest}` };
    }
    await run.waiting({ reason: 'children', detail: `Waiting for the chat "${agent.name}"` }, sleep(POLL_MS));
    run.signal.throwIfAborted();
  }
}
