// Reads the user's secrets out of variables, dotenv files and credential files.
import { basename } from 'node:path';
import { parseEnv } from 'node:util';
import { isDistinctive, isIssuedToken, isLiteral, isSecret, looksGenerated, mayNameSecret } from './classify.ts';
import { privateKeyLines } from './shapes.ts';

export interface Secret {
  name: string;
  value: string;
  /** Its line, from 1, if it is one line of a longer value. */
  line?: number;
  /** What stands right before and after it where it is defined. Without this, it is defined as `name=value`. */
  between?: [before: string, after: string];
}

const DOTENV = /^(?:\.env(?:rc)?(?:[._-].*)?|.*\.env|\.dev\.vars.*|\.flaskenv|\.secrets)$/i;
const NETRC = /^[._]netrc$/;
const KEY_FILE =
  /^id_(?:rsa|dsa|ecdsa|ed25519)[\w-]*$|\.(?:pem|key|p8|ppk)$|_(?:key|rsa)$|(?:token|password|vault.?pass)(?:\.txt)?$/i;
const CREDENTIAL_FILES = [
  /^\.(?:npmrc|yarnrc|yarnrc\.yml|pypirc|git-credentials|pgpass|my\.cnf|s3cfg|boto|dockercfg|terraformrc|sentryclirc|mcp\.json)$/,
  /^(?:kubeconfig|pip\.conf|rclone\.conf|local\.settings\.json|(?:auth|token)\.(?:json|toml))$/,
  /^(?:gradle|key|keystore|signing|local|sentry)\.properties$/,
  // Where Rails, .NET and Spring keep a database's password.
  /^(?:database\.yml|appsettings(?:\.\w+)?\.json|application(?:-\w+)?\.(?:properties|ya?ml))$/,
  /(?:^|[._-])(?:credentials?|creds|secrets?)(?:(?:[._-].*)?\.(?:json|ya?ml|toml|ini|properties|conf|cfg|txt))?$/i,
  /\.tf(?:vars|vars\.json|state|state\.backup)$|(?:service.?account.*|adminsdk.*|[._-]key|-[\da-f]{12})\.json$/i,
];
/** Files that only their folder gives away. */
const CREDENTIAL_PATH =
  /\/\.(?:git|kube|aws|docker)\/config(?:\.json)?$|\/gh\/hosts\.yml$|\/(?:\.ssh|\.?secrets)\/[^/]+$/;
/** An `auth.json` here holds the word for "password" in some language. */
const TRANSLATIONS = /\/(?:locales?|i18n|lang|translations|messages)\/(?:[^/]+\/)?[^/.][^/]*$/;
const EXAMPLE = /[._-](?:example|sample|template|tmpl|dist)(?:\.|$)/i;
const SOURCE_CODE = /\.(?:[cm]?[jt]sx?|py|rb|go|rs|java|kt|scala|cs|swift|c|cpp|h|ex|tf|vue|svelte|html|css|md)$/;

const SECRET_FILE = new RegExp(
  [DOTENV, NETRC, KEY_FILE, ...CREDENTIAL_FILES].map(({ source }) => source).join('|'),
  'i',
);

export function isSecretFile(path: string, name = basename(path)): boolean {
  // Most files are source, which is the quickest to tell.
  if (SOURCE_CODE.test(name)) return false;
  return (SECRET_FILE.test(name) || CREDENTIAL_PATH.test(path)) && !TRANSLATIONS.test(path);
}

function named(name: string, written: string): Secret[] {
  const value = written.trim().replace(/^(?:Bearer|Basic|token) +/i, '');
  if (!isSecret(name, value) && !isIssuedToken(value)) return [];
  if (!/\n|-----\\n/.test(value)) return [{ name, value }];
  const lines = value.split(/\r?\n|\\n/).map((line) => line.trim());
  return lines
    .filter((line) => line && !line.startsWith('-----'))
    .map((line, at) => ({ name, value: line, line: at + 1 }));
}

/** A mask that stands for a token before the @ has a colon too. */
const USER_INFO =
  /:\/\/(?!\[redacted:[\w.-]+\]@)([^\s:/@"']{0,200})(?::([^\s"'@]{1,500}(?:@[^\s"'@/,]{1,100}){0,3}))?@/g;
