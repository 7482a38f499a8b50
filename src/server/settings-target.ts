import type { Agent } from '../protocol/agent.ts';
import type { Chat } from '../protocol/chat.ts';
import type { Settings } from '../protocol/settings.ts';
import { DEFAULT_SETTINGS } from '../settings/load.ts';
import { requireChat, requireProject, type Site } from './context.ts';

/** The scope that a settings page is about. */
export type SettingsTarget =
  | { scope: 'global'; folder?: undefined; chat?: undefined; agent?: undefined }
  | { scope: 'project'; folder: string; chat?: undefined; agent?: undefined }
  | { scope: 'chat'; folder: string; chat: Chat; agent: Agent };

export function resolveTarget(site: Site, query: { folder?: string; chat?: string }): SettingsTarget {
  if (query.chat !== undefined) {
    const chat = requireChat(site, query.chat);
    return { scope: 'chat', folder: chat.folder, chat, agent: site.app.store.agents.get(chat.id) as Agent };
  }
  return query.folder === undefined
    ? { scope: 'global' }
    : { scope: 'project', folder: requireProject(site, query.folder) };
}

/** What holds without this scope. */
export const broaderSettings = ({ app }: Site, { scope, chat }: SettingsTarget): Settings =>
  scope === 'global' ? DEFAULT_SETTINGS : app.settings(chat?.folder);
