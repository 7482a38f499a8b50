import { rmSync } from 'node:fs';
import type { AppFeature } from '../../app/types.ts';
import { shippedFolder } from './folder.ts';

/** Commits a chat's work, pushes it and opens a pull request. All of that is in its routes. */
export const ship: AppFeature = {
  chats: {
    delete: async ({ home }, chatId) => rmSync(shippedFolder(home, chatId), { recursive: true, force: true }),
  },
};
