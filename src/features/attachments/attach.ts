import type { App } from '../../app/types.ts';
import { UPLOAD_BYTES, uploadRefusal } from '../../protocol/api/views.ts';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import type { Attachment } from '../../protocol/record.ts';
import { identify, unknownKind } from './identify.ts';

export async function attach(app: App, name: string, content: Buffer, folder: string): Promise<Attachment> {
  if (content.length > UPLOAD_BYTES) throw new UserError(uploadRefusal(name));
  const file = await identify(clip(name, 200), content);
  if (!file) throw new UserError(unknownKind(name));
  return app.input.upload(file.name, file.mediaType, file.content, [folder]);
}
