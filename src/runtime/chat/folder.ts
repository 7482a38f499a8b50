import { existsSync } from 'node:fs';
import type { Chat } from '../../protocol/chat.ts';
import { UserError } from '../../protocol/errors.ts';

/** Throws, with the way out, if the chat's folder was moved or deleted. */
export function requireFolder({ id, folder }: Pick<Chat, 'id' | 'folder'>): void {
  if (existsSync(`${folder}/`)) return;
  throw new UserError(
    `This chat's folder, ${folder}, is gone. Put it back, or give the chat its new place: with "Change folder" in the chat's menu, or with \`coppice move ${id} FOLDER\`.`,
  );
}
