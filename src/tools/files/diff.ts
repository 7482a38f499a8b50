import { setImmediate as nextTick } from 'node:timers/promises';
import { FILE_HEADERS_ONLY, formatPatch, type StructuredPatchHunk, structuredPatch } from 'diff';
import { type ChangedFile, countLines, type Preview, patchLines } from '../../protocol/changes.ts';
import type { FileEdit } from '../checkout/types.ts';
import type { Outcome } from '../types.ts';
import { contentHash, decode } from './text.ts';

/** A call's diff is made on the thread that runs every chat, so both its files and its search are bounded. */
const MAX_BYTES = 1 << 20;
const MAX_LINES = 30_000;
const MAX_CHANGED_LINES = 1000;

const linesIn = (text: string): string[] => (text === '' ? [] : text.replace(/\n$/, '').split('\n'));

function wholeReplacement(before: string, after: string): StructuredPatchHunk {
  const removed = linesIn(before).map((line) => `-${line}`);
  const added = linesIn(after).map((line) => `+${line}`);
  return { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines: [...removed, ...added] };
}

/** Nothing for a file that is binary or too large. */
function readText(content: Buffer | null, maxBytes: number): string | undefined {
  if (!content) return '';
  const text = content.length > maxBytes ? undefined : decode(content)?.text;
  return text && text.split('\n', MAX_LINES + 1).length > MAX_LINES ? undefined : text;
}

/** One change to one file, to be read. Null stands for no file. */
function diffFile(path: string, before: Buffer | null, after: Buffer | null, maxBytes = MAX_BYTES): ChangedFile {
  const change = !after ? 'deleted' : before ? 'modified' : 'added';
  const oldText = readText(before, maxBytes);
  const newText = readText(after, maxBytes);
  if (oldText === undefined || newText === undefined) return { path, change, patch: '' };
  const options = { context: 3, maxEditLength: MAX_CHANGED_LINES };
  const found = structuredPatch(path, path, oldText, newText, undefined, undefined, options);
  const hunks = found?.hunks ?? [wholeReplacement(oldText, newText)];
  const names = { oldFileName: `a/${path}`, newFileName: `b/${path}`, oldHeader: undefined, newHeader: undefined };
  return { path, change, patch: formatPatch({ ...names, hunks }, FILE_HEADERS_ONLY) };
}

/** Once the patches have filled their room, the other files are only named. */
export async function diffFiles(edits: FileEdit[]): Promise<ChangedFile[]> {
  const files: ChangedFile[] = [];
  let room = MAX_BYTES;
  for (const { path, before, after } of edits) {
    const file = diffFile(path, before, after, room > 0 ? MAX_BYTES : 0);
    files.push(file);
    room -= file.patch.length;
    await nextTick();
  }
  return files;
}

export const previewWrite = (path: string, before: Buffer | null, after: Buffer): Preview => ({
  files: [diffFile(path, before, after)],
  version: before ? contentHash(before) : 'new',
});

export function diffForRecord(path: string, before: Buffer, after: Buffer): Outcome['diff'] {
  const { patch } = diffFile(path, before, after);
  return patch ? { patch, ...countLines(patchLines(patch)) } : undefined;
}
