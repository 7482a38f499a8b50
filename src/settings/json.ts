// JSON as people write it by hand, with comments and trailing commas.
import { getNodeValue, parseTree, visit } from 'jsonc-parser';
import { UserError } from '../protocol/errors.ts';
import { NOT_UTF8, plainSpaces, REPLACEMENT_CHARACTER } from './files.ts';

export type JsonObject = Record<string, unknown>;

export const isJsonObject = (value: unknown): value is JsonObject =>
  !!value && typeof value === 'object' && !Array.isArray(value);

const MAX_DEPTH = 20;
const OPTIONS = { allowTrailingComma: true, allowEmptyContent: true };

/** Throws for the first mistake. No message quotes the file, which may be a link to a private one. */
function checkSyntax(json: string): void {
  /** The keys of each object or list that is open. */
  const open: Set<string>[] = [];
  const begin = (): void => {
    if (open.push(new Set()) > MAX_DEPTH) throw new UserError(`It is nested more than ${MAX_DEPTH} levels deep.`);
  };
  const end = (): void => {
    open.pop();
  };
  visit(
    json,
    {
      onObjectBegin: begin,
      onArrayBegin: begin,
      onObjectEnd: end,
      onArrayEnd: end,
      onObjectProperty(key, _offset, _length, line) {
        // A parser would silently drop the first: a list of deny rules, say.
        if (open.at(-1)?.has(key)) throw new UserError(`The key on line ${line + 1} is given twice. Keep one.`);
        open.at(-1)?.add(key);
      },
      onError(_code, _offset, _length, line) {
        const fix = 'Put keys and text in straight double quotes, and a comma between values.';
        throw new UserError(`Not valid JSON at line ${line + 1}. ${fix}`);
      },
    },
    OPTIONS,
  );
}

/** A file with nothing in it, or only comments, is an empty object. */
export function parseJsonObject(text: string, example: string): JsonObject {
  if (text.includes(REPLACEMENT_CHARACTER)) throw new UserError(NOT_UTF8);
  const json = plainSpaces(text);
  checkSyntax(json);
  const root = parseTree(json, [], OPTIONS);
  const value = root ? getNodeValue(root) : {};
  if (!isJsonObject(value)) throw new UserError(`It must hold a JSON object, such as ${example}.`);
  return value;
}
