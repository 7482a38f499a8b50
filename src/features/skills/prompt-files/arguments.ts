import type { Dialect } from '../../../setup/prompt-text.ts';
// How each tool fills a prompt's placeholders with what the user typed.

export interface Arguments {
  /** As they were typed. */
  text: string;
  /** The names that the file gives to positions. */
  names: string[];
  /** Such as `CLAUDE_SKILL_DIR`, for `${NAME}`. */
  variables: Record<string, string | undefined>;
}

/** One word, or the words that `text` has. */
type Filling = string | { text: string; words: string[] };

interface Rules {
  placeholder: RegExp;
  /** Undefined leaves it as it is written. */
  fill(placeholder: string, args: Typed, body: string): Filling | undefined;
  /** What follows a body that has no place for the arguments. */
  append(text: string, body: string): string | false;
}

type Typed = Arguments & { words: string[]; whole: Filling };

/** Splits as a shell does. A quote that is never closed is a character, as in "the user's file". */
function splitWords(text: string): string[] {
  const quoted = /"((?:[^"\\]|\\.)*)"|(?<!\p{L})'([^']*)'|\\([\s"'])/gsu;
  const words = text.match(/(?:"(?:[^"\\]|\\.)*"|(?<!\p{L})'[^']*'|\\[\s"']|\S)+/gsu) ?? [];
  return words.map((word) =>
    word.replace(quoted, (_, doubled, single, escaped) => doubled?.replace(/\\(["\\])/g, '$1') ?? single ?? escaped),
  );
}

const several = (words: string[]): Filling => ({ text: words.join(' '), words });
const numberIn = (placeholder: string): number => Number(/\d+/.exec(placeholder)?.[0]);
const unless =
  (usesThem: RegExp) =>
  (text: string, body: string): string | false =>
    !usesThem.test(body) && text;

/** The value of a `KEY=value` among the arguments. */
const valueFor = (key: string, { words }: Typed): string | undefined =>
  words.find((word) => word.startsWith(`${key}=`))?.slice(key.length + 1);

function variable(placeholder: string, { variables }: Typed): string | undefined {
  const name = placeholder.slice(2, -1);
  return Object.hasOwn(variables, name) ? variables[name] : undefined;
}

const CLAUDE: Rules = {
  // `$1.50` is a price.
  placeholder: /\\\$(?=\d|ARGUMENTS)|\$ARGUMENTS\[\d+\]|\$\d+(?![\w]|[.,]\d)|\$[A-Za-z_]\w*|\$\{[\w.]+\}/g,
  fill(placeholder, args) {
    if (placeholder === '\\$') return '$';
    if (placeholder === '$ARGUMENTS') return args.whole;
    if (/^\$(\d|ARGUMENTS\[)/.test(placeholder)) return args.words[numberIn(placeholder)];
    if (placeholder.startsWith('${')) return variable(placeholder, args);
    const position = args.names.indexOf(placeholder.slice(1));
    return position < 0 ? undefined : (args.words[position] ?? '');
  },
  append: (text, body) => !/(?<!\\)\$ARGUMENTS\b(?!\[)/.test(body) && `ARGUMENTS: ${text}`,
};

const OPENCODE: Rules = {
  placeholder: /\$ARGUMENTS|\$[1-9]\d*/g,
  fill(placeholder, { whole, words }, body) {
    if (placeholder === '$ARGUMENTS') return whole;
    const position = numberIn(placeholder);
    const isHighest = body.match(/\$\d+/g)?.every((other) => numberIn(other) <= position);
    return isHighest ? several(words.slice(position - 1)) : (words[position - 1] ?? '');
  },
  append: unless(/\$ARGUMENTS|\$[1-9]/),
};

const PI: Rules = {
  placeholder: /\$ARGUMENTS|\$@|\$[1-9]\d*|\$\{(?:\d+|@|ARGUMENTS):-[^}]*\}|\$\{@:\d+(?::\d+)?\}/g,
  fill(placeholder, { words }) {
    const [, from, length = Infinity] = /^\$\{@:(\d+)(?::(\d+))?/.exec(placeholder) ?? [];
    if (from) return several(words.slice(Math.max(Number(from) - 1, 0)).slice(0, Number(length)));
    const [, name = '', fallback = ''] = /^\$\{?(\w+|@)(?::-(.*)\})?/s.exec(placeholder) ?? [];
    if (/\d/.test(name)) return words[Number(name) - 1] || fallback;
    return words.length > 0 ? several(words) : fallback;
  },
  append: unless(/\$\{?(ARGUMENTS|@|[1-9])/),
};

const CODEX: Rules = {
  placeholder: /\$\$|\$[1-9]|\$[A-Z][A-Z\d_]*/g,
  fill(placeholder, args) {
    if (placeholder === '$$') return '$';
    if (placeholder === '$ARGUMENTS') return args.whole;
    if (/^\$\d/.test(placeholder)) return args.words[numberIn(placeholder) - 1] ?? '';
    return valueFor(placeholder.slice(1), args);
  },
  append: (text, body) =>
    !/\$ARGUMENTS|\$[1-9]/.test(body) &&
    !splitWords(text).every((word) => body.includes(`$${word.split('=')[0]}`)) &&
    text,
};

const GEMINI: Rules = {
  placeholder: /\{\{args\}\}/g,
  fill: (_, { text }) => text,
  append: unless(/\{\{args\}\}/),
};

const inputsIn = (body: string): Set<string> => new Set(body.match(/(?<=\$\{input:)[^:}]+/g));

const COPILOT: Rules = {
  placeholder: /\$\{[^${}\n]+\}/g,
  fill(placeholder, args, body) {
    const [name] = inputsIn(placeholder);
    if (!name) return variable(placeholder, args);
    // An input that stays open is one for the model to ask about.
    return valueFor(name, args) ?? ((inputsIn(body).size === 1 && args.text) || undefined);
  },
  append: (text, body) => inputsIn(body).size !== 1 && text,
};

const PLAIN: Rules = {
  placeholder: /\$ARGUMENTS\b|\$\{[\w.]+\}/g,
  fill: (placeholder, args) => (placeholder === '$ARGUMENTS' ? args.whole : variable(placeholder, args)),
  append: unless(/\$ARGUMENTS\b/),
};

const RULES: Record<Dialect, Rules> = {
  claude: CLAUDE,
  opencode: OPENCODE,
  pi: PI,
  codex: CODEX,
  gemini: GEMINI,
  copilot: COPILOT,
  plain: PLAIN,
};

/** How a filling is written at an offset of the text that holds it. */
export type Writer = (filling: Filling, offset: number) => string;

const asText: Writer = (filling) => (typeof filling === 'string' ? filling : filling.text);

/** Fills the pieces of one body. What it fills in is never scanned again. */
export function substitution(dialect: Dialect, body: string, args: Arguments) {
  const { placeholder, fill, append } = RULES[dialect];
  const words = splitWords(args.text);
  const typed = { ...args, words, whole: { text: args.text, words } };
  return {
    fill: (piece: string, write = asText): string =>
      piece.replace(placeholder, (written, offset: number) => {
        const filling = fill(written, typed, body);
        return filling === undefined ? written : write(filling, offset);
      }),
    appended: (args.text && append(args.text, body)) || '',
  };
}
