import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** Where Coppice keeps its data. */
export function coppiceHome(env: Record<string, string | undefined>): string {
  // Service and container files pass `~` on as it is.
  const home = (env.COPPICE_HOME || '~/.coppice').replace(/^~(?=$|[\\/])/, () => env.HOME || homedir());
  return resolve(home);
}

/** A path with a leading `~` written out. */
export const expandTilde = (path: string, userHome = homedir()): string => path.replace(/^~(?=\/|$)/, () => userHome);

export const globalFile = (home: string): string => join(home, 'settings.json');
export const projectFile = (folder: string): string => join(folder, '.coppice', 'settings.json');

/** The user's MCP servers, then those that a folder shares with other tools, then its own for Coppice. */
export const mcpFiles = (home: string, folder: string): [string, string, string] => [
  join(home, 'mcp.json'),
  join(folder, '.mcp.json'),
  join(folder, '.coppice', 'mcp.json'),
];

/** What the history of files keeps beside the database. */
export const historyFolder = (home: string): string => join(home, 'history');

export const scratchOfChat = (home: string, chatId: string): string => `${home}/scratch/${chatId}`;

export const scratchOfAgent = (home: string, chatId: string, agentId: string): string =>
  `${scratchOfChat(home, chatId)}/${agentId}`;
