export const KEY_MASK = '[provider key]';

/** Local servers take dummy keys such as `ollama`, and masking those would garble ordinary text. */
export const realKeys = (secrets: string[]): string[] => secrets.filter((secret) => secret.length >= 12);

export const maskKeys = (text: string, secrets: string[]): string =>
  realKeys(secrets).reduce((masked, key) => masked.replaceAll(key, KEY_MASK), text);

/** A copy of JSON data, with the keys masked in each of its strings. */
export const maskKeysIn = <Data>(data: Data, secrets: string[]): Data =>
  JSON.parse(JSON.stringify(data, (_, value) => (typeof value === 'string' ? maskKeys(value, secrets) : value)));

export const holdsKey = (text: string, secrets: string[]): boolean => maskKeys(text, secrets) !== text;

/** How much of the end of the text could be the start of a key. */
export function openKeyLength(text: string, keys: string[]): number {
  let longest = 0;
  for (const key of keys) {
    for (let length = key.length - 1; length > longest; length--) {
      if (text.endsWith(key.slice(0, length))) longest = length;
    }
  }
  return longest;
}

/** Where `clip` or ripgrep has cut a line. */
const CUTS = /(?=…| \[\.\.\. )/;
/** A shorter start of a key says little more than whose it is. */
const TELLING_CHARS = 16;

/** Masks a tool's answer, in which a line may have been cut in the middle of a key. */
export function maskAnswer(answer: string, secrets: string[]): string {
  const text = maskKeys(answer, secrets);
  const begun = realKeys(secrets).filter((key) => text.includes(key.slice(0, TELLING_CHARS)));
  if (begun.length === 0) return text;
  const masked = text.split(CUTS).map((piece) => {
    const length = openKeyLength(piece, begun);
    return length < TELLING_CHARS ? piece : piece.slice(0, -length) + KEY_MASK;
  });
  return masked.join('');
}

const PROVIDER_KEY =
  /^(ANTHROPIC|CLAUDE_CODE|OPENAI|AZURE_OPENAI|CODEX|GEMINI|GOOGLE|GOOGLE_GENERATIVE_AI|CUSTOM|OPENROUTER|DEEPSEEK|GROQ|MISTRAL|XAI|TOGETHER|FIREWORKS|CEREBRAS|MOONSHOT|OLLAMA)_(API_KEY|ADMIN_KEY|AUTH_TOKEN|OAUTH_TOKEN)$/;
/** All of Coppice's variables but the two that a Coppice started by a command needs. */
const OWN = /^COPPICE_(?!HOME$|COMMAND_)/;

export function withoutSecrets(env: NodeJS.ProcessEnv, secrets: string[]): NodeJS.ProcessEnv {
  const keys = realKeys(secrets);
  const isSecret = ([name, value = '']: [string, string | undefined]) =>
    PROVIDER_KEY.test(name) ||
    OWN.test(name) ||
    keys.some((key) => value.includes(key)) ||
    (/KEY|TOKEN/.test(name) && secrets.includes(value));
  return Object.fromEntries(Object.entries(env).filter((entry) => !isSecret(entry)));
}

/** The keys of search and log services, and Temporal's. */
export const serviceKeysIn = (env: NodeJS.ProcessEnv): string[] =>
  Object.keys(env).flatMap(
    (name) =>
      (/^(BRAVE(_SEARCH)?_API_KEY|LOKI_\w+_TOKEN|TEMPORAL_(API_KEY|TLS_CLIENT_KEY_DATA))$/.test(name) &&
        env[name]?.trim()) ||
      [],
  );
