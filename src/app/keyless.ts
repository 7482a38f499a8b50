// A key that a user pastes, pipes or attaches would be stored, and sent to every provider that the chat uses.
import type { Chat, Command } from '../protocol/chat.ts';
import { UserError } from '../protocol/errors.ts';
import type { Overrides, Settings } from '../protocol/settings.ts';
import type { Services } from '../runtime/index.ts';
import { holdsKey, maskKeys, maskKeysIn } from '../tools/secrets.ts';

type Place = Partial<Pick<Chat, 'folder' | 'settings'>>;

/** Masks the keys in all that comes in from a user, before any of it is stored. */
export class Keyless {
  constructor(
    private readonly services: Services,
    private readonly settings: (folder?: string, chat?: Overrides) => Settings,
  ) {}

  text(text: string, place?: Place): string {
    return maskKeys(text, this.#keysAt(place));
  }

  /** Only messages and answers hold a user's words. */
  command(command: Command, place?: Place): Command {
    if (command.type === 'configure') this.checkSettings(command.set, place);
    return command.type === 'message' || command.type === 'answer' ? maskKeysIn(command, this.#keysAt(place)) : command;
  }

  /** A chat's settings are stored and shown with it, and a masked value would no longer work. */
  checkSettings(values: Overrides = {}, place?: Place): void {
    const keys = this.#keysAt({ ...place, settings: { ...place?.settings, ...values } });
    const [name] = Object.entries(values).find(([, value]) => holdsKey(JSON.stringify(value) ?? '', keys)) ?? [];
    if (!name) return;
    const way = name.endsWith('.baseUrl')
      ? 'Save the address in your global settings instead'
      : 'Leave it out; a command can read it from a file';
    throw new UserError(`The setting "${name}" holds a provider key, which would be stored with the chat. ${way}.`);
  }

  #keysAt({ folder, settings }: Place = {}): string[] {
    try {
      // The key of a user's own endpoint is known only from the settings that name it.
      this.services.models.providers(this.settings(folder, settings));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
    return this.services.secrets();
  }
}
