// The entry point of the thread that makes one snapshot. It posts that, or null for a chat that is past the limit.
import { parentPort, workerData } from 'node:worker_threads';
import { openStore } from '../../app/open-store.ts';
import { loadFilter } from './filter.ts';
import { readChat, type Snapshot, type SnapshotRequest, TooLarge } from './read-chat.ts';

async function main(request: SnapshotRequest): Promise<void> {
  const filter = await loadFilter(request.secrets, request.paths, request.host);
  const store = openStore({ COPPICE_HOME: request.home });
  try {
    const chat = store.db.snapshot(() => readChat(store, request, filter));
    const json = new TextEncoder().encode(JSON.stringify(chat).replaceAll('<', '\\u003c'));
    parentPort?.postMessage({ title: chat.title, json } satisfies Snapshot, [json.buffer]);
  } catch (error) {
    if (!(error instanceof TooLarge)) throw error;
    parentPort?.postMessage(null);
  } finally {
    store.close();
  }
}

void main(workerData);
