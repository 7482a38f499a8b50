// Keys are Coppice's own secrets: those of providers, and of search, log and MCP services. Unlike the user's other
// secrets, they are withheld from programs, and can never be revealed.

/** Local servers take dummy keys such as `ollama`, and masking those would garble ordinary text. */
export const isRealKey = (key: string): boolean => key.length >= 12;

const PROVIDER_KEY =
  /^(ANTHROPIC|CLAUDE_CODE|OPENAI|AZURE_OPENAI|CODEX|GEMINI|GOOGLE|GOOGLE_GENERATIVE_AI|CUSTOM|OPENROUTER|DEEPSEEK|GROQ|MISTRAL|XAI|TOGETHER|FIREWORKS|CEREBRAS|MOONSHOT|OLLAMA)_(API_KEY|ADMIN_KEY|AUTH_TOKEN|OAUTH_TOKEN)$/;
/** All of Coppice's variables but the two that a Coppice started by a command needs. */
const OWN = /^COPPICE_(?!HOME$|COMMAND_)/;

export function withoutKeys(env: NodeJS.ProcessEnv, keys: string[]): NodeJS.ProcessEnv {
  const real = keys.filter(isRealKey);
  const holdsKey = ([name, value = '']: [string, string | undefined]) =>
    PROVIDER_KEY.test(name) ||
    OWN.test(name) ||
    real.some((key) => value.includes(key)) ||
    (/KEY|TOKEN/.test(name) && keys.includes(value));
  return Object.fromEntries(Object.entries(env).filter((entry) => !holdsKey(entry)));
}

/** The keys of search and log services, and Temporal's. */
export const serviceKeysIn = (env: NodeJS.ProcessEnv): string[] =>
  Object.keys(env).flatMap(
    (name) =>
      (/^(BRAVE(_SEARCH)?_API_KEY|LOKI_\w+_TOKEN|TEMPORAL_(API_KEY|TLS_CLIENT_KEY_DATA))$/.test(name) &&
        env[name]?.trim()) ||
      [],
  );
