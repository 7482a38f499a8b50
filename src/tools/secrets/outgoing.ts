// Masks secrets in what leaves the machine: shares, exports, traces and the server's log. It looks for three kinds: those
// that Coppice knows, values that stand under a secret's name, and the token formats that secretlint knows.
import { matchAt } from './patterns.ts';

type Span = [start: number, end: number];
type Finder = (text: string) => Span[];
export type Masker = (text: string) => string;

export const SECRET_MASK = '[secret]';
/** This much of a known secret is masked even alone, since titles and previews cut text anywhere. */
const FRAGMENT = 12;
const SHORT_CHARS = 40;

/** A secret as it is, and as URLs, JSON and base64 write it. */
function listSpellings(secret: string): string[] {
  const json = JSON.stringify(secret).slice(1, -1);
  // In base64, the spelling depends on how many bytes come before it.
  const base64 = [0, 1, 2].map((skip) => Buffer.from(secret).subarray(skip).toString('base64'));
  return [secret, encodeURIComponent(secret.toWellFormed()), json, json.replaceAll('/', '\\/'), ...base64];
}

function knownFinder(secrets: string[]): Finder {
  const fragments = new Set<string>();
  for (const form of secrets.filter(({ length }) => length >= FRAGMENT).flatMap(listSpellings)) {
    for (let at = 0; at + FRAGMENT <= form.length; at++) fragments.add(form.slice(at, at + FRAGMENT));
  }
  // A cheap test of two characters rules out nearly every position.
  const pairAt = (text: string, at: number): number => (text.charCodeAt(at) * 257 + text.charCodeAt(at + 1)) & 0xffff;
  const openings = new Uint8Array(0x10000);
  for (const fragment of fragments) openings[pairAt(fragment, 0)] = 1;

  return (text) => {
    const spans: Span[] = [];
    for (let at = 0; at + FRAGMENT <= text.length; at++) {
      if (openings[pairAt(text, at)] && fragments.has(text.slice(at, at + FRAGMENT))) spans.push([at, at + FRAGMENT]);
    }
    return spans;
  };
}

/** How the name of a secret ends. */
const NAME =
  'passw(?:or)?d|passphrase|[_;]pwd|_pass|secret|token|credentials?|' +
  '(?:api|access|account|encryption|master|private|secret|signing)[-_]?key(?:_base)?|_key';
const NAME_END = new RegExp(`(${NAME})$`, 'i');
const SEPARATORS = [
  // The name may be in quotes, or have a type.
  String.raw`(?:\\{0,3}["']\]?|: ?(?:str|string)(?= ?=))?[ \t]{0,40}(?:=>|:=|=(?!=)|:(?!:))[ \t]{0,40}`,
  // An XML element, and a flag.
  String.raw`(?<=<[\w.:-]{1,60})>(?=[^<\n]{1,500}</)`,
  String.raw`(?<=(?:^|\s)--[\w-]{1,60}) (?!-)`,
];
const ASSIGNMENT = new RegExp(`(${NAME})(${SEPARATORS.join('|')})`, 'gi');

