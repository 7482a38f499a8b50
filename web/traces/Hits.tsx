import { Link } from '@tanstack/react-router';
import { SearchX } from 'lucide-react';
import { useState } from 'react';
import type { Input } from '../../src/protocol/api/routes.ts';
import type { TraceHit } from '../../src/protocol/api/traces.ts';
import { dotted, formatCost } from '../../src/protocol/format.ts';
import { WorkingTime } from '../agents/facts.tsx';
import { agentUrl } from '../agents/links.tsx';
import { agentStatus, shortModel } from '../agents/status.ts';
import { useQuery } from '../data/index.ts';
import { Button } from '../ui/Button.tsx';
import { formatMoment } from '../ui/format.ts';
import { Glyph } from '../ui/Glyph.tsx';
import { Empty, LoadFailed, Loading } from '../ui/States.tsx';

const CATCH_UP_MS = 1000;

function Hit({ hit: { agent, chatTitle, match } }: { hit: TraceHit }) {
  const { glyph, word } = agentStatus(agent);
  const [mark] = match?.pieces.filter((_, index) => index % 2).sort((a, b) => b.length - a.length) ?? [];
  return (
    <Link
      to={agentUrl(agent)}
      search={match && { entry: String(match.entry), mark }}
      className="-mx-2 flex gap-2 rounded-md px-2 py-2 hover:bg-hover"
    >
      <span className="flex h-5 items-center">
        <Glyph name={glyph} label={word} />
      </span>
      <span className="flex min-w-0 flex-1 flex-col gap-0.5">
        <span className="flex items-baseline gap-2">
          <span className="max-w-full shrink-0 truncate font-medium @max-xl:shrink">
            {agent.parentId ? agent.name : chatTitle}
          </span>
          {agent.parentId && <span className="truncate text-muted @max-xl:hidden">in {chatTitle}</span>}
          <span className="ml-auto shrink-0 text-xs text-muted tabular-nums">{formatMoment(agent.activeAt)}</span>
        </span>
        <span className="truncate text-xs text-muted">
          {dotted(agent.role, shortModel(agent.model), formatCost(agent.usage))} · <WorkingTime agent={agent} />
        </span>
        {match && (
          <span className="line-clamp-2 wrap-anywhere text-soft">
            {match.pieces.map((piece, index) =>
              index % 2 ? (
                // biome-ignore lint/suspicious/noArrayIndexKey: pieces of one text have nothing else to tell them apart
                <mark key={index} className="rounded-xs bg-attention/20 text-fg">
                  {piece}
                </mark>
              ) : (
                piece
              ),
            )}
          </span>
        )}
      </span>
    </Link>
  );
}

/** One page of results, which makes the next when asked. `above` counts those on the pages before. */
export function Hits({ query, above = 0 }: { query: Input<'GET /traces'>['query']; above?: number }) {
  const { error, retry, data, isPrevious } = useQuery(
    'GET /traces',
    { query },
    { keepPrevious: true, pollMs: (page) => Boolean(page?.behind) && !query.before && CATCH_UP_MS },
  );
  const [extended, setExtended] = useState<string>();
  if (error) return <LoadFailed title="The search failed" error={error} onRetry={retry} />;
  if (!data) return <Loading />;
  const fresh = isPrevious ? undefined : data;
  const shown = above + data.hits.length;
  // A search that ran out of time with nothing found goes on by itself.
  const showsMore = fresh?.next && (extended === JSON.stringify(query) || fresh.hits.length === 0);
  return (
    <>
      {data.behind && !query.before && (
        <p role="status" className="pb-2 text-xs text-muted">
          Indexing. The newest chats may be missing for a moment.
        </p>
      )}
      {data.hits.map((hit) => (
        <Hit key={hit.agent.id} hit={hit} />
      ))}
      {showsMore && <Hits query={{ ...query, before: fresh.next }} above={shown} />}
      {!showsMore && data.next && (
        <Button className="mt-3 self-center" onClick={() => setExtended(JSON.stringify(query))}>
          Show older
        </Button>
      )}
      {!data.next && shown === 0 && (
        <Empty icon={<SearchX />} title="No agents found">
          Chats and their sub-agents are listed here as they run. A search matches whole words.
        </Empty>
      )}
    </>
  );
}
