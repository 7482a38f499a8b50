// The commands and files that a prompt's body asks for. They are found before any argument is filled in, so that no
// argument can add a command.
import type { Dialect } from '../../../setup/prompt-text.ts';
import { quote } from '../../../tools/shell/quote.ts';
import type { Writer } from './arguments.ts';

export interface Piece {
  kind: 'text' | 'command';
  text: string;
}

/** After any other character, as in "wow!`x`", it is prose. */
const BACKTICKS = /^```![ \t]*\n(?<fenced>(?:(?!```).*\n)*?(?!```).*)\n```[ \t]*$|(?<=^|\s)!`(?<inline>[^`\n]+)`/gm;
/** Braces nest, as in `!{awk '{print $1}'}`. */
const BRACES = /!\{(?<inline>(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})+)\}/g;
const COMMANDS: Partial<Record<Dialect, RegExp>> = { claude: BACKTICKS, opencode: BACKTICKS, gemini: BRACES };

export function splitAtCommands(body: string, dialect: Dialect): Piece[] {
  const pattern = COMMANDS[dialect];
  const pieces: Piece[] = [];
  let end = 0;
  for (const { 0: whole, index, groups } of pattern && /![`{]|```!/.test(body) ? body.matchAll(pattern) : []) {
    const command = groups?.fenced ?? groups?.inline ?? '';
    pieces.push({ kind: 'text', text: body.slice(end, index) }, { kind: 'command', text: command });
    end = index + whole.length;
  }
  return [...pieces, { kind: 'text', text: body.slice(end) }];
}

export const commandsIn = (body: string, dialect: Dialect): string[] =>
  splitAtCommands(body, dialect).flatMap(({ kind, text }) => (kind === 'command' ? text : []));

/** The quote that is open at the end of a command's beginning, if any. Inside `$(…)` quoting starts anew. */
function openQuote(beginning: string): string | undefined {
  const open: string[] = [];
  for (let index = 0; index < beginning.length; index++) {
    const [character, inner] = [beginning[index], open.at(-1)];
    if (character === inner) open.pop();
    else if (inner === "'") continue;
    else if (character === '\\') index++;
    else if (character === '(' && (inner !== '"' || beginning[index - 1] === '$')) open.push(')');
    else if (character === '`' || (inner !== '"' && (character === '"' || character === "'"))) open.push(character);
  }
  return open.at(-1);
}

/** A plain word stays bare, so that rules such as `bash(git log *)` still match. */
const asWord = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : quote(word));

/** Writes arguments into this command so that the shell takes them for text. */
export const shellWriter =
  (command: string): Writer =>
  (filling, offset) => {
    const { text, words } = typeof filling === 'string' ? { text: filling, words: [filling] } : filling;
    const inside = openQuote(command.slice(0, offset));
    if (inside === "'") return quote(text).slice(1, -1);
    if (inside === '"') return text.replace(/["$`\\]/g, '\\$&');
    return words.filter(Boolean).map(asWord).join(' ');
  };
