import { Archive, Info, Lightbulb, RotateCcw } from 'lucide-react';
import { memo } from 'react';
import { isLive } from '../../src/protocol/agent.ts';
import { clip, dotted, formatFacts, notesIn } from '../../src/protocol/format.ts';
import type { Source } from '../../src/protocol/modes.ts';
import { Resume } from '../agents/controls.tsx';
import { agentStatus, explain } from '../agents/status.ts';
import { BisectButton } from '../bisect/BisectButton.tsx';
import { fetchEntry, type ShownEntry, useAgent } from '../data/index.ts';
import { Markdown } from '../markdown/Markdown.tsx';
import { Report } from '../modes/Report.tsx';
import { MessageActions, RetryReply } from '../rewind/actions.tsx';
import { CopyButton } from '../ui/CopyButton.tsx';
import { cx } from '../ui/cx.ts';
import { Glyph } from '../ui/Glyph.tsx';
import { Output } from './CallLine.tsx';
import { HookLine } from './HookLine.tsx';
import { Line } from './Line.tsx';
import { Message } from './Message.tsx';
import type { Shown } from './rows.ts';

const ASIDES = {
  thought: [Lightbulb, 'Thought'],
  retried: [RotateCcw, 'Broke off'],
  summary: [Archive, 'History compacted'],
} as const;

/** Text that is not part of the conversation, folded to its start. */
function Aside({ id, kind, text }: { id: number; kind: keyof typeof ASIDES; text: string }) {
  const [Icon, label] = ASIDES[kind];
  const summary = (
    <>
      <span className="shrink-0 text-soft">{label}</span>
      <span className="truncate flex-1">{clip(text.trimStart().split('\n', 1).join(), 160).replaceAll('**', '')}</span>
    </>
  );
  return (
    <div className="mx-(--bleed)">
      <Line fold={`entry:${id}`} icon={<Icon />} summary={summary}>
        <div className="text-soft *:text-sm">
          <Markdown text={text} />
        </div>
      </Line>
    </div>
  );
}

/** A command that the runtime ran itself. */
function Check({ note, output }: { note: Shown<'note'>; output: Shown<'result'> }) {
  const exit = output.ran?.exit;
  const summary = (
    <>
      <span className="flex-1 truncate">{note.text}</span>
      {Boolean(exit) && <span className="shrink-0 text-xs text-danger">exit {exit}</span>}
    </>
  );
  const icon =
    exit === 0 || (!output.ran && !output.error) ? (
      <Glyph name="done" label="Passed" />
    ) : (
      <Glyph name="failed" label="Failed" />
    );
  return (
    <div className="-my-1.5 mx-(--bleed)">
      <Line fold={`entry:${note.id}`} icon={icon} summary={summary}>
        <Output result={output} />
      </Line>
      {note.check && output.ran && exit !== 0 && (
        <div className="pb-1.5 pl-6.5">
          <BisectButton agentId={note.agentId} check={note.check} />
        </div>
      )}
    </div>
  );
}

function Ending({ entry, resumable }: { entry: Shown<'ending'>; resumable: boolean }) {
  const agent = useAgent(entry.agentId);
  const { glyph, word } = agentStatus(entry);
  const why = explain(entry);
  // A sub-agent's header already tells why it failed.
  const loud = entry.state === 'failed' && resumable;
  const result = async (): Promise<string> =>
    (entry.cut ? ((await fetchEntry(entry.id)) as typeof entry) : entry).result;
  // A rewind's own ending is shown only to offer a way on.
  if (entry.rewound && (agent?.ending !== entry.id || isLive(agent.state))) return null;
  return (
    <div
      className={cx(
        'flex min-h-7 items-center gap-2 text-xs text-muted',
        loud && 'my-1 rounded-lg border border-danger/30 bg-danger/5 px-3 py-2',
      )}
    >
      <Glyph name={glyph} />
      <p className={cx('min-w-0 wrap-anywhere', loud && 'flex-1 text-sm text-fg')}>
        {dotted(word, why, !why && entry.facts.toolCalls > 0 && formatFacts(entry.facts, !agent?.parentId))}
      </p>
      {entry.state === 'completed' && !agent?.parentId && <CopyButton label="Copy reply" text={result} />}
      {entry.state === 'completed' && entry.facts.modelCalls > 0 && <RetryReply entry={entry.id} />}
      {resumable && agent?.ending === entry.id && <Resume agent={agent} />}
    </div>
  );
}

interface Props {
  entry: ShownEntry;
  retried?: boolean;
  output?: Shown<'result'>;
  sources?: Source[];
  /** Whose record is on show. A forked chat also shows entries that another wrote. */
  owner: string;
  subAgent: boolean;
}

export const EntryRow = memo(({ entry, retried, output, sources, owner, subAgent }: Props) => {
  switch (entry.kind) {
    case 'message':
      return (
        <Message
          id={entry.id}
          mail={entry}
          receipt={subAgent ? 'Read' : undefined}
          action={<MessageActions point={{ entry: entry.id }} />}
        />
      );
    case 'thought':
      return <Aside id={entry.id} kind="thought" text={entry.text} />;
    case 'text':
      if (sources) return <Report text={entry.text} sources={sources} />;
      return retried ? <Aside id={entry.id} kind="retried" text={entry.text} /> : <Markdown text={entry.text} />;
    case 'epoch':
      return <Aside id={entry.id} kind="summary" text={notesIn(entry.summary ?? '')} />;
    case 'note':
      if (entry.hook) return <HookLine note={entry} output={output} />;
      if (output) return <Check note={entry} output={output} />;
      return (
        <p className={`flex gap-2 wrap-anywhere whitespace-pre-wrap ${entry.warns ? 'text-attention' : 'text-muted'}`}>
          <Info className="mt-0.75 size-3.5" />
          {entry.text}
        </p>
      );
    case 'ending':
      return <Ending entry={entry} resumable={!subAgent && entry.agentId === owner} />;
    default:
      return null;
  }
});
