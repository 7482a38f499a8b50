import { parsePatch } from 'diff';
import { useMemo, useState } from 'react';
import type { ChangedFile } from '../../src/protocol/changes.ts';
import { Badge } from '../ui/Badge.tsx';
import { Chevron } from '../ui/Chevron.tsx';
import { DiffCounts, DiffLines } from '../ui/DiffLines.tsx';

/** A longer diff starts folded. */
const OPEN_LINES = 300;

/** The lines of a file's hunks, each under the number of its first line. */
const patchLines = (patch: string): string[] =>
  parsePatch(patch).flatMap(({ hunks }) =>
    hunks.flatMap(({ newStart, lines }) => [`@Line ${newStart}`, ...lines.filter((line) => !line.startsWith('\\'))]),
  );

export function FileDiff({ file, folded }: { file: ChangedFile; folded: boolean }) {
  const { path, change, patch, skipped } = file;
  const lines = useMemo(() => patchLines(patch), [patch]);
  const [open, setOpen] = useState(!folded && lines.length <= OPEN_LINES);
  return (
    <section aria-label={path} className="shrink-0 overflow-hidden rounded-lg border">
      <button
        type="button"
        aria-expanded={open}
        onClick={() => setOpen(!open)}
        className="flex min-h-8 w-full items-center gap-2 bg-side px-2.5 py-1 text-left -outline-offset-2 pointer-coarse:min-h-11"
      >
        <Chevron open={open} />
        <span className="min-w-0 flex-1 font-mono text-xs wrap-anywhere">{path}</span>
        {skipped && <Badge tone="attention">skipped, not merged</Badge>}
        {change !== 'modified' && <Badge>{change}</Badge>}
        <DiffCounts lines={lines} />
      </button>
      {open && (
        <div className="border-t font-mono text-xs leading-5 wrap-anywhere whitespace-pre-wrap">
          <DiffLines lines={lines} />
          {lines.length === 0 && (
            <p className="px-2.5 py-1.5 font-sans text-muted">
              No lines to show: it is binary, empty or very large, or only its mode changed.
            </p>
          )}
        </div>
      )}
    </section>
  );
}