/** A variable, a placeholder, a structure or nothing, where a value could stand. */
const NO_VALUE = /$|[\s,;)}\]|>[{]|<[\w -]{1,60}>|\$(?:[{(]|[A-Z_]+\b)|%(?:s\b|\()|\\[nr]/y;
const KEYWORD =
  /(?:string|str|bytes|number|int|bool|boolean|any|unknown|null|nil|none|undefined|true|false|new|await)(?![\w!@#$%^&*+-])/iy;
/** A call or an index that looks like one throughout, or a field that is itself named as a secret. */
const EXPRESSION =
  /[a-z_$][\w$.?]{0,100}(?:[([](?:["'`\n]|[\w$., =]{0,100}[)\]])|\.\w{0,40}(?:password|secret|token|key)\b)/iy;
/** A variable or a field, where more code follows it. */
const OPERAND = /[a-z_$][a-z_$.?]{0,100}(?:[,;)]| [|?&}=])/iy;
/** Up to a space or a quote, or the next field of a query or a connection string. */
const WORD_END = /[\s"'`]|\\[nr"]|[&;](?=[\w ]{1,40}=)|[,;](?=\s|$)|<\/|$/g;
const LINE_END = /\s#|[\r\n]|\\[nr]|$/g;
/** What may stand before a setting that has a line to itself: a file's name, a line number, a diff's sign. */
const LINE_START = /(?:^|\n)(?:\S*:\d+:| *\d+[\t:|])?[ \t+-]*[\w.-]*$/;
const LOOK_BACK = 200;

/** `primary_key` is no secret, but `STRIPE_KEY` is. */
const isTelling = (nameEnd: string): boolean => nameEnd.toLowerCase() !== '_key' || nameEnd === '_KEY';

/** Whether a field with this name, such as `apiKey`, holds a secret. */
export function isSecretName(name: string): boolean {
  const nameEnd = NAME_END.exec(name)?.[0];
  return nameEnd !== undefined && isTelling(nameEnd);
}

/** `quote` has backslashes before it where the text is itself a string in JSON. */
function quotedValue(text: string, start: number, quote: string): Span | undefined {
  if (text.startsWith(quote, start) || matchAt(/[\s,;)]|\{\{|<[\w -]{1,60}>|\$(?:[{(]|[A-Z_]+\b)/y, text, start))
    return undefined;
  let end = start;
  while (end < text.length && text[end] !== '\n' && !text.startsWith(quote, end)) end += text[end] === '\\' ? 2 : 1;
  return end > start ? [start, Math.min(end, text.length)] : undefined;
}

/** Without quotes, a value must be told from code and from prose. */
function bareValue(
  text: string,
  { 0: whole, 1: name = '', 2: separator = '', index }: RegExpExecArray,
): Span | undefined {
  const start = index + whole.length;
  if ([NO_VALUE, KEYWORD, EXPRESSION].some((pattern) => matchAt(pattern, text, start))) return undefined;
  const isSpaced = /[:=][ \t]/.test(separator);
  if (isSpaced && matchAt(OPERAND, text, start)) return undefined;
  const before = text.slice(Math.max(0, index - LOOK_BACK), index);
  const hasOwnLine = isSpaced && LINE_START.test(before);
  // As in "Unexpected token: comma".
  const isProse = isSpaced && !hasOwnLine && /^token$/i.test(name) && /\s$/.test(before);
  if (isProse && matchAt(/[a-z]{1,15}\b/iy, text, start)) return undefined;
  const end = matchAt(hasOwnLine ? LINE_END : WORD_END, text, start)?.index ?? start;
  return end > start ? [start, end] : undefined;
}

/** Finds the value in `DB_PASSWORD=hunter2`, `"apiKey": "…"` and their like, whatever it looks like. */
function findNamedValues(text: string): Span[] {
  const spans: Span[] = [];
  for (let match = matchAt(ASSIGNMENT, text, 0); match; match = ASSIGNMENT.exec(text)) {
    if (!isTelling(match[1] ?? '')) continue;
    const after = ASSIGNMENT.lastIndex;
    const [opening, quote] = matchAt(/[br]?(\\{0,3}["'`])/y, text, after) ?? [];
    const span = opening && quote ? quotedValue(text, after + opening.length, quote) : bareValue(text, match);
    if (!span) continue;
    spans.push(span);
    ASSIGNMENT.lastIndex = span[1];
  }
  return spans;
}

/** What secretlint's rules leave out. What the first group matches stays. */
const OTHER_FORMATS = [
  // A private key that is cut short, or has line numbers in it.
  /()-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----[\s\S]*?(?:-----END [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----|$)/g,
  // The keys of DeepSeek, OpenRouter, Stripe, xAI and Google.
  /(^|[^\w-]|\\[nrt])(?:[sr]k[-_]|xai-|AIza)(?=[\w-]{0,40}\d)[\w-]{20,}/g,
  // A JWT, an Authorization header, a password in a URL, and a link to a shared chat.
  /(^|[^\w-])eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]*/g,
  /(\b(?:Bearer|Authorization: Basic) )(?=[\w.~+/-]{0,40}[\d=])[\w.~+/=-]{12,}/gi,
  /(:\/\/[^\s:/@]{0,100}:)[^\s/@]{1,200}(?=@)/g,
  /(\/shared\/)[\da-f]{48}/g,
];

function findOtherFormats(text: string): Span[] {
  const spans: Span[] = [];
  for (const format of OTHER_FORMATS) {
    for (let match = format.exec(text); match; match = format.exec(text)) {
      spans.push([match.index + (match[1]?.length ?? 0), format.lastIndex]);
    }
  }
  return spans;
}

/** The first would let a comment in a file turn the scan off. The others mask a whole URL, where its password will do. */
const SKIPPED_RULES = /-(filter-comments|basicauth|database-connection-string)$/;
/** An account's number is no secret, and the rule for a secret key reports the place of its name. */
const SKIPPED_MESSAGES = ['AWSAccountID', 'AWSSecretAccessKey'];

/** Runs secretlint's rules directly: its engine is made for a few files, and keeps a profile of each call for good. */
export async function loadSecretlint(): Promise<Finder> {
  const { rules } = await import('@secretlint/secretlint-rule-preset-recommend');
  let spans: Span[] = [];
  // These two are all that the rules use of their context.
  const context = {
    createTranslator: () => (messageId: string) => ({ messageId }),
    report({ message, range }: { message: { messageId: string }; range: Span }) {
      if (!SKIPPED_MESSAGES.includes(message.messageId)) spans.push(range);
    },
  };
  const handlers = rules
    .filter(({ meta }) => !SKIPPED_RULES.test(meta.id))
    .map((rule) => rule.create(context as never, { enableIDScanRule: true }));
  return (content) => {
    spans = [];
    if (content.length < FRAGMENT) return spans;
    const source = { content, filePath: 'chat.txt', ext: '.txt', contentType: 'text' };
    for (const handler of handlers) {
      if (handler.file?.(source as never)) throw new Error('A rule of secretlint no longer reports at once.');
    }
    return spans;
  };
}

function maskerFor(finders: Finder[]): Masker {
  return (text) => {
    let masked = '';
    let done = 0;
    // Each looks at the whole text, since what one mask leaves of a secret could no longer be told for one.
    for (const [start, end] of finders.flatMap((find) => find(text)).sort((a, b) => a[0] - b[0])) {
      if (start > done || done === 0) masked += text.slice(done, start) + SECRET_MASK;
      done = Math.max(done, end);
    }
    return masked + text.slice(done);
  };
}

/** Most strings of a record or a trace are names, ids and kinds, which come again and again. */
function cachingShortTexts(mask: Masker): Masker {
  const cache = new Map<string, string>();
  return (text) => {
    if (text.length > SHORT_CHARS) return mask(text);
    const masked = cache.get(text) ?? mask(text);
    cache.set(text, masked);
    return masked;
  };
}

/** Masks these secrets, also in part or encoded, and whatever looks like one. */
export async function loadMasker(known: string[]): Promise<Masker> {
  return cachingShortTexts(maskerFor([knownFinder(known), findNamedValues, findOtherFormats, await loadSecretlint()]));
}

/** The same without secretlint, for the log, which cannot wait for it to load. */
export const instantMasker = (known: string[]): Masker =>
  maskerFor([knownFinder(known), findNamedValues, findOtherFormats]);
