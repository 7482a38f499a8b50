import type { ShownEntry } from '../../src/protocol/api/views.ts';
import { lastRewindIn, standing } from '../../src/protocol/steps.ts';

type RewindEntry = Extract<ShownEntry, { kind: 'rewind' }>;

/** A rewind as a record shows it. */
export interface Marker {
  entry: RewindEntry;
  abandoned: ShownEntry[];
  canUndo: boolean;
}

export const abandonedFold = (rewind: number): string => `abandoned:${rewind}`;

/**
 * Splits a record into what stands and its rewinds. Each abandoned entry is under the newest rewind that left it behind.
 * A rewind that has nothing under it is shown only while it is the latest, or if it changed files alone.
 */
export function splitAtRewinds(entries: ShownEntry[], agentId: string): { stands: ShownEntry[]; markers: Marker[] } {
  const rewinds = entries.filter((entry) => entry.kind === 'rewind');
  if (rewinds.length === 0) return { stands: entries, markers: [] };
  const stands = standing(entries);
  const placed = new Set(stands);
  const undoable = lastRewindIn(rewinds.filter((entry) => entry.agentId === agentId));
  const markers = rewinds.toReversed().flatMap((entry, age) => {
    const before = standing(entries.filter(({ id }) => id < entry.id));
    const left = before.filter((each) => !placed.has(each));
    for (const each of left) placed.add(each);
    const abandoned = left.filter((each) => !(each.kind === 'ending' && each.rewound));
    const canUndo = entry === undoable;
    const isShown = abandoned.length > 0 || age === 0 || canUndo || entry.to === undefined;
    return isShown ? { entry, abandoned, canUndo } : [];
  });
  return { stands, markers: markers.reverse() };
}
