import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { clip } from '../../protocol/format.ts';
import type { Ui } from './ui.ts';

/** As it is typed, or as a terminal drops it: quoted, or with its spaces escaped. */
const WORD = /(?<=^|\s)(?:'([^'\n]{1,1000})'|"([^"\n]{1,1000})"|((?:\\ |\S){1,1000}))/g;
/** An `@path` is the runtime's to read. */
const IMAGE = /^(?!@).+\.(png|jpe?g|gif|webp)(?=[.,:;?!)]?$)/i;
/** A longer message is a pasted log or listing, whose paths the user has not picked. */
const LONGEST_WITH_IMAGES = 4000;

/** The images that a message names by their paths. */
export function imagesIn(text: string, folder: string): string[] {
  if (text.length > LONGEST_WITH_IMAGES) return [];
  const paths = [...text.matchAll(WORD)].flatMap(([, single, double, bare = '']) => {
    const path = IMAGE.exec(single ?? double ?? bare.replace(/\\(.)/g, '$1'))?.[0];
    return path ? resolve(folder, path.replace(/^~(?=\/)/, homedir)) : [];
  });
  return [...new Set(paths)].filter((path) => existsSync(path));
}

/** Sends the user's messages in the order in which they were written. One that fails goes back into the box. */
export class Outbox {
  /** Those that are not stored yet. */
  readonly sending: string[] = [];
  /** What goes with the next message: the output of the user's own commands, and the files of `--attach`. */
  readonly enclosures: { label: string; store(): Promise<string> }[] = [];
  #last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly ui: Ui,
    /** Starts the chat with its first message. */
    private readonly start: (text: string, attachments: string[]) => Promise<void>,
  ) {}

  encloseOutput(command: string, output: string): void {
    const store = async (): Promise<string> => {
      const { app, conversation } = this.ui;
      const { folder, chat } = conversation;
      const [typed, printed] = await app.input.ran(command, output, { folder, settings: chat?.settings });
      return (await app.attach(`Output of ${clip(typed, 60)}`, Buffer.from(printed), folder)).id;
    };
    this.enclosures.push({ label: command, store });
  }

  send(text: string): Promise<void> {
    this.sending.push(text);
    const agentId = this.ui.conversation.followed?.id;
    const sent = this.#last.then(() => this.#deliver(text, agentId)).finally(() => this.sending.shift());
    this.#last = sent.catch(() => this.ui.message.restore(text));
    return sent;
  }

  /** Resolves once nothing is on its way. */
  flushed(): Promise<unknown> {
    return this.#last;
  }

  async #deliver(text: string, agentId: string | undefined): Promise<void> {
    const { app, conversation } = this.ui;
    const { folder } = conversation;
    const enclosed = await Promise.all(this.enclosures.map(({ store }) => store()));
    const images = imagesIn(text, folder);
    const attached = images.length > 0 ? await (await import('../attach.ts')).attachFiles(app, folder, images) : [];
    const attachments = [...enclosed, ...(attached ?? [])];
    const { chat } = conversation;
    if (chat) await conversation.command({ type: 'message', agent: agentId ?? chat.id, text, attachments });
    else await this.start(text, attachments);
    this.enclosures.splice(0, enclosed.length);
  }
}
