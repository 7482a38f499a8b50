import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import type { ChangedFile } from '../protocol/changes.ts';
import { mapPaced } from '../time/pace.ts';
import { Git, type GitEnvironment, withoutHeadings, withTempFolder } from '../tools/checkout/git.ts';
import type { FileEdit } from '../tools/checkout/index.ts';
import { MAX_PATCH } from '../tools/checkout/types.ts';
import { editsByPath } from '../tools/checkout/undo.ts';
import { sameBytes } from '../tools/local/files.ts';

const CONTEXT_LINES = 3;
/** The most that one file's diff may take in this process. */
const QUICK = { bytes: 256 << 10, ms: 15 };
const GIT_MODES = { file: '100644', executable: '100755', link: '120000' };
const NO_CONTENT = Buffer.alloc(0);

const hasNewMode = ({ before, after, modes }: FileEdit): boolean =>
  Boolean(before && after && modes?.before && modes.after && modes.before !== modes.after);

/** One file's edits, with those joined that nobody else came between. What others wrote then shows in none. */
export function stretches(edits: FileEdit[]): FileEdit[] {
  const joined: FileEdit[] = [];
  for (const edit of edits) {
    const last = joined.at(-1);
    if (last && sameBytes(last.after, edit.before)) {
      last.after = edit.after;
      last.modes = { before: last.modes?.before ?? edit.modes?.before, after: edit.modes?.after ?? last.modes?.after };
    } else joined.push({ ...edit });
  }
  return joined.filter((edit) => !sameBytes(edit.before, edit.after) || (edit.after && edit.kinds) || hasNewMode(edit));
}

function modeLines(edit: FileEdit): string {
  const { kinds, modes } = edit;
  const forGit = (side: 'before' | 'after'): string => GIT_MODES[kinds?.[side] ?? 'file'];
  if (!edit.before) return `new file mode ${forGit('after')}\n`;
  if (!edit.after) return `deleted file mode ${forGit('before')}\n`;
  const octal = (mode = 0): string => (0o100000 | mode).toString(8);
  return hasNewMode(edit) ? `old mode ${octal(modes?.before)}\nnew mode ${octal(modes?.after)}\n` : '';
}

/** From the first `@@` on. Nothing where git is missing, or the diff is too large to show. */
function hunksFromGit(host: GitEnvironment, before: Buffer, after: Buffer): Promise<string | undefined> {
  return withTempFolder(host, async (folder) => {
    await writeFile(join(folder, 'before'), before);
    await writeFile(join(folder, 'after'), after);
    const git = new Git(host, folder, { GIT_DIR: folder }).upTo(MAX_PATCH);
    const options = ['--no-index', '--no-ext-diff', '--no-textconv', '--no-color', '--text', `-U${CONTEXT_LINES}`];
    const { exit, output } = await git.attempt(['diff', ...options, 'before', 'after']);
    if (exit !== 1 || output.length >= MAX_PATCH) return undefined;
    return withoutHeadings(output.toString('utf8', output.indexOf('\n@@ '))).slice(1);
  }).catch(() => undefined);
}

/** A process for each file would be slow, so git only takes those that would hold up this one. */
export async function textDiff(host: GitEnvironment, from: string, to: string, before: Buffer, after: Buffer) {
  const options = { context: CONTEXT_LINES, timeout: QUICK.ms, headerOptions: FILE_HEADERS_ONLY };
  const isSmall = before.length + after.length <= QUICK.bytes;
  const quick = isSmall && createTwoFilesPatch(from, to, `${before}`, `${after}`, undefined, undefined, options);
  if (quick) return quick;
  const hunks = await hunksFromGit(host, before, after);
  return hunks && `--- ${from}\n+++ ${to}\n${hunks}`;
}

async function unified(host: GitEnvironment, name: string, edit: FileEdit): Promise<string> {
  const { before, after } = edit;
  const heading = `diff --git a/${name} b/${name}\n${modeLines(edit)}`;
  if (sameBytes(before, after)) return heading;
  const from = before ? `a/${name}` : '/dev/null';
  const to = after ? `b/${name}` : '/dev/null';
  const isText = !before?.includes(0) && !after?.includes(0);
  const body = isText && (await textDiff(host, from, to, before ?? NO_CONTENT, after ?? NO_CONTENT));
  return `${heading}${body || `${isText ? 'Large' : 'Binary'} files ${from} and ${to} differ\n`}`;
}

/** Kept edits, oldest first, as a diff for each file. */
export async function diffEdits(
  host: GitEnvironment,
  edits: FileEdit[],
  shown: (path: string) => string,
): Promise<ChangedFile[]> {
  const byPath = editsByPath(edits);
  const files: ChangedFile[] = [];
  for (const absolute of [...byPath.keys()].sort()) {
    const path = shown(absolute);
    const own = stretches(byPath.get(absolute) ?? []);
    if (own.length === 0) continue;
    const change = !own.at(-1)?.after ? 'deleted' : own[0]?.before ? 'modified' : 'added';
    const patch = (await mapPaced(own, (edit) => unified(host, path, edit))).join('');
    files.push({ path, change, patch: patch.length > MAX_PATCH ? '' : patch });
  }
  return files;
}

/** Git's patch as a part for each file, in order. A file that became a link has two parts with one heading. */
export function splitPatch(patch: string): string[] {
  const parts = new Map<string, string>();
  for (const part of patch.split(/\n(?=diff --git )/)) {
    const [heading = ''] = part.split('\n', 1);
    parts.set(heading, `${parts.get(heading) ?? ''}${part}\n`);
  }
  return [...parts.values()];
}
