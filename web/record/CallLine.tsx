import {
  ChartLine,
  FilePen,
  FilePlus,
  FileText,
  FolderSearch,
  Globe,
  Logs,
  type LucideIcon,
  Network,
  Plug,
  Search,
  SquareTerminal,
  Table,
  Wrench,
} from 'lucide-react';
import { memo } from 'react';
import { isLive } from '../../src/protocol/agent.ts';
import { listArguments } from '../../src/protocol/arguments.ts';
import { editInInput } from '../../src/protocol/edits.ts';
import { describeCall, formatDuration, formatOutput, readArguments } from '../../src/protocol/format.ts';
import type { Entry, Removal } from '../../src/protocol/record.ts';
import { type ShownEntry, useAgent, useApprovals, useEntry } from '../data/index.ts';
import { StepActions } from '../rewind/actions.tsx';
import { Button } from '../ui/Button.tsx';
import { CopyButton } from '../ui/CopyButton.tsx';
import { DiffCounts } from '../ui/DiffLines.tsx';
import { useFold } from '../ui/folds.ts';
import { formatBytes } from '../ui/format.ts';
import { Glyph } from '../ui/Glyph.tsx';
import { Well } from '../ui/Well.tsx';
import { Pictures } from './Attachments.tsx';
import { fetchWholeOutput } from './callOutput.ts';
import { Diff, DiffStat, Patch } from './Diff.tsx';
import { Line } from './Line.tsx';
import type { Shown, Step } from './rows.ts';

const ICONS: [RegExp, LucideIcon][] = [
  [/^delegate$|_agents?$/, Network],
  [/^read$/, FileText],
  [/^write$/, FilePlus],
  [/^edit$/, FilePen],
  [/^grep$/, Search],
  [/^glob$/, FolderSearch],
  [/^bash$|^run_code$/, SquareTerminal],
  [/^query_logs$/, Logs],
  [/^chart$/, ChartLine],
  [/^table$/, Table],
  [/^mcp_/, Plug],
  [/^web_|^fetch$/, Globe],
];

/** The entry as it stands until the whole of it has been fetched. */
function useWhole<Cut extends ShownEntry>(entry: Cut, wanted: boolean): { whole: Cut; error?: string; retry(): void } {
  const { data, error, retry } = useEntry(entry.cut && wanted ? entry.id : undefined);
  return { whole: (data as (Entry & Cut) | undefined) ?? entry, error, retry };
}

function RecordedDiff({ result }: { result: Shown<'result'> }) {
  const { whole, error } = useWhole(result, true);
  return (
    <>
      <Patch patch={whole.diff?.patch ?? ''} />
      {error && <p className="text-xs text-danger">This is only the start. {error}</p>}
    </>
  );
}

function Input({ call, result }: Pick<Step, 'call' | 'result'>) {
  const { whole, error } = useWhole(call, !result?.diff);
  const edit = editInInput(whole, result);
  const hasDiff = Boolean(edit || result?.diff);
  const args = Object.entries(readArguments(whole.input));
  const named = args.filter(([name]) => !hasDiff || !['old', 'new', 'content'].includes(name));
  const text = listArguments(named);
  const place = text.replace(/^path: /, '');
  return (
    <>
      {hasDiff ? (
        // The call's own line has only the file's name.
        place !== describeCall(call.tool, call.input).target && (
          <p className="font-mono text-xs wrap-anywhere text-muted">{place}</p>
        )
      ) : (
        <Well label="Input">{args.length ? text : whole.input}</Well>
      )}
      {result?.diff ? <RecordedDiff result={result} /> : edit && <Diff edit={edit} />}
      {error && <p className="text-xs text-danger">This is only the start. {error}</p>}
    </>
  );
}

export function Output({ result }: { result: Shown<'result'> }) {
  const [all, showAll] = useFold(`all:${result.id}`);
  const { whole, error, retry } = useWhole(result, all);
  const text = formatOutput(whole);
  const size = result.reports?.length ? undefined : result.size;
  return (
    <>
      <div className="-my-1 flex items-center gap-1 text-xs text-muted">
        <span className={result.error ? 'text-danger' : undefined}>{result.error ? 'Error' : 'Result'}</span>
        <span className="flex-1">{size !== undefined && `· ${formatBytes(size)}`}</span>
        {result.cut && whole === result && (
          <Button variant="ghost" size="sm" title={error} onClick={all ? retry : showAll}>
            {error ? 'Retry' : all ? 'Loading…' : 'Show all'}
          </Button>
        )}
        <CopyButton label="Copy tool output" text={() => fetchWholeOutput(result)} />
      </div>
      {text && <Well label="Output">{text}</Well>}
      <Pictures attachments={result.attachments} />
    </>
  );
}

function Removed({ what, removal: { size, days } }: { what: string; removal: Removal }) {
  return (
    <p className="text-xs text-muted">
      {what} · {formatBytes(size)} · removed after {days} days
    </p>
  );
}

/** How a call with no result stands. */
function Pending({ call, over }: Pick<Step, 'call' | 'over'>) {
  const agent = useAgent(call.agentId);
  const asking = useApprovals().some(
    ({ agentId, question }) =>
      agentId === call.agentId &&
      ('input' in question ? question.input === call.input : question.kind === 'question' && call.tool === 'ask'),
  );
  if (over || !agent || !isLive(agent.state)) return <Glyph name="stopped" label="No result" />;
  return asking ? <Glyph name="attention" label="Needs approval" /> : <Glyph name="running" label="Running" />;
}

export const CallLine = memo(
  ({ call, result, beganAt, over, showEdit }: Omit<Step, 'agents' | 'hasStarted'> & { showEdit: boolean }) => {
    const { verb, target } = describeCall(call.tool, call.input);
    const Icon = ICONS.find(([pattern]) => pattern.test(call.tool))?.[1] ?? Wrench;
    const edit = result?.error || call.removed ? undefined : editInInput(call, result);
    const failure = result?.denied ? <Glyph name="denied" label="Denied" /> : <Glyph name="failed" label="Failed" />;
    const took = result ? result.at - beganAt : 0;
    return (
      <Line
        fold={`entry:${call.id}`}
        open={showEdit && edit !== undefined && call.tool === 'edit'}
        icon={!result ? <Pending call={call} over={over} /> : result.error ? failure : <Icon />}
        summary={
          <>
            <span className="max-w-1/2 shrink-0 truncate text-soft">{verb}</span>
            <span className="flex-1 truncate font-mono text-xs">{target}</span>
            {result?.diff ? <DiffCounts {...result.diff} /> : edit && !call.cut && <DiffStat edit={edit} />}
            {Boolean(result?.ran?.exit) && (
              <span className="shrink-0 text-xs text-danger">exit {result?.ran?.exit}</span>
            )}
            {took >= 1000 && <span className="shrink-0 text-xs tabular-nums">{formatDuration(took)}</span>}
          </>
        }
      >
        {call.removed ? <Removed what="Input" removal={call.removed} /> : <Input call={call} result={result} />}
        {result?.removed && !result.reports?.length ? (
          <Removed what={result.error ? 'Error' : 'Result'} removal={result.removed} />
        ) : (
          result && !((edit || result.diff) && showEdit) && <Output result={result} />
        )}
        {!result && over && <p className="text-xs text-muted">The run ended before this call returned.</p>}
        <StepActions entry={call.id} />
      </Line>
    );
  },
);
