// What several features read in the text of a prompt.
import { relative } from 'node:path';
import { decode } from '../settings/files.ts';
import { acceptedIn, trustedCopy } from '../settings/trust.ts';
import type { Locations } from './places.ts';

/** Whose rules a prompt's placeholders follow. `plain` is the skills standard, and Cursor's commands. */
export type Dialect = 'claude' | 'opencode' | 'pi' | 'gemini' | 'copilot' | 'codex' | 'plain';

/** The paths that the text attaches, outside its code. */
export function mentionedPaths(text: string, dialect: Dialect): string[] {
  if (dialect === 'gemini') return text.match(/(?<=@\{)[^{}\n]+(?=\})/g) ?? [];
  const prose = text.replace(/^ *(`{3,}(?!`)|~{3,}(?!~))[\s\S]*?^ *\1|`[^`\n]*`/gm, ' ');
  if (dialect === 'copilot') return prose.match(/(?<=\]\(|#file:)[^\s()#:]+(?![^\s()#])/g) ?? [];
  if (dialect !== 'claude' && dialect !== 'opencode') return [];
  const written = prose.match(/(?<=(?:^|[\s(])@)(?:"[^"\n]+"|[^\s,;()"]+)/g) ?? [];
  return written.map((path) => path.replace(/^"|["!?:]$|(?<=\w)\.$/g, '')).filter(Boolean);
}

export const HOOKS_KEY = /^\s*\[*hooks\s*[:.\]]/m;

/** Whether the file of an agent or a skill had hooks of its own when the user trusted it. */
export function hadOwnHooks({ home, folder }: Locations, path: string): boolean {
  // One that trust is not yet bound to can only join it as it now is, which costs a write and tells nothing new.
  if (!acceptedIn(home, folder).trust?.files[relative(folder, path)]) return false;
  const copy = trustedCopy(home, folder, path);
  return copy !== undefined && HOOKS_KEY.test(decode(copy));
}
