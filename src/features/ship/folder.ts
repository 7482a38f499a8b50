import { join } from 'node:path';

/** What a chat has committed for the user. */
export const shippedFolder = (home: string, chatId: string): string => join(home, 'shipped', chatId);
