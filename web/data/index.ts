// The page's data. Mounting a hook subscribes to what it shows, on one shared socket. Updates are applied once a frame,
// and a value keeps its identity until it changes. What is not live is fetched, and again on focus and reconnect.
// An action rejects with a message that is fit to show, and takes effect once however often it is retried.
export type { ShownEntry } from '../../src/protocol/api/views.ts';
export * from './actions.ts';
export { loadOlderChats, useApprovals, useChats, useConnection } from './chats.ts';
export { call } from './client.ts';
export * from './queries.ts';
export { preloadRecord, type RecordView, useDraft, useQueuedMail, useRecord } from './records.ts';
export { reconnect } from './socket.ts';
export { useAgent, useAgents, useChat, useChatWithoutTurn, useChildren, useJobs } from './trees.ts';
export { useUnlisted } from './unlisted.ts';
