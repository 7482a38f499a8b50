import { TriangleAlert } from 'lucide-react';
import { argumentsToApprove } from '../../src/protocol/arguments.ts';
import { type ChangedFile, countLines, patchLines } from '../../src/protocol/changes.ts';
import type { Question } from '../../src/protocol/chat.ts';
import { requestedEdit } from '../../src/protocol/edits.ts';
import { readArguments } from '../../src/protocol/format.ts';
import { FileDiffs } from '../changes/FileDiff.tsx';
import { Diff, Patch } from '../record/Diff.tsx';
import { DiffCounts } from '../ui/DiffLines.tsx';
import { Well } from '../ui/Well.tsx';

type Call = Extract<Question, { kind: 'tool' }>;

/** Spells out characters that could hide or reorder what the user is agreeing to. */
const escapeHidden = (text: string): string =>
  text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);

const escapeHiddenLines = (text: string): string => escapeHidden(text.replaceAll('\r\n', '\n'));

const escapeFile = (file: ChangedFile): ChangedFile => ({
  ...file,
  path: escapeHidden(file.path),
  patch: escapeHiddenLines(file.patch),
});

/** What a file tool's input tells, where the file could not be compared with it. */
function RequestedEdit({ intent, input, changes }: Call) {
  const edit = requestedEdit(intent.tool, input);
  if (!edit) return null;
  const replacesFile = intent.tool === 'write' && changes?.[0]?.change === 'modified';
  return (
    <>
      {replacesFile && (
        <p className="text-attention">It replaces the whole file, which is binary or too large to compare.</p>
      )}
      <Diff edit={{ before: escapeHiddenLines(edit.before), after: escapeHiddenLines(edit.after) }} />
      {readArguments(input).all === true && <p className="text-soft">It replaces every occurrence in the file.</p>}
    </>
  );
}

export function ToolCall(call: Call) {
  const { intent } = call;
  const files = call.changes?.map(escapeFile) ?? [];
  const isFileTool = intent.tool === 'write' || intent.tool === 'edit';
  const patch = isFileTool && files[0]?.patch;
  const args = argumentsToApprove(call);
  return (
    <>
      <div className="flex items-center gap-2 *:first:flex-1">
        <Well label="Request">{escapeHidden(intent.subject)}</Well>
        {patch && <DiffCounts {...countLines(patchLines(patch))} />}
      </div>
      {args && <Well label="Arguments">{escapeHidden(args)}</Well>}
      {patch ? <Patch patch={patch} /> : isFileTool ? <RequestedEdit {...call} /> : <FileDiffs files={files} />}
      {intent.warning && (
        <p className="flex gap-2 text-attention">
          <TriangleAlert className="mt-0.75 size-3.5" />
          <span className="min-w-0 wrap-anywhere">{escapeHidden(intent.warning)}</span>
        </p>
      )}
    </>
  );
}
