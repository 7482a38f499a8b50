import { parse } from 'node:path';
import { memoryBytes } from './bytes.ts';
import { Decoder } from './decode.ts';
import { explain, textIn } from './read.ts';
import { isWorkbook, readSheet } from './workbook.ts';

/** Only its name can tell the user how an attachment was read. */
function noting(name: string, choice: string): string {
  const { name: stem, ext } = parse(name);
  return `${stem} (${choice})${ext}`;
}

/**
 * An attached table as UTF-8 text, which both a job and a model can read. Its BOM is kept, or added, since a job's
 * output gets it too and Excel garbles a file without one.
 */
export async function tableAsUtf8(name: string, content: Buffer): Promise<{ name: string; content: Buffer }> {
  if (isWorkbook(content)) {
    const sheet = await readSheet(name, content);
    return { name: sheet.others.length > 0 ? noting(name, sheet.name) : name, content: Buffer.from(sheet.csv) };
  }
  const decoder = new Decoder(name);
  let text = '';
  try {
    for await (const chunk of textIn(name, memoryBytes(content), decoder)) text += chunk;
  } catch (error) {
    throw explain(name, error);
  }
  const shown = decoder.guessed ? noting(name, `read as ${decoder.guessed}`) : name;
  return { name: shown, content: Buffer.from(decoder.needsBom ? `\uFEFF${text}` : text) };
}
