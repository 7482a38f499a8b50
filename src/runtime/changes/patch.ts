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

/** Kept edits, oldest first, as a list of files and a unified diff. */
export function patchOf(edits: FileEdit[], shown: (path: string) => string): { files: ChangedFile[]; patch: string } {
  const files: ChangedFile[] = [];
  let patch = '';
  for (const path of [...new Set(edits.map((edit) => edit.path))].sort()) {
    const own = stretches(edits.filter((edit) => edit.path === path));
    if (own.length === 0) continue;
    files.push({ path: shown(path), change: !own.at(-1)?.after ? 'deleted' : own[0]?.before ? 'modified' : 'added' });
    patch += own.map((edit) => unified(shown(path), edit)).join('');
  }
  return { files, patch };
}
