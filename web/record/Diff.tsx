import { diffLines } from 'diff';
import { useMemo } from 'react';
import { argumentsOf } from '../../src/protocol/format.ts';
import { cx } from '../ui/cx.ts';
import { Well } from './Well.tsx';

const SIGNS = { '+': 'bg-success/10', '-': 'bg-danger/10', ' ': 'text-soft' };
const MAX_LINES = 2000;

interface Edit {
  before: string;
  after: string;
}

/** The change that a file tool's call asks for. */
export function editOf(tool: string, input: string): Edit | undefined {
  if (tool !== 'edit' && tool !== 'write') return undefined;
  const args = argumentsOf(input);
  const [before, after] = tool === 'edit' ? [args.old, args.new] : ['', args.content];
  return typeof before === 'string' && typeof after === 'string' ? { before, after } : undefined;
}

function useLines({ before, after }: Edit): { sign: keyof typeof SIGNS; text: string }[] {
  return useMemo(() => {
    // Past this distance a diff is slow to find and no easier to read than the two texts.
    const changes = diffLines(before, after, { maxEditLength: 500, ignoreNewlineAtEof: true }) ?? [
      { value: before, removed: true, added: false },
      { value: after, removed: false, added: true },
    ];
    return changes
      .filter(({ value }) => value)
      .flatMap(({ value, added, removed }) =>
        value
          .replace(/\n$/, '')
          .split('\n')
          .map((text) => ({ sign: added ? '+' : removed ? '-' : ' ', text }) as const),
      );
  }, [before, after]);
}

export function DiffStat({ edit }: { edit: Edit }) {
  const lines = useLines(edit);
  const [added, removed] = ['+', '-'].map((sign) => lines.filter((line) => line.sign === sign).length);
  return (
    <span className="flex shrink-0 gap-1 text-xs tabular-nums">
      <span className="text-success">+{added}</span>
      {Boolean(removed) && <span className="text-danger">−{removed}</span>}
    </span>
  );
}

export function Diff({ edit }: { edit: Edit }) {
  const lines = useLines(edit);
  // The rest of a huge file is cheaper as one block than as an element a line.
  const rest = lines.slice(MAX_LINES).map(({ sign, text }) => `${sign} ${text}`);
  return (
    <Well label="Diff" flush>
      {lines.slice(0, MAX_LINES).map(({ sign, text }, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a diff's lines never move
        <div key={index} className={cx('flex px-2.5', SIGNS[sign])}>
          <span className="w-4 shrink-0 text-soft select-none">{sign}</span>
          <span className="min-w-0">{text}</span>
        </div>
      ))}
      <div className="px-2.5">{rest.join('\n')}</div>
    </Well>
  );
}
