import { isLive } from '../../src/protocol/agent.ts';
import type { SharedChat } from '../../src/protocol/api/shares.ts';
import { createStore } from '../ui/store.ts';

const POLL_MS = 5000;

const embedded: { chat: SharedChat; updates?: string } = JSON.parse(
  document.getElementById('shared')?.textContent ?? '',
);

/** Null once the link has been revoked. */
export const snapshot = createStore<SharedChat | null>(embedded.chat);

export const findRecord = (id: string) => snapshot.getState()?.records.find(({ agent }) => agent.id === id);

/** A link follows its chat for as long as that runs. A file stays as it was written. */
export async function follow(): Promise<void> {
  while (embedded.updates && snapshot.getState()?.records.some(({ agent }) => isLive(agent.state))) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    if (document.hidden) continue;
    try {
      const response = await fetch(embedded.updates);
      if (response.status === 404) snapshot.setState(null);
      else if (response.ok) snapshot.setState(await response.json());
    } catch {
      // The server is away, and the page shows the time of what it has.
    }
  }
}
