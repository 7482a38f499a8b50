import type { Agent } from '../agent.ts';
import type { Approval, Chat, Job } from '../chat.ts';
import type { Draft, QueuedMail } from '../record.ts';
import type { ShownEntry } from './views.ts';

export type { Subscription, Topic } from './subscription.ts';

/** The server sends a frame at least this often, so a silent socket is a dead one. */
export const HEARTBEAT_MS = 15_000;

export interface HomeUpdate {
  topic: 'home';
  chats: Chat[];
  /** Those with an `answer` are no longer pending. */
  approvals: Approval[];
}

export interface TreeUpdate {
  topic: `tree:${string}`;
  /** Null for a chat that is deleted or never was. Like the lists, it is left out while it does not change. */
  chat?: Chat | null;
  agents: Agent[];
  jobs: Job[];
}

export interface RecordUpdate {
  topic: `record:${string}`;
  /** `entries` are the next ones after this id. */
  after: number;
  entries: ShownEntry[];
  /** Replaces the draft, or with null ends it. */
  draft?: Draft | null;
  /** Extends the draft. */
  delta?: string;
  /** Replaces the list of unread messages from the user and the parent. */
  mail?: QueuedMail[];
}

export type Update = HomeUpdate | TreeUpdate | RecordUpdate;

/** All that changed in the watched topics, as of one moment. Each topic's first update comes even when it is empty. */
export interface Frame {
  change: number;
  updates: Update[];
}
