type Span = [start: number, end: number];

const MASK = '[secret]';
/** This much of a known secret is masked even alone, since titles and previews cut text anywhere. */
const FRAGMENT = 12;
const SECRET_NAME = /(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS)$/i;

/** Secrets that can be told by their look. What the first group matches stays. */
const SHAPES = [
  /()-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,20}PRIVATE KEY-----|$)/g,
  /(^|[^\w-]|\\[nrt])(?:[sr]k[-_]|xai-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|npm_|hf_|AIza)(?=[\w-]{0,40}\d)[\w-]{20,}/g,
  /()\b(?:AKIA|ASIA)[A-Z\d]{16}\b/g,
  /(^|[^\w-])eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]*/g,
  /(\b(?:Bearer|Authorization: Basic) )(?=[\w.~+/-]{0,40}[\d=])[\w.~+/=-]{12,}/gi,
  /(:\/\/[^\s:/@]{0,100}:)[^\s/@]{1,200}(?=@)/g,
  /((?:API_?KEY|_KEY|TOKEN|SECRET|PASSWORD)=["']?)(?![$<{/])[^\s"'&;]{8,}/g,
  // In logs, JSON, YAML and headers. Only a digit tells such a value from the name of a variable or a type.
  /((?:api[-_]?key|access[-_]?key|token|secret|passw(?:or)?d)\\?["']? ?[=:] ?\\?["']?)(?=[\w+/=!@#%*.-]{0,60}\d)(?!\/)[\w+/=!@#%*.-]{8,}(?![\w(.[])/gi,
  /(\/shared\/)[\da-f]{48}/g,
];

export const secretsInEnvironment = (env: NodeJS.ProcessEnv): string[] =>
  Object.entries(env).flatMap(([name, value]) =>
    SECRET_NAME.test(name) && value && !/^[~/]/.test(value) ? value : [],
  );

/** A secret as it is, and as URLs, JSON and base64 write it. */
function spellingsOf(secret: string): string[] {
  const json = JSON.stringify(secret).slice(1, -1);
  // In base64, the spelling depends on how many bytes come before it.
  const base64 = [0, 1, 2].map((skip) => Buffer.from(secret).subarray(skip).toString('base64'));
  return [secret, encodeURIComponent(secret.toWellFormed()), json, json.replaceAll('/', '\\/'), ...base64];
}

function knownFinder(secrets: string[]): (text: string) => Span[] {
  const fragments = new Set<string>();
  for (const form of secrets.filter(({ length }) => length >= FRAGMENT).flatMap(spellingsOf)) {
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

function findByLook(text: string): Span[] {
  const spans: Span[] = [];
  for (const shape of SHAPES) {
    for (let match = shape.exec(text); match; match = shape.exec(text)) {
      spans.push([match.index + (match[1]?.length ?? 0), shape.lastIndex]);
    }
  }
  return spans;
}

/** Returns a function that masks these secrets, also in part or encoded, and whatever looks like one. */
export function secretFilter(secrets: string[]): (text: string) => string {
  const findKnown = knownFinder(secrets);
  return (text) => {
    let [masked, done] = ['', 0];
    // Both look at the whole text, since what one mask leaves of a secret could no longer be told for one.
    for (const [start, end] of [...findKnown(text), ...findByLook(text)].sort((a, b) => a[0] - b[0])) {
      if (start > done || done === 0) masked += text.slice(done, start) + MASK;
      done = Math.max(done, end);
    }
    return masked + text.slice(done);
  };
}
