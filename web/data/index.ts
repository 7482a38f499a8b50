/**
 * The page's data. It needs no provider component: mounting a hook subscribes to what it shows, on one shared socket.
 * Updates are applied once a frame, and a value keeps its identity until it changes.
 *
 * Live:
 *   useConnection()         'connecting' | 'live' | 'reconnecting' | 'signed_out'
 *   useChats()              { chats (newest first), loaded, hasOlder }; `loadOlderChats()` adds a page
 *   useApprovals()          the pending ones of all chats, oldest first
 *   useChat(id)             undefined while loading, null if there is none. This and the next two open the chat's tree
 *   useAgents(chatId)       its agents in start order, its own first. Changes whenever any of them does
 *   useJobs(chatId)         its background commands, ended ones included
 *   useSteadyChat(id)       as useChat, but it does not change when only `turn` does
 *   useAgent(id)            one agent of an open tree: the hook for a row
 *   useUnlisted(id)         makes useAgent work for an unlisted agent, such as a CSV worker
 *   useChildren(id)         the ids of an agent's children in call order. Changes only when one is added
 *   useRecord(id, from?)    { status: 'loading' | 'ready' | 'error', error, retry(), entries, hasOlder, loadOlder(),
 *                           hasNewer, loadNewer(), jumpTo('start' | 'end'), loading }. It first loads 2,000 entries at
 *                           the record's 'end' (the default) or 'start', and opens the trees that they refer to. An
 *                           entry that is `cut` has its `size`; `useEntry` or `fetchEntry` gives it whole
 *   useDraft(id)            the block that the agent is writing. It ends in the frame that brings the finished entry
 *   useQueuedMail(id)       its unread messages from the user and its parent. Once read, each is a `message` entry
 *
 * Fetched, each as { data?, error?, retry() }, and again on focus, reconnect and `refresh()`:
 *   useSession()            { folder, owner, remoteUrl }
 *   useProjects()           [{ folder, name, trusted }], the server's folder first
 *   useModels(folder?)      { models, preferred }; no `preferred` means that no provider is connected
 *   useProviders(folder?)
 *   useSettings({ folder?, chat? })   read it with `settingValue(data, 'permissions')`
 *   useAgentDetails(id)     { agent, task, result, source, tools, access, limits }, for an agent of any chat
 *   useEntry(id?)           one entry, whole; asks nothing while `id` is undefined
 *   useJobLog(job)          { text, size }: the end of its output, polled while it runs
 *   useQuery(route, input)  any other GET route
 *   useFileSearch(folder, search?)    just the matching paths; none while `search` is undefined
 *
 * Actions reject with an ApiError whose message is fit to show. Each carries a key and is retried while the server
 * cannot be reached, so it takes effect once:
 *   startChat({ folder?, text, attachments?, settings? }), sendCommand(chatId, command), renameChat, forkChat,
 *   deleteChat, saveSettings({ folder?, chat? }, { set?, unset? }), trustFolder, upload(file), attachmentUrl(id),
 *   fetchEntry(id), and call(route, input) for any other route.
 */
export type { ShownEntry } from '../../src/protocol/api/views.ts';
export * from './actions.ts';
export { loadOlderChats, useApprovals, useChats, useConnection } from './chats.ts';
export { call } from './client.ts';
export * from './queries.ts';
export { preloadRecord, type RecordView, useDraft, useQueuedMail, useRecord } from './records.ts';
export { useAgent, useAgents, useChat, useChildren, useJobs, useSteadyChat } from './trees.ts';
export { useUnlisted } from './unlisted.ts';
