// Changes one value of a JSON file, and leaves the rest as its author wrote it. The `modify` of jsonc-parser would
// delete the comments around a removed key, and those inside a list that gains an item.
import { createScanner, findNodeAtLocation, type Node, parseTree } from 'jsonc-parser';
import { plainSpaces } from './files.ts';

const end = (node: Node): number => node.offset + node.length;
const splice = (text: string, from: number, to: number, insert = ''): string =>
  text.slice(0, from) + insert + text.slice(to);

function nodeAt(text: string, path: string[]): Node | undefined {
  const root = parseTree(plainSpaces(text));
  return root && findNodeAtLocation(root, path);
}

/** Where the comma after `node` is, if it has one. Comments may lie between them. */
function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(plainSpaces(text), true);
  scanner.setPosition(end(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined;
}

/** Removes a property or an item with its comma, and with its line if nothing else is on that. */
function remove(text: string, node: Node): string {
  const siblings = node.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(node) - 1];
  const ownComma = commaAfter(text, node);
  const after = (ownComma === undefined ? text : splice(text, ownComma, ownComma + 1)).slice(end(node));
  const comma = ownComma === undefined && previous ? commaAfter(text, previous) : undefined;
  const before =
    comma === undefined ? text.slice(0, node.offset) : splice(text.slice(0, node.offset), comma, comma + 1);
  const lineStart = before.lastIndexOf('\n') + 1;
  const isAlone = before.slice(lineStart).trim() === '' && /^[ \t]*\n/.test(after);
  if (isAlone) return before.slice(0, lineStart) + after.slice(after.indexOf('\n') + 1);
  return before + after.replace(/^[ \t]+/, '');
}

/** Adds a property or an item at the end of an object or a list, below any comment on the last one. */
function append(text: string, container: Node, source: string): string {
  const last = container.children?.at(-1);
  const closing = end(container) - 1;
  const contentEnd = text.slice(0, closing).trimEnd().length;
  const hasTrailingComma = last !== undefined && commaAfter(text, last) !== undefined;
  let added = last ? ` ${source}` : source;
  if (text.slice(contentEnd, closing).includes('\n')) {
    const line = text.slice(text.lastIndexOf('\n', last?.offset ?? closing) + 1);
    const indent = /^[ \t]*/.exec(line)?.[0] ?? '';
    added = `\n${last ? indent : `${indent}  `}${source}`;
  }
  const longer = splice(text, contentEnd, contentEnd, hasTrailingComma ? `${added},` : added);
  return last && !hasTrailingComma ? splice(longer, end(last), end(last), ',') : longer;
}

/** Past this many changes, a list is written anew. Each change parses the file again. */
const MAX_LIST_CHANGES = 100;

/** Makes a list hold `items` by removing and appending, so that the items that stay keep their comments. */
function editList(text: string, path: string[], items: unknown[]): string {
  let edited = text;
  for (let changes = 0; ; changes++) {
    const list = nodeAt(edited, path) as Node;
    const present = list.children ?? [];
    const outOfPlace = present.find((node, index) => node.value !== items[index]);
    if (changes > MAX_LIST_CHANGES) return splice(edited, list.offset, end(list), JSON.stringify(items));
    if (outOfPlace) edited = remove(edited, outOfPlace);
    else if (present.length < items.length) edited = append(edited, list, JSON.stringify(items[present.length]));
    else return edited;
  }
}

/** Sets the value at `path`, or removes it when `value` is undefined. A new key must be at the top level. */
export function setJsonValue(text: string, path: string[], value: unknown): string {
  const node = nodeAt(text, path);
  if (value === undefined) return node?.parent ? remove(text, node.parent) : text;
  if (node?.type === 'array' && Array.isArray(value)) return editList(text, path, value);
  if (node) return splice(text, node.offset, end(node), JSON.stringify(value));
  const root = nodeAt(text, []);
  if (!root) return setJsonValue(`${text.trimEnd()}\n{\n}\n`.trimStart(), path, value);
  if (root.length === '{}'.length) return setJsonValue(splice(text, root.offset, end(root), '{\n}'), path, value);
  return append(text, root, `${JSON.stringify(path[0])}: ${JSON.stringify(value)}`);
}
