import { Check, Clock, CornerDownRight, Info } from 'lucide-react';
import type { ReactNode } from 'react';
import { describeLoaded } from '../../src/protocol/format.ts';
import type { Mail, Report } from '../../src/protocol/record.ts';
import { AgentLink } from '../agents/links.tsx';
import { agentStatus } from '../agents/status.ts';
import { useAgent } from '../data/index.ts';
import { Button } from '../ui/Button.tsx';
import { cx } from '../ui/cx.ts';
import { useFold } from '../ui/folds.ts';
import { AttachmentChip, Pictures } from './Attachments.tsx';
import { LINE, Line } from './Line.tsx';

function Reported({ report }: { report: Report }) {
  const agent = useAgent(report.agent.id);
  return (
    <p className={`${LINE} text-muted`}>
      <CornerDownRight />
      <span className="shrink-0">Result from</span>
      {agent ? (
        <AgentLink agent={agent} opens="viewer" className="-ml-1 truncate font-medium text-soft hover:underline">
          {report.agent.name}
        </AgentLink>
      ) : (
        report.agent.name
      )}
      <span className="shrink-0 text-xs">{agentStatus(report).word}</span>
    </p>
  );
}

/** A longer message starts folded, so that a pasted log does not bury the conversation. */
const LONG = { characters: 2000, lines: 20 };

function Bubble({ id, text, queued }: { id: number; text: string; queued: boolean }) {
  const [open, toggle] = useFold(`message:${queued}:${id}`);
  const long = text.length > LONG.characters || text.split('\n').length > LONG.lines;
  return (
    <div
      className={cx(
        'rounded-xl px-3.5 py-2',
        queued ? 'border border-dashed border-line-strong text-soft' : 'bg-active',
      )}
    >
      <p className={cx('text-base wrap-anywhere whitespace-pre-wrap', long && !open && 'line-clamp-10')}>{text}</p>
      {long && (
        <Button variant="ghost" size="sm" className="mt-1 -ml-2" aria-expanded={open} onClick={toggle}>
          {open ? 'Show less' : 'Show the whole message'}
        </Button>
      )}
    </div>
  );
}

/** What a `/NAME` became for the model. */
function Expanded({ id, text }: { id: number; text: string }) {
  const [open, toggle] = useFold(`entry:${id}`);
  return (
    <>
      <Button variant="ghost" size="sm" aria-expanded={open} onClick={toggle}>
        {open ? 'Hide its prompt' : 'Show its prompt'}
      </Button>
      {open && <p className="rounded-xl border px-3.5 py-2 wrap-anywhere whitespace-pre-wrap text-soft">{text}</p>}
    </>
  );
}

interface Props {
  id: number;
  mail: Mail;
  receipt?: 'Queued' | 'Read';
  /** Stands beside the receipt. */
  action?: ReactNode;
}

export function Message({ id, mail, receipt, action }: Props) {
  if (mail.from === 'runtime' || mail.from === 'child') {
    const sender = mail.from === 'runtime' ? 'Coppice' : `${mail.asker?.nickname ?? 'A sub-agent'} asks`;
    return (
      <div className="-mx-3">
        {mail.reports?.map((report) => (
          <Reported key={report.id} report={report} />
        ))}
        {mail.text && (
          <Line
            fold={`entry:${id}`}
            icon={<Info />}
            summary={
              <span className="flex-1 truncate">
                {sender}: {describeLoaded(mail) ?? mail.text.slice(0, 200)}
              </span>
            }
          >
            <p className="wrap-anywhere whitespace-pre-wrap text-soft">{mail.text}</p>
          </Line>
        )}
      </div>
    );
  }
  return (
    <div className="group flex flex-col items-end gap-1 pt-3 pb-1 pl-10">
      {mail.from === 'parent' && <span className="text-xs text-muted">From its parent</span>}
      <div className="flex flex-wrap justify-end gap-1.5 empty:hidden">
        {mail.attachments?.map((attachment) => (
          <AttachmentChip key={attachment.id} attachment={attachment} />
        ))}
      </div>
      <Pictures attachments={mail.prepared} className="justify-end" />
      {mail.text && <Bubble id={id} text={mail.typed ?? mail.text} queued={receipt === 'Queued'} />}
      {mail.typed && <Expanded id={id} text={mail.text} />}
      <span className="flex items-center gap-1 text-xs text-muted empty:hidden">
        {receipt && (receipt === 'Queued' ? <Clock className="size-3" /> : <Check className="size-3" />)}
        {receipt}
        {action}
      </span>
    </div>
  );
}
