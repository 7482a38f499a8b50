// A merge's conflicts as the user sees them: both sides, and who wrote the one that is in the way.

import type { ConflictRegion, MergeConflict } from '../protocol/changes.ts';
import type { Services } from '../runtime/index.ts';
import type { ListedEdit } from '../store/files.ts';
import type { Tables } from '../store/store.ts';
import { findMarkers } from '../tools/checkout/markers.ts';
import { type Clash, versionName } from '../tools/checkout/merge.ts';
import { mergeWithMarkers } from '../tools/checkout/three-way.ts';
import { MAX_PATCH } from '../tools/checkout/types.ts';
import type { Version } from '../tools/checkout/versions.ts';
import { sameBytes } from '../tools/local/files.ts';
import { carry, linesIn } from './lines.ts';
import { replay } from './replay.ts';
import type { FileViews } from './views.ts';

const CONTEXT_LINES = 3;

const boundedLines = (content: Buffer | undefined): string[] =>
  content && content.length <= MAX_PATCH ? linesIn(content) : [];

const isText = (version: Version): version is NonNullable<Version> =>
  Boolean(version && version.kind !== 'link' && version.content.length <= MAX_PATCH && !version.content.includes(0));

function regionsIn(exact: string[], shown: string[]): ConflictRegion[] {
  const markers = findMarkers(exact);
  return markers.map(([start, base, middle, end], index) => ({
    above: shown.slice(Math.max(start - CONTEXT_LINES, (markers[index - 1]?.[3] ?? -1) + 1), start),
    ours: shown.slice(start + 1, base),
    theirs: shown.slice(middle + 1, end),
  }));
}

/** The edits that wrote these blocks of lines in the parent's file. Where none did, the one that left it as it is. */
async function editsInTheWay(store: Tables, { path, now }: Clash, blocks: string[][]): Promise<ListedEdit[]> {
  if (blocks.some((block) => block.length > 0)) {
    const { lines, authors } = carry(await replay(store, path), boundedLines(now?.content));
    // A block is found whole, since a line such as `try:` also stands in what others wrote long ago.
    const places = blocks.flatMap((block) =>
      lines.flatMap((_, start) =>
        block.every((line, offset) => line === lines[start + offset]) ? block.map((_, offset) => start + offset) : [],
      ),
    );
    return places.flatMap((index) => (/\w/.test(lines[index] ?? '') && authors[index]) || []);
  }
  const last = store.files.ofPath(path).at(-1);
  return last && sameBytes(await store.files.content(last.after), now?.content ?? null) ? [last] : [];
}

export async function describeClash(
  services: Services,
  store: Tables,
  views: FileViews,
  clash: Clash,
): Promise<Omit<MergeConflict, 'path'>> {
  const { path, reason, now, base, wanted } = clash;
  const shown = (lines: string[]) => views.lines(lines, path, [now?.content, base?.content, wanted?.content]);
  const isByLine = isText(now) && isText(base) && isText(wanted);
  let regions: ConflictRegion[];
  let blocks: string[][] = [];
  if (isByLine) {
    const lines = boundedLines((await mergeWithMarkers(services, now.content, base.content, wanted.content)).output);
    regions = regionsIn(lines, await shown(lines));
    blocks = regionsIn(lines, lines).map(({ ours }) => ours);
  } else {
    const [ours, theirs] = [await shown(boundedLines(now?.content)), await shown(boundedLines(wanted?.content))];
    regions = ours.length + theirs.length > 0 ? [{ above: [], ours, theirs }] : [];
  }
  const edits = await editsInTheWay(store, clash, blocks);
  const others = [...new Set(edits.map(({ agentId }) => agentId))]
    .flatMap((id) => store.agents.get(id) ?? [])
    .map(({ id, chatId, nickname }) => ({ chat: chatId, agent: id, nickname }));
  return {
    reason,
    regions,
    others,
    version: versionName(now),
    sides: isByLine ? ['ours', 'theirs', 'both'] : ['ours', 'theirs'],
  };
}
