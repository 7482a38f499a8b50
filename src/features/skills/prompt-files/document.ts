// The text of a skill or a command. A third of real ones are not valid YAML, and loading that library would cost more
// than reading 400 skills does, so each field is read as the loose text that people write.
import { cutFrontMatter, type RawField } from '../../../definitions/front-matter.ts';
import { BLOCK_HEADER, isContent } from '../../../definitions/yaml-values.ts';
import { clip } from '../../../protocol/format.ts';
import { cachedReader, NOT_UTF8 } from '../../../settings/files.ts';

const DESCRIPTION_CHARS = 1536;
const QUOTED = /^(?:"((?:[^"\\]|\\.)*)"|'((?:[^']|'')*)')(?: +#.*)?$/s;

export interface PromptDocument {
  /** By key, spelt as `allowed-tools` is. */
  fields: Map<string, RawField>;
  body: string;
  /** The body has not been read. It holds no command. */
  isOpening?: true;
}

const kebabCase = (key: string): string =>
  /[A-Z_]/.test(key) ? key.replace(/_|(?<=[a-z])(?=[A-Z])/g, '-').toLowerCase() : key;

export function parseDocument(text: string): PromptDocument {
  if (text.includes('\0')) throw new Error(NOT_UTF8);
  const { fields = [], body = text.trim() } = cutFrontMatter(text) ?? {};
  return { fields: new Map(fields.map((field) => [kebabCase(field.key), field])), body };
}

export const readDocument = cachedReader(parseDocument);

/** The lines of a field's value, without comments. */
export function valueLines({ head, lines }: RawField): string[] {
  if (lines.length === 1 && !head.includes('#')) return [head];
  if (BLOCK_HEADER.test(head)) return lines.slice(1).map((line) => line.trim());
  const written = [head, ...lines.slice(1)].filter(isContent).map((line) => line.trim());
  return /^["']/.test(written[0] ?? '') ? written : written.map((line) => line.replace(/\s#\s.*/, ''));
}

const unescaped = (text: string): string =>
  text.replace(/\\(?:u([\da-f]{4})|[nrt]|(.))/gi, (_, code, character) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : (character ?? ' '),
  );

/** A field as one line of text. Blank if the file lacks it. */
export function fieldText(document: PromptDocument, key: string): string {
  const field = document.fields.get(key);
  if (!field) return '';
  const text = valueLines(field).join(' ').trim();
  const [, doubled, single] = QUOTED.exec(text) ?? [];
  return (doubled === undefined ? (single?.replaceAll("''", "'") ?? text) : unescaped(doubled)).trim();
}

/** Without a description, the first paragraph serves. */
export function describe(document: PromptDocument): string {
  const written = `${fieldText(document, 'description')} ${fieldText(document, 'when-to-use')}`.trim();
  if (written) return oneLine(written);
  const [paragraph = ''] = document.body.slice(0, DESCRIPTION_CHARS * 2).split(/\n\s*\n/, 1);
  return oneLine(paragraph.replace(/^#+\s*/, ''));
}

/** Most are one short line already, and `clip` would rebuild each. */
const oneLine = (text: string): string =>
  text.length > DESCRIPTION_CHARS || /\s\s|[^\S ]/.test(text) ? clip(text, DESCRIPTION_CHARS) : text;
