import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import type { ChangedFile } from '../../protocol/changes.ts';
import type { FileEdit } from '../../tools/checkout/index.ts';
import { sameBytes } from '../../tools/local/files.ts';

const DIFF_MS = 2000;

/** One file's edits, with those joined that nobody else came between. What others wrote then shows in none. */
function stretches(edits: FileEdit[]): FileEdit[] {
  const joined: FileEdit[] = [];
  for (const edit of edits) {
    const last = joined.at(-1);
    if (last && sameBytes(last.after, edit.before)) last.after = edit.after;
    else joined.push({ ...edit });
  }
  return joined.filter(({ before, after, kinds }) => kinds || !sameBytes(before, after));
}

function unified(name: string, { before, after }: FileEdit): string {
  const [from, to] = [before ? `a/${name}` : '/dev/null', after ? `b/${name}` : '/dev/null'];
  const options = { context: 3, timeout: DIFF_MS, headerOptions: FILE_HEADERS_ONLY };
  const isText = !before?.includes(0) && !after?.includes(0);
  const body =
    isText && createTwoFilesPatch(from, to, `${before ?? ''}`, `${after ?? ''}`, undefined, undefined, options);
  const mode = !before ? 'new file mode 100644\n' : !after ? 'deleted file mode 100644\n' : '';
  return `diff --git a/${name} b/${name}\n${mode}${body || `${isText ? 'Large' : 'Binary'} files ${from} and ${to} differ\n`}`;
}

/** Kept edits, oldest first, as a diff for each file. */
export const diffEdits = (edits: FileEdit[], shown: (path: string) => string): ChangedFile[] =>
  [...new Set(edits.map((edit) => edit.path))].sort().flatMap((absolute) => {
    const path = shown(absolute);
    const own = stretches(edits.filter((edit) => edit.path === absolute));
    const change = !own.at(-1)?.after ? 'deleted' : own[0]?.before ? 'modified' : 'added';
    return own.length > 0 ? { path, change, patch: own.map((edit) => unified(path, edit)).join('') } : [];
  });

/** Git's patch as a part for each file, in order. A file that became a link has two parts with one heading. */
export function splitPatch(patch: string): string[] {
  const parts = new Map<string, string>();
  for (const part of `${patch}\n`.split(/(?<=\n)(?=diff --git )/)) {
    const heading = part.slice(0, part.indexOf('\n'));
    parts.set(heading, (parts.get(heading) ?? '') + part);
  }
  return [...parts.values()];
}
