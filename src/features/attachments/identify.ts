import { isUtf8 } from 'node:buffer';
import { TEXT_UPLOAD_BYTES, uploadRefusal } from '../../protocol/api/views.ts';
import { TABLE_FILE } from '../../protocol/csv.ts';
import { UserError } from '../../protocol/errors.ts';
import { decode } from '../../tools/files/text.ts';
import { mediaTypeOf, PDF } from '../../tools/media/kind.ts';
import type { Media } from '../../tools/types.ts';

/** A user's file as it is stored: an image, a PDF or UTF-8 text. Nothing for a file of any other kind. */
export async function identify(name: string, bytes: Buffer): Promise<Media | undefined> {
  if (!bytes.length) throw new UserError(`${name} is empty.`);
  const media = mediaTypeOf(bytes);
  if (media && media !== PDF) await (await import('../../tools/media/image.ts')).checkImage(name, bytes);
  if (media) return { name, mediaType: media, content: bytes };
  if (bytes.length > TEXT_UPLOAD_BYTES) throw new UserError(uploadRefusal(name, TEXT_UPLOAD_BYTES));
  const mediaType = 'text/plain';
  if (isUtf8(bytes) && !bytes.includes(0)) {
    // A CSV job's output gets its input's BOM, without which Excel garbles it.
    const decoder = new TextDecoder('utf-8', { ignoreBOM: /\.[ct]sv$/i.test(name) });
    return { name, mediaType, content: Buffer.from(decoder.decode(bytes)) };
  }
  if (TABLE_FILE.test(name))
    return { ...(await (await import('../../tools/tables/as-utf8.ts')).tableAsUtf8(name, bytes)), mediaType };
  const file = decode(bytes);
  return file?.encoding.startsWith('utf16') ? { name, mediaType, content: Buffer.from(file.text) } : undefined;
}

export const unknownKind = (name: string): string =>
  `${name} is neither an image nor UTF-8 text. Attach an image, a PDF, a CSV or .xlsx table, or text saved as UTF-8.`;
