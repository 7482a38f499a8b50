import { UserError } from '../protocol/errors.ts';
import type { Services } from '../runtime/index.ts';
import type { Files } from '../store/files.ts';
import { isSecretFile } from '../tools/secrets/sources.ts';

/**
 * Teaches the redactor what a view of these chats' files must mask. The process may have run no chat, and a secret may have
 * outlived its file, as after `mv .env old.txt`.
 */
export async function learnSecrets(services: Services, files: Files, folder: string, chatIds: string[]): Promise<void> {
  const { redactor, models } = services;
  try {
    // Some keys are known only from the settings, such as those in a provider's headers.
    models.providers(services.settings(folder, {}));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
  }
  await redactor.scan(folder);
  const edits = chatIds.flatMap((id) => files.inChat(id));
  for (const { path, before, after } of await files.withContents(edits.filter(({ path }) => isSecretFile(path)))) {
    redactor.learn(path, before);
    redactor.learn(path, after);
  }
}
