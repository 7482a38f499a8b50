import type { App, NewChat } from '../app/types.ts';
import { type CompareRequest, compareMessage, modelsOf } from '../protocol/compare.ts';
import { UserError } from '../protocol/errors.ts';
import type { Model } from '../protocol/model.ts';

export interface CompareFlags {
  compare?: string;
  check?: string;
}

export function compareFromFlags({ compare, check }: CompareFlags): CompareRequest | undefined {
  if (compare !== undefined) return { models: compare.split(','), check };
  if (check !== undefined)
    throw new UserError('--check is for a comparison. Add --compare, or use --verify for a goal.');
  return undefined;
}

/** Refuses a wrong model before anything is stored. */
export function checkModels(app: App, chat: Pick<NewChat, 'folder' | 'settings'>, request: CompareRequest): Model[] {
  const settings = app.settings(chat.folder, chat.settings);
  return modelsOf(request).map((name) => app.models.resolve(name, settings));
}

/** Where no model is saved, the chat's own is among those compared, so that it needs no other provider. */
export function comparingChat(app: App, chat: NewChat, request: CompareRequest): NewChat {
  const models = checkModels(app, chat, request);
  const model =
    app.settings(chat.folder, chat.settings).get('model') ?? (models.find(({ engine }) => !engine) ?? models[0])?.ref;
  const settings = { ...chat.settings, model, mode: 'chat' as const };
  return { ...chat, settings, title: chat.text, text: compareMessage(request, chat.text) };
}
