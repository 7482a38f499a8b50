import type { App } from '../app/types.ts';
import type { Chat } from '../protocol/chat.ts';
import { UserError } from '../protocol/errors.ts';
import type { Addresses } from './access/addresses.ts';
import type { Credentials } from './access/credentials.ts';
import { found } from './errors.ts';
import type { ServerLog } from './log.ts';
import type { Upkeep } from './upkeep.ts';

/** What routes work with. */
export interface Site {
  app: App;
  /** Where the server was started. */
  folder: string;
  /** The folder that the build has filled, with the web app in it. */
  built: string;
  addresses: Addresses;
  credentials: Credentials;
  upkeep: Upkeep;
  log: ServerLog;
}

export const chatOf = ({ app }: Site, id: string): Chat => found(app.store.chats.get(id), `chat ${id}`);

export const knownFolders = ({ app, folder }: Site): string[] => [...new Set([folder, ...app.store.chats.folders()])];

/** Requests reach only the folders in which the user has run Coppice. */
export function knownFolder(site: Site, folder = site.folder): string {
  if (folder === site.folder || site.app.store.chats.list({ folder, limit: 1 }).length) return folder;
  throw new UserError(`${folder} is not a project. Run coppice in it once to add it.`, 'not_found');
}
