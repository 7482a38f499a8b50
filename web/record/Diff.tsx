import { diffLines } from 'diff';
import { useMemo } from 'react';
import { countLines, patchLines } from '../../src/protocol/changes.ts';
import { readArguments } from '../../src/protocol/format.ts';
import { DiffCounts, DiffLines } from '../ui/DiffLines.tsx';
import { Well } from '../ui/Well.tsx';

interface Edit {
  before: string;
  after: string;
}

/** The change that a file tool's call asks for. For a `write`, it lacks whatever the file held. */
export function requestedEdit(tool: string, input: string): Edit | undefined {
  if (tool !== 'edit' && tool !== 'write') return undefined;
  const args = readArguments(input);
  const before = tool === 'edit' ? args.old : '';
  const after = tool === 'edit' ? args.new : args.content;
  return typeof before === 'string' && typeof after === 'string' ? { before, after } : undefined;
}

function useLines({ before, after }: Edit): string[] {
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
          .map((text) => (added ? '+' : removed ? '-' : ' ') + text),
      );
  }, [before, after]);
}

export function DiffStat({ edit }: { edit: Edit }) {
  return <DiffCounts {...countLines(useLines(edit))} />;
}

function Lines({ lines }: { lines: string[] }) {
  return (
    <Well label="Diff" flush>
      <DiffLines lines={lines} />
    </Well>
  );
}

export function Diff({ edit }: { edit: Edit }) {
  return <Lines lines={useLines(edit)} />;
}

export function Patch({ patch }: { patch: string }) {
  return <Lines lines={useMemo(() => patchLines(patch), [patch])} />;
}
