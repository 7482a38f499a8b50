import { createCssVariablesTheme, createHighlighterCore, type LanguageInput, type ThemedToken } from 'shiki/core';
import { createJavaScriptRegexEngine } from 'shiki/engine/javascript';

const GRAMMARS: Record<string, LanguageInput> = {
  tsx: () => import('shiki/langs/tsx.mjs'),
  json: () => import('shiki/langs/json.mjs'),
  bash: () => import('shiki/langs/bash.mjs'),
  python: () => import('shiki/langs/python.mjs'),
  go: () => import('shiki/langs/go.mjs'),
  rust: () => import('shiki/langs/rust.mjs'),
  java: () => import('shiki/langs/java.mjs'),
  c: () => import('shiki/langs/c.mjs'),
  css: () => import('shiki/langs/css.mjs'),
  xml: () => import('shiki/langs/xml.mjs'),
  sql: () => import('shiki/langs/sql.mjs'),
  yaml: () => import('shiki/langs/yaml.mjs'),
  toml: () => import('shiki/langs/toml.mjs'),
  diff: () => import('shiki/langs/diff.mjs'),
};
const ALIASES: [RegExp, string][] = [
  [/^([cm]?[jt]sx?|javascript|typescript)$/, 'tsx'],
  [/^(sh|shell|zsh)$/, 'bash'],
  [/^json[c5l]$/, 'json'],
  [/^(html|svg)$/, 'xml'],
  [/^(h|cpp|c\+\+)$/, 'c'],
  [/^py$/, 'python'],
  [/^rs$/, 'rust'],
  [/^yml$/, 'yaml'],
];

/** Shiki leaves a line of this length or more uncoloured. */
const LONG_LINE = 501;

const theme = createCssVariablesTheme({ name: 'coppice' });
const highlighter = createHighlighterCore({ themes: [theme], engine: createJavaScriptRegexEngine() });

/** Lines of coloured pieces, or nothing for a language that is not bundled. */
export async function highlight(code: string, language: string): Promise<ThemedToken[][] | undefined> {
  const lang = ALIASES.find(([pattern]) => pattern.test(language))?.[1] ?? language;
  const grammar = Object.hasOwn(GRAMMARS, lang) && GRAMMARS[lang];
  if (!grammar) return undefined;
  const shiki = await highlighter;
  await shiki.loadLanguage(grammar);
  // The first line also pays for compiling the grammar. On a slow device the default time would leave it in one colour.
  return shiki.codeToTokensBase(code, {
    lang,
    theme: 'coppice',
    tokenizeMaxLineLength: LONG_LINE,
    tokenizeTimeLimit: 3000,
  });
}
