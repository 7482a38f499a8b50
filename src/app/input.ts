// A secret that a user pastes, pipes or attaches would be stored, and sent to every provider that the chat uses.

import type { Chat, Command } from '../protocol/chat.ts';
import { UserError } from '../protocol/errors.ts';
import type { Attachment } from '../protocol/record.ts';
import type { Overrides, Settings } from '../protocol/settings.ts';
import type { Services } from '../runtime/index.ts';
import type { Store } from '../store/store.ts';
import { PDF } from '../tools/media/kind.ts';
import { KEY_MASK } from '../tools/secrets/masks.ts';
import type { Redactor } from '../tools/secrets/redactor.ts';

type Place = Partial<Pick<Chat, 'folder' | 'settings'>>;

/** The input boundary: it masks all that comes in from a user, before any of it is stored. */
export class Input {
  /** By chat: the newest message that waits for its folder's secrets to be learned. */
  readonly #waiting = new Map<string, Promise<unknown>>();

  constructor(
    private readonly services: Services,
    private readonly store: Store,
    private readonly settings: (folder?: string, chat?: Overrides) => Settings,
  ) {}

  /** Learns the secrets of the folder, as far as this message needs. Call it before the message is masked. */
  async prepare(text: string, attachments: string[] | undefined, folder: string): Promise<void> {
    const { redactor } = this.services;
    await (attachments?.length ? redactor.scan(folder) : redactor.scanBefore(text, folder));
  }

  /** What a command must wait for, if anything. Commands keep their order, so each waits for a message before it. */
  readyFor({ id, folder }: Chat, command: Command): Promise<unknown> | undefined {
    const earlier = this.#waiting.get(id);
    if (command.type !== 'message') return earlier;
    const ready = Promise.all([earlier, this.prepare(command.text, command.attachments, folder)]).finally(() => {
      if (this.#waiting.get(id) === ready) this.#waiting.delete(id);
    });
    this.#waiting.set(id, ready);
    return ready;
  }

  text(text: string, place?: Place): string {
    return this.#redactorAt(place).mask(text, 'user');
  }

  /** Stores an image, a PDF or UTF-8 text, without the secrets of these folders. */
  async upload(name: string, mediaType: string, content: Buffer, folders: string[]): Promise<Attachment> {
    for (const folder of folders) await this.services.redactor.scan(folder);
    const attachment = this.store.files.upload(this.text(name), mediaType, this.#file(name, mediaType, content));
    await this.store.db.committed();
    return attachment;
  }

  /** A command that the user ran, with its output. Some secrets are told only by the command that printed them. */
  async ran(command: string, output: string, place: Place & { folder: string }): Promise<[string, string]> {
    await this.services.redactor.rescan(place.folder);
    const redactor = this.#redactorAt(place);
    return [redactor.mask(command), redactor.maskOutput(command, output)];
  }

  #file(name: string, mediaType: string, content: Buffer, place?: Place): Buffer {
    if (mediaType.startsWith('image/') || mediaType === PDF) return content;
    const redactor = this.#redactorAt(place);
    redactor.learn(name, content);
    return Buffer.from(redactor.mask(content.toString()));
  }

  /** Only messages and answers hold a user's words. */
  command(command: Command, place?: Place): Command {
    if (command.type === 'configure') this.checkSettings(command.set, place);
    if (command.type === 'answer') return this.#redactorAt(place).maskData(command, 'user');
    if (command.type !== 'message') return command;
    for (const id of command.attachments ?? []) this.#maskUpload(id, place);
    return { ...command, text: this.text(command.text, place) };
  }

  /** An upload names no folder, so the folder's secrets are masked in it when a message takes it up. */
  #maskUpload(id: string, place?: Place): void {
    const upload = this.store.files.attachment(id);
    if (!upload) return;
    const masked = this.#file(upload.name, upload.mediaType, upload.content, place);
    if (!masked.equals(upload.content)) this.store.files.rewriteUpload(id, masked);
  }

  /** A chat's settings are stored and shown with it, and a masked value would no longer work. */
  checkSettings(values: Overrides = {}, place?: Place): void {
    const redactor = this.#redactorAt({ ...place, settings: { ...place?.settings, ...values } });
    for (const [name, value] of Object.entries(values)) {
      const [found] = redactor.find(JSON.stringify(value) ?? '', 'model');
      if (!found) continue;
      const what = found.mask === KEY_MASK ? 'a provider key' : `the secret ${found.names[0]}`;
      const way = name.endsWith('.baseUrl')
        ? 'Save the address in your global settings instead'
        : 'Leave it out; a command can read it from a file';
      throw new UserError(`The setting "${name}" holds ${what}, which would be stored with the chat. ${way}.`);
    }
  }

  #redactorAt({ folder, settings }: Place = {}): Redactor {
    try {
      // The key of a user's own endpoint is known only from the settings that name it.
      this.services.models.providers(this.settings(folder, settings));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
    return this.services.redactor.revealing(() => settings?.['secrets.reveal'] ?? []);
  }
}
