// Stands in for data/socket.ts in the share build: the workbench's hooks get their updates from the snapshot.
import type { Topic, Update } from '../../src/protocol/api/stream.ts';
import type * as Live from '../data/socket.ts';
import { createStore } from '../ui/store.ts';
import { findRecord, snapshot } from './snapshot.ts';

export const connection: typeof Live.connection = createStore<Live.Connection>('live');

export const reconnect: typeof Live.reconnect = () => {};

function snapshotUpdate(topic: Topic): Update {
  if (topic === 'home') return { topic, chats: [], approvals: [] };
  const id = topic.slice(topic.indexOf(':') + 1);
  if (topic.startsWith('tree:')) {
    return { topic: `tree:${id}`, agents: snapshot.getState()?.records.map(({ agent }) => agent) ?? [], jobs: [] };
  }
  const { entries = [], draft = null } = findRecord(id) ?? {};
  return { topic: `record:${id}`, after: 0, entries, draft };
}

export const watch: typeof Live.watch = (topic, watcher) => {
  const update = (): void => watcher.apply(snapshotUpdate(topic), 0);
  update();
  return snapshot.subscribe(update);
};
