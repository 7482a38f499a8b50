import { Link } from '@tanstack/react-router';
import { type ReactNode, useState } from 'react';
import type { Author } from '../../src/protocol/blame.ts';
import { dotted } from '../../src/protocol/format.ts';
import { agentUrl } from '../agents/links.tsx';
import { useQuery } from '../data/index.ts';
import { Button } from '../ui/Button.tsx';

const FIRST_SHOWN = 6;

const nameOf = ({ agent, chat, nickname }: Author): string => (agent === chat ? 'Main agent' : nickname);

function Reasoning({ author: { agent, chat, step, turn, prompt } }: { author: Author }) {
  const { data, error } = useQuery('GET /agents/:id/step', step ? { id: agent, query: { step } } : undefined);
  const noReasons = data ? 'It gave no reasons.' : 'Loading…';
  const missing = step ? noReasons : 'The record does not tell which step wrote this.';
  return (
    <section aria-label="Reasoning" className="flex flex-col gap-1.5 border-t px-3 py-2 wrap-anywhere">
      {prompt && (
        <p className="line-clamp-2 text-xs text-muted">{`${agent === chat ? `Turn ${turn}` : 'Task'}: ${prompt}`}</p>
      )}
      <p className="whitespace-pre-wrap">{data?.reasoning || error || missing}</p>
      <Link
        to={agentUrl({ id: agent, chatId: chat })}
        search={{ entry: data && String(data.entry) }}
        className="self-start text-xs font-medium text-accent hover:underline"
      >
        Open in the transcript
      </Link>
    </section>
  );
}

/** The bar above a hunk: the steps that wrote it, each of which opens its reasoning. */
export function Authors({ authors, start, end }: { authors: Author[]; start?: ReactNode; end?: ReactNode }) {
  const [open, setOpen] = useState<Author>();
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? authors : authors.slice(0, FIRST_SHOWN);
  return (
    <div className="bg-hover">
      <div className="flex items-start px-1 py-0.5">
        <div className="flex min-w-0 flex-1 flex-wrap items-center">
          {start}
          {shown.map((author) => (
            <Button
              key={`${author.agent} ${author.step}`}
              variant="ghost"
              size="sm"
              title="Why it wrote this"
              aria-expanded={author === open}
              className="aria-expanded:bg-active"
              onClick={() => setOpen(author === open ? undefined : author)}
            >
              {dotted(nameOf(author), author.step !== null && `step ${author.step}`)}
            </Button>
          ))}
          {shown.length < authors.length && (
            <Button variant="ghost" size="sm" onClick={() => setShowsAll(true)}>
              {`${authors.length - shown.length} more`}
            </Button>
          )}
          {authors.length === 0 && <span className="px-2 text-xs leading-6 text-muted">No agent on record</span>}
        </div>
        {end}
      </div>
      {open && <Reasoning author={open} />}
    </div>
  );
}
