import { Markdown, type MarkdownTheme, setCapabilities } from '@earendil-works/pi-tui';
import { escapeControls } from '../../output.ts';
import { accent, bold, dim, paint, painted, safeLines } from '../theme.ts';
import { codePainter } from './code.ts';
import { listWideTables } from './tables.ts';

/** Longer than any paragraph or table. The parser's time can grow with the square of its input. */
const LONGEST_BLOCK = 20_000;
const FENCE = /^(?<indent> *)(?<fence>`{3,}(?=[^`]*$)|~{3,})\s*(?<language>\S*)/;
const LIST_ITEM = /^([-*+]|\d{1,9}[.)]) /;

// A link's text could hide where it leads, so the address is always spelled out.
setCapabilities({ images: null, trueColor: false, hyperlinks: false });

const THEME: MarkdownTheme = {
  heading: bold,
  link: painted('blue'),
  linkUrl: dim,
  code: (text) => (accent(text) === text ? `\`${text}\`` : accent(text)),
  codeBlock: accent,
  codeBlockBorder: dim,
  quote: dim,
  quoteBorder: dim,
  hr: dim,
  listBullet: dim,
  bold,
  italic: painted('italic'),
  strikethrough: (text) => (dim(text) === text ? `~~${text}~~` : paint('strikethrough', text)),
  underline: painted('underline'),
};

function renderProse(source: string, width: number): string[] {
  if (source.length > LONGEST_BLOCK) return safeLines(source);
  try {
    const text = listWideTables(escapeControls(source.trimEnd()), width);
    return new Markdown(text, 0, 0, THEME).render(width).map((line) => line.trimEnd());
  } catch {
    return safeLines(source); // It is nested deeper than the stack.
  }
}

/** Lines that will not change any more. Each piece of a `group` follows the last with no blank line. */
export interface Piece {
  lines: string[];
  group: object;
}

/**
 * Markdown that is still being written. Each block is given out once it is whole, and code line by line, so the work
 * for a token does not grow with the reply. Code is neither wrapped nor indented, so that it can be copied.
 */
export class MarkdownStream {
  /** The whole lines that have been read. */
  #read = '';
  #prose = '';
  #code: { indent: number; fence: string; paint(line: string): string } | undefined;
  #afterBlank = false;
  #group = {};
  #open = { source: '', width: 0, lines: [] as string[] };

  /** Whether this is still the text that it has begun to give out. */
  leadsTo(text: string): boolean {
    return text.startsWith(this.#read);
  }

  /** What has become final, given all of the text so far. */
  take(text: string, width: number, isWhole = false): Piece[] {
    const unread = text.slice(this.#read.length);
    const lines = unread.split(/\r?\n/);
    const partial = lines.pop() ?? '';
    if (isWhole && partial) lines.push(partial);
    this.#read = text.slice(0, text.length - partial.length);
    const pieces = lines.flatMap((line) => this.#add(line, width));
    return isWhole ? [...pieces, ...this.#closeProse(width)] : pieces;
  }

  /** The rest, as it looks for now. */
  preview(text: string, width: number): Piece {
    const partial = text.slice(this.#read.length);
    if (this.#code) return { lines: partial ? [this.#paintCode(partial)] : [], group: this.#group };
    const source = (this.#prose + partial).slice(-LONGEST_BLOCK / 4);
    if (source !== this.#open.source || width !== this.#open.width) {
      this.#open = { source, width, lines: renderProse(source, width) };
    }
    return { lines: this.#open.lines, group: this.#group };
  }

  #add(line: string, width: number): Piece[] {
    const { indent = '', fence, language = '' } = FENCE.exec(line.slice(0, 200))?.groups ?? {};
    if (this.#code) {
      const closes = fence?.startsWith(this.#code.fence) && !language && indent.length < this.#code.indent + 4;
      const piece = { lines: [closes ? dim(line.trim()) : this.#paintCode(line)], group: this.#group };
      if (closes) [this.#code, this.#group] = [undefined, {}];
      return [piece];
    }
    const startsBlock = fence !== undefined || (this.#afterBlank && /^\S/.test(line));
    const pieces = startsBlock || LIST_ITEM.test(line) ? this.#closeProse(width) : [];
    if (startsBlock) this.#group = {};
    this.#afterBlank = !line.trim();
    if (fence === undefined) {
      this.#prose += `${line}\n`;
      return pieces;
    }
    this.#code = { indent: indent.length, fence, paint: codePainter(language) };
    return [...pieces, { lines: [dim(escapeControls(line.trim()))], group: this.#group }];
  }

  #closeProse(width: number): Piece[] {
    const source = this.#prose.replace(/^\s*\n/, '');
    this.#prose = '';
    return source.trim() ? [{ lines: renderProse(source, width), group: this.#group }] : [];
  }

  #paintCode(line: string): string {
    const text = escapeControls(line.slice(Math.min(this.#code?.indent ?? 0, line.search(/[^ ]|$/))));
    return this.#code?.paint(text) ?? text;
  }
}

/** A text that is whole. */
export function renderMarkdown(text: string, width: number): string[] {
  const pieces = new MarkdownStream().take(text, width, true);
  return pieces.flatMap(({ lines, group }, index) =>
    index && group !== pieces[index - 1]?.group ? ['', ...lines] : lines,
  );
}
