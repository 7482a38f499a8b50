import type { LineCounts } from '../../src/protocol/changes.ts';
import { cx } from './cx.ts';

const TINTS: Record<string, string> = { '+': 'bg-success/10', '-': 'bg-danger/10', '@': 'bg-active text-muted' };
const MAX_LINES = 2000;

/** Each line starts with its sign: `+`, `-`, a space, or `@` for a heading. */
export function DiffLines({ lines }: { lines: string[] }) {
  return (
    <>
      {lines.slice(0, MAX_LINES).map((line, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a diff's lines never move
        <div key={index} className={cx('flex px-2.5', TINTS[line.charAt(0)] ?? 'text-soft')}>
          <span className="w-4 shrink-0 text-soft select-none">{line[0] !== '@' && line[0]}</span>
          <span className="min-w-0">{line.slice(1)}</span>
        </div>
      ))}
      {/* The rest of a huge file is cheaper as one block than as an element a line. */}
      <div className="px-2.5">{lines.slice(MAX_LINES).join('\n')}</div>
    </>
  );
}

export function DiffCounts({ added, removed }: LineCounts) {
  return (
    <span className="flex shrink-0 gap-1 text-xs tabular-nums">
      {Boolean(added) && <span className="text-success">+{added}</span>}
      {Boolean(removed) && <span className="text-danger">−{removed}</span>}
    </span>
  );
}