/** A field of a URL's query or of a connection string. */
const FIELD = /[?&;] ?([\w-]{1,60})=([^\s&;"']+)/g;

/** The passwords and tokens in the URLs and connection strings of a text. */
function embeddedIn(name: string, text: string): Secret[] {
  const secrets: Secret[] = [];
  for (const [, user = '', password = ''] of text.matchAll(USER_INFO)) {
    const isPortAndPath = /^\d+[/,?;]/.test(password);
    if (isPortAndPath) continue;
    if (looksGenerated(user)) secrets.push({ name, value: user });
    if (isLiteral(password)) secrets.push({ name, value: password, between: [`//${user}:`, '@'] });
  }
  for (const [, field = '', value = ''] of text.matchAll(FIELD)) {
    if (isSecret(field, value)) secrets.push({ name, value, between: [`${field}=`, ''] });
  }
  return secrets;
}

/** An option, a field of libpq's or a key of JSON, as in `-Ddb.password=…`. */
const OPTION = /(?:^|[\s{,])(?:-D|--|")?([A-Za-z][\w.-]{0,60})(?:=|": ?")([^\s;"']+)/g;
/** Go's address of a MySQL server. */
const MYSQL_DSN = /^([^\s:/@]+:)(\S+)@(?:tcp|unix)\(/g;

/** The secrets of a variable that holds several settings. */
function optionsIn(text: string): Secret[] {
  const options = [...text.matchAll(OPTION)].flatMap(([, option = '', value = '']) => named(option, value));
  return [...options, ...passwordsAfter(MYSQL_DSN, text)];
}

export const secretsInVariables = (variables: NodeJS.Dict<string>): Secret[] =>
  Object.entries(variables).flatMap(([name, value = '']) => [
    ...named(name, value),
    ...embeddedIn(name, value),
    ...optionsIn(value),
  ]);

/** The variables that hold no secret, and those that are `revealed`. */
export function withoutSecrets(variables: NodeJS.Dict<string>, revealed: string[] = []): NodeJS.Dict<string> {
  const secret = new Set(secretsInVariables(variables).map(({ name }) => name));
  return Object.fromEntries(Object.entries(variables).filter(([name]) => !secret.has(name) || revealed.includes(name)));
}

const ASSIGNMENT = /(?<![\w.?&;-])([A-Za-z_][\w.-]{0,100})["']?[ \t]*[=:](?!\/\/)[ \t]*/g;
const VALUE = /"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s"'{[|>#].*?)(?=\s#|$)/y;

/** Reads one line of INI, TOML, YAML, JSON or dotenv. One reader serves, since only names and values matter. */
function assignedOn(line: string, fileName: string): Secret[] {
  const isComment = /^\s*[#;]/.test(line);
  const assignments = [...line.matchAll(ASSIGNMENT)];
  const secrets = embeddedIn(assignments[0]?.[1] ?? fileName, line);
  for (const { 0: whole, 1: name = '', index } of assignments) {
    if (!mayNameSecret(name)) continue;
    VALUE.lastIndex = index + whole.length;
    const [, doubleQuoted, singleQuoted, bare] = VALUE.exec(line) ?? [];
    const value = doubleQuoted ?? singleQuoted ?? bare ?? '';
    const isProse = isComment && (/\s/.test(value.trim()) || !(whole.includes('=') || looksGenerated(value)));
    if (isProse) continue;
    secrets.push(...named(name, value));
    if (doubleQuoted?.includes('\\')) secrets.push(...named(name, value.replace(/\\(["\\/$])/g, '$1')));
  }
  return secrets;
}

/** Each match has what stands before the password, and then the password. */
function passwordsAfter(pattern: RegExp, text: string): Secret[] {
  const matches = [...text.matchAll(pattern)];
  return matches.flatMap(([, before = '', value = '']): Secret[] =>
    isLiteral(value) ? [{ name: 'password', value, between: [before, ''] }] : [],
  );
}

/** Node's parser joins a line that it cannot read to the name after it. */
export const parseDotenv = (text: string): Record<string, string> =>
  Object.fromEntries(Object.entries(parseEnv(text)).map(([key, value]) => [key.split(/\s/).at(-1), value]));

/** What a file's own format tells, beyond the assignments on its lines. */
function secretsByFormat(name: string, text: string): Secret[] {
  if (DOTENV.test(name)) return secretsInVariables(parseDotenv(text));
  if (NETRC.test(name)) return passwordsAfter(/\b(password\s+"?)([^\s"]+)/g, text);
  if (name === '.pgpass') return passwordsAfter(/^((?:[^:\n#]*:){4})(.+)/gm, text);
  // Such as Rails's master.key, which holds the secret and nothing else.
  const value = text.trim();
  return /^[^\s=:{]+=*$/.test(value) && isLiteral(value) && isDistinctive(value) ? [{ name, value }] : [];
}

/** The secrets of a dotenv or credential file, also those that are commented out or set twice. */
export function secretsInFile(path: string, text: string): Secret[] {
  const name = basename(path);
  const secrets = [
    ...secretsByFormat(name, text),
    ...text.split(/\r?\n/).flatMap((line) => assignedOn(line, name)),
    ...privateKeyLines(text).map(({ start, end, line }) => ({ name, value: text.slice(start, end), line })),
  ];
  return EXAMPLE.test(name) ? secrets.filter(({ value }) => looksGenerated(value)) : secrets;
}

const DOTENV_LINE = /(?<=^[-+ ]?)(?:export )?[A-Z][A-Z\d_]*=.*/gm;
const DIFF_HEADING = /(?<=^diff --git a\/)\S+/gm;
/** A line of `grep -r`: the file, perhaps a line's number, and the line. */
const GREP_HIT = /^([^\s:]{1,500}):(?:\d+:)?(.*)/gm;
const OUTSIDE = /^(?:~|\$HOME|\.\.)?\//;

/**
 * What a command printed of files that no scan reaches, as `git show HEAD~9:.env`, `git log -p` or `cat ~/.npmrc` do.
 * The command, a diff's heading or a hit of `grep` must name such a file.
 */
export function secretsPrinted(command: string, output: string): Secret[] {
  const words = [...command.split(/[\s'":;|&<>()]+/), ...(output.match(DIFF_HEADING) ?? [])];
  const paths = [...new Set(words)].filter((path) => isSecretFile(path) && !EXAMPLE.test(path));
  const hits = /\b(?:e?grep|rg)\b/.test(command) ? [...output.matchAll(GREP_HIT)] : [];
  const inHits = hits.flatMap(([, path = '', line = '']) => (isSecretFile(path) ? secretsInFile(path, line) : []));
  const inFiles = paths.flatMap((path) => {
    // Source code may follow in the same output, so only lines in a dotenv file's own form count.
    if (DOTENV.test(basename(path))) return secretsInFile(path, (output.match(DOTENV_LINE) ?? []).join('\n'));
    return OUTSIDE.test(path) ? secretsInFile(path, output) : [];
  });
  return [...inHits, ...inFiles];
}
