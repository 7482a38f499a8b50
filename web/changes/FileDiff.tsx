import { parsePatch } from 'diff';
import { useMemo, useState } from 'react';
import type { ChangedFile } from '../../src/protocol/changes.ts';
import { Badge } from '../ui/Badge.tsx';
import { Chevron } from '../ui/Chevron.tsx';
import { cx } from '../ui/cx.ts';

const TINTS: Record<string, string> = { '+': 'bg-success/10', '-': 'bg-danger/10', '@': 'bg-active text-muted' };
const MAX_LINES = 2000;
/** A longer diff starts folded. */
const OPEN_LINES = 300;

/** The lines of a file's hunks, each under the number of its first line. */
const linesOf = (patch: string): string[] =>
  parsePatch(patch).flatMap(({ hunks }) =>
    hunks.flatMap(({ newStart, lines }) => [`@Line ${newStart}`, ...lines.filter((line) => !line.startsWith('\\'))]),
  );

export function FileDiff({ file: { path, change, patch }, folded }: { file: ChangedFile; folded: boolean }) {
  const lines = useMemo(() => linesOf(patch), [patch]);
  const [open, setOpen] = useState(!folded && lines.length <= OPEN_LINES);
  const [added, removed] = ['+', '-'].map((sign) => lines.filter((line) => line[0] === sign).length);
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
        {change !== 'modified' && <Badge>{change}</Badge>}
        <span className="flex shrink-0 gap-1 text-xs tabular-nums">
          {Boolean(added) && <span className="text-success">+{added}</span>}
          {Boolean(removed) && <span className="text-danger">−{removed}</span>}
        </span>
      </button>
      {open && (
        <div className="border-t font-mono text-xs leading-5 wrap-anywhere whitespace-pre-wrap">
          {lines.slice(0, MAX_LINES).map((line, index) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: a diff's lines never move
            <div key={index} className={cx('flex px-2.5', TINTS[line.charAt(0)] ?? 'text-soft')}>
              <span className="w-4 shrink-0 text-soft select-none">{line[0] !== '@' && line[0]}</span>
              <span className="min-w-0">{line.slice(1)}</span>
            </div>
          ))}
          {(lines.length === 0 || lines.length > MAX_LINES) && (
            <p className="px-2.5 py-1.5 font-sans text-muted">
              {lines.length === 0
                ? 'No lines to show: it is binary, empty or very large, or only its mode changed.'
                : 'The rest is too long to show here; coppice diff prints it.'}
            </p>
          )}
        </div>
      )}
    </section>
  );
}
