import { type Agent, isLive } from '../../protocol/agent.ts';
import type { Store } from '../../store/store.ts';
import { AwakeTimer } from '../../time/awake.ts';
import { findAgent } from '../find.ts';
import { commandLine } from '../invocation.ts';
import { EXIT, say } from '../output.ts';
import { agentLabel, describeState } from '../text/agents.ts';
import { withApp } from '../with-app.ts';

const STOP_TIMEOUT_MS = 15_000;

export function stop(folder: string, id: string): Promise<number> {
  // Attended, so that taking the chat for a moment leaves its approvals open.
  return withApp({ attended: true }, async (app) => {
    const { agent, chat } = findAgent(app.store, folder, id);
    await app.command(chat.id, { type: 'stop', agent: agent.id });
    const after = await ended(app.store, agent);
    if (isLive(after.state)) {
      say(`${agentLabel(agent)} was told to stop, but has not ended yet. Check with: ${commandLine('show', agent.id)}`);
      return EXIT.failed;
    }
    const goOn = agent.parentId ? commandLine('send', agent.id, 'Go on.') : commandLine('run', '--resume', agent.id);
    if (after.ending === agent.ending) say(`${agentLabel(agent)} had already ended: ${describeState(after)}.`);
    else say(`Stopped ${agentLabel(agent)}. To go on: ${goOn}`);
    return EXIT.ok;
  });
}

/** The agent once the run that it was in is over, whichever process runs it. */
function ended(store: Store, before: Agent): Promise<Agent> {
  return new Promise((resolve) => {
    const check = (lastTime = false): void => {
      const agent = store.agents.get(before.id) ?? before;
      if (!lastTime && isLive(agent.state) && agent.ending === before.ending) return;
      store.off('commit', onChange).off('foreign', onChange);
      deadline.cancel();
      resolve(agent);
    };
    const onChange = (): void => check();
    const deadline = new AwakeTimer(STOP_TIMEOUT_MS, () => check(true));
    store.on('commit', onChange).on('foreign', onChange).watch();
    check();
  });
}
