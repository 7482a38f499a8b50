import type { Attachment, Mail } from '../../protocol/record.ts';
import type { RunHandle } from '../../runtime/index.ts';
import { readMentions } from './mentions.ts';

const keepText = ({ chat }: RunHandle, name: string, text: string): Attachment =>
  chat.store.files.keepMedia(chat.id, { name, mediaType: 'text/plain', content: Buffer.from(text) });

async function prepareUpload(upload: Attachment, run: RunHandle): Promise<Attachment[]> {
  const { files } = run.chat.store;
  const file = upload.mediaType !== 'text/plain' && files.attachment(upload.id);
  if (!file) return [upload];
  const { showMedia } = await import('../../tools/media/show.ts');
  const { text, media, problem } = await showMedia(file, run.tools.context());
  if (problem) run.warnOnce(`An attachment was left out: ${problem}`);
  return [keepText(run, upload.name, text), ...media.map((each) => files.keepMedia(run.chat.id, each))];
}

export async function prepareMessage(message: Mail, run: RunHandle, key: string): Promise<Mail> {
  // A command has attached what its own text names.
  const mentioned = message.typed ? [] : await readMentions(message.text, run, key);
  const prepared: Attachment[] = [];
  for (const upload of message.attachments ?? []) prepared.push(...(await prepareUpload(upload, run)));
  for (const { name, text, attachments = [] } of mentioned) prepared.push(keepText(run, name, text), ...attachments);
  return prepared.length > 0 ? { ...message, prepared } : message;
}
