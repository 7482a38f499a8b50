// What tells a secret from an ordinary setting: its name, and then its value.

const wordSet = (words: string): Set<string> => new Set(words.split(/\s+/));

const SECRET_WORD =
  /(?:password|passwd|passphrase|secret|token|(?:api|access|secret|private|auth)key)$|^(?:key|pass|pwd?|pat|creds|credentials?|auth|authorization|salt|pepper|cookie|webhook|sig|signature)$/;
/** A name that ends in one of these is about a secret, as `TOKEN_URL` and `PASSWORD_MIN_LENGTH` are. */
const ABOUT_A_SECRET = wordSet(`file path dir url uri endpoint host port domain id name user username email type mode
  method provider helper command sock header prefix algorithm alg version region arn issuer audience scope ttl expiry
  expiration in lifetime timeout seconds minutes days age length size limit count rounds enabled required`);
const COUNT_WORDS = wordSet('max min num');
/** Words for the kinds of key that are no secret. */
const OPEN_KEYS = wordSet('public publishable site primary foreign sort partition cache routing config');

/** `likely` is for a name such as `API_KEY_2`, or a bare `key`, which needs a telling value too. */
function judgeName(name: string): 'secret' | 'likely' | undefined {
  const words = name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .split(/[^a-z]+/)
    .filter(Boolean);
  const at = words.findLastIndex((word) => SECRET_WORD.test(word));
  if (at < 0 || words.some((word) => COUNT_WORDS.has(word))) return undefined;
  if (words[at] === 'key' && words.some((word) => OPEN_KEYS.has(word))) return undefined;
  if (words[at] === 'webhook' || name === 'key' || /access.?key.?id$/i.test(name)) return 'likely';
  if (at === words.length - 1) return 'secret';
  return ABOUT_A_SECRET.has(words.at(-1) ?? '') ? undefined : 'likely';
}

export const mayNameSecret = (name: string): boolean => judgeName(name) !== undefined;

const SWITCH = /^(?:true|false|yes|no|on|off|none|null|0|1)$/i;
const REFERENCE = /^(?:\$[A-Z_]+|\$[{(].*|\{\{.*|<.*>|%\w+%|\[redacted:.*|\[provider key\])$/;
/** A secret in base64 may begin with a slash too, but then it has no dot, and has capitals from the start. */
const PATH = /^(?:~|\.{1,2})\/|^\/(?:[a-z]+(?:\/|$)|Users\/|.*\.)|^[\w./-]+\.(?:json|pem|key|p12|txt)$/;
const PLACEHOLDER =
  /(?<![a-z])(?:your|change.?(?:me|this|it)|replace|placeholder|example|todo|here|x{3,})(?![a-z])|\*{3}|\.{3}/i;

/** Whether the value could be a secret at all, whatever its name. */
export function isLiteral(value: string): boolean {
  const isPlaceholder = PLACEHOLDER.test(value) && !/\d/.test(value) && !/x{25}/i.test(value);
  return value !== '' && !isPlaceholder && !SWITCH.test(value) && !REFERENCE.test(value) && !PATH.test(value);
}

/** Whether the value is unlikely to turn up by chance, and so can be masked wherever it stands. */
export function isDistinctive(value: string): boolean {
  if (/^\d+$/.test(value)) return value.length >= 12;
  const isWordlike = /^(?:[A-Z]?[a-z]*(?:[-_ .][A-Z]?[a-z]+)*|[A-Z_]+)$/.test(value.slice(0, 16));
  return value.length >= (isWordlike ? 16 : 8);
}

/** Whether a machine made the value up, so that it is a secret even where examples are expected. */
export function looksGenerated(value: string): boolean {
  const runs = value.match(/[A-Za-z\d]{12,}/g) ?? [];
  return runs.some((run) => /\d/.test(run) && /[A-Za-z]/.test(run)) && !PLACEHOLDER.test(value);
}

export function isSecret(name: string, value: string): boolean {
  const verdict = judgeName(name);
  return verdict !== undefined && isLiteral(value) && (verdict === 'secret' || looksGenerated(value));
}
