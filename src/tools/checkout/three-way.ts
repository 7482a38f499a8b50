import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, UserError } from '../../protocol/errors.ts';
import { lineEnding, withEnding } from '../files/text.ts';
import { Git, type GitEnvironment, withTempFolder } from './git.ts';
import { type Applied, BUSY, type Conflict, type FileEdit, type Keep } from './types.ts';
import { leavesOf, putVersion, sameVersion, statsAt, type Version, versionAt } from './versions.ts';

export interface Write {
  path: string;
  before: Version;
  after: Version;
}

async function mergeText(host: GitEnvironment, now: Buffer, base: Buffer, wanted: Buffer): Promise<Buffer | string> {
  if ([now, base, wanted].some((content) => content.includes(0))) return 'it is binary, and has been changed since';
  // Latin-1 carries any bytes through. Git may have given a checkout other line endings than the user's file has.
  const texts = [now, base, wanted].map((content) => content.toString('latin1'));
  const [ours, theirs] = texts.map(lineEnding);
  const ending = ours === theirs ? undefined : ours;
  return withTempFolder(host, async (folder) => {
    for (const [at, text] of texts.entries()) {
      writeFileSync(join(folder, `${at}`), at === 0 ? text : withEnding(text, ending), 'latin1');
    }
    const git = new Git(host, folder, { GIT_DIR: folder });
    const { exit, output, complaint } = await git.attempt(['merge-file', '--stdout', '--quiet', '0', '1', '2']);
    if (exit === null || exit > 127) throw new UserError(`git merge-file failed: ${complaint.trim()}`);
    return exit === 0 ? output : 'the same lines have been changed since';
  });
}

/** Carries the change from `base` to `wanted` over to the file as it is `now`, or says why that cannot be done. */
export async function threeWay(
  host: GitEnvironment,
  now: Version,
  base: Version,
  wanted: Version,
): Promise<Version | string> {
  if (sameVersion(now, base)) return wanted;
  if (sameVersion(now, wanted) || sameVersion(base, wanted)) return now;
  if (!now) return 'it has been deleted since';
  if (!base) return 'another file has been made there since';
  if ([now.kind, base.kind, wanted?.kind].includes('link')) return 'it is a link, and has been changed since';
  if (!wanted) {
    const [ours, theirs] = [now, base].map(({ content }) => withEnding(content.toString('latin1'), '\n'));
    return ours === theirs ? null : 'it would be deleted, but has been changed since';
  }
  const kind = wanted.kind === base.kind ? now.kind : wanted.kind;
  if (now.content.equals(base.content)) return { content: wanted.content, kind };
  const content = await mergeText(host, now.content, base.content, wanted.content);
  return typeof content === 'string' ? content : { content, kind };
}

function obstacle({ path, before, after }: Write, deleted: Set<string>): string | undefined {
  for (let folder = dirname(path); folder !== '/'; folder = dirname(folder)) {
    if (statsAt(folder)?.isDirectory() === false && !deleted.has(folder)) return `${folder} is not a folder`;
  }
  if (!sameVersion(versionAt(path), before)) return BUSY;
  const stats = statsAt(path);
  if (!after || before || !stats) return undefined;
  return stats.isDirectory() && leavesOf(path).every((leaf) => deleted.has(leaf))
    ? undefined
    : 'something else is there';
}

function obstacles(writes: Write[]): Conflict[] {
  const deleted = new Set(writes.filter(({ after }) => !after).map(({ path }) => path));
  return writes.flatMap((write) => {
    const reason = obstacle(write, deleted);
    return reason ? [{ path: write.path, reason }] : [];
  });
}

/** Those among the writes that change anything. */
export const toEdits = (writes: Write[]): FileEdit[] =>
  writes.filter(({ before, after }) => !sameVersion(before, after)).map(editOf);

function editOf({ path, before, after }: Write): FileEdit {
  const edit = { path, before: before?.content ?? null, after: after?.content ?? null };
  const usual = (before?.kind ?? 'file') === (after?.kind ?? 'file');
  return usual ? edit : { ...edit, kinds: { before: before?.kind, after: after?.kind } };
}

/** Writes all or nothing. The last check and the writes are one synchronous step, so no agent here comes between. */
export async function applyAll(planned: Write[], found: Conflict[], keep: Keep): Promise<Applied> {
  const writes = planned
    .filter(({ before, after }) => !sameVersion(before, after))
    // Deletions first, as a file may be giving way to a folder or a folder to a file.
    .sort((a, b) => Number(Boolean(a.after)) - Number(Boolean(b.after)));
  let conflicts = [...found, ...obstacles(writes)];
  if (conflicts.length === 0 && writes.length > 0) {
    await keep(writes.map(editOf));
    conflicts = obstacles(writes);
  }
  if (conflicts.length > 0) return { changed: [], conflicts };
  for (const [at, { path, after }] of writes.entries()) {
    try {
      putVersion(path, after);
    } catch (error) {
      for (const done of writes.slice(0, at + 1).reverse()) {
        if (!sameVersion(versionAt(done.path), done.before)) putVersion(done.path, done.before);
      }
      return { changed: [], conflicts: [{ path, reason: `it could not be written (${messageOf(error)})` }] };
    }
  }
  return { changed: writes.map(({ path }) => path).sort(), conflicts: [] };
}
