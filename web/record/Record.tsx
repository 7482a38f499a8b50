import { Ellipsis } from 'lucide-react';
import { type ReactElement, type ReactNode, useMemo, useState } from 'react';
import { type Agent, isLive } from '../../src/protocol/agent.ts';
import { plural } from '../../src/protocol/format.ts';
import { AgentLink } from '../agents/links.tsx';
import { ArtifactRow } from '../artifacts/ArtifactRow.tsx';
import { Comparison } from '../compare/Comparison.tsx';
import { type ShownEntry, useAgent, useRecord } from '../data/index.ts';
import { RewindsAgent } from '../rewind/actions.tsx';
import { splitAtRewinds } from '../rewind/markers.ts';
import { RewindRow } from '../rewind/RewindRow.tsx';
import { cx } from '../ui/cx.ts';
import { folds, useFold } from '../ui/folds.ts';
import { LoadFailed, Loading } from '../ui/States.tsx';
import { useStore } from '../ui/store.ts';
import { Workflow } from '../workflows/Workflow.tsx';
import { ActivityHeader } from './ActivityHeader.tsx';
import { AgentRow } from './AgentRow.tsx';
import { Brief } from './Brief.tsx';
import { CallLine } from './CallLine.tsx';
import { EntryRow } from './EntryRow.tsx';
import { LINE } from './Line.tsx';
import { groupWithRewinds, layOutRows, type Row } from './rows.ts';
import { Scroller } from './Scroller.tsx';
import { useLinkedMatch } from './search.ts';
import { Blank, Tail } from './Tail.tsx';
import type { Bookmark } from './useFollow.ts';

/** How many settled lines a card lists where space is short, and how many rows an unfolded sub-agent shows. */
const CARD_LINES = 6;
const INLINE_ROWS = 60;

const ABANDONED = 'ml-4.5 border-l border-dashed border-line-strong pl-4 text-soft';

const unfolded = (agent: Agent): ReactNode => <Record agent={agent} place="row" />;

function Child({ id, inCard }: { id: string; inCard: boolean }) {
  const agent = useAgent(id);
  if (!agent?.phases) return <AgentRow id={id} unfolded={unfolded} />;
  return <Workflow workflow={agent} inCard={inCard} unfolded={unfolded} />;
}

function Earlier({ fold, count }: { fold: string; count: number }) {
  const [, open] = useFold(fold);
  return (
    <button type="button" aria-expanded={false} onClick={open} className={`${LINE} text-muted hover:bg-hover`}>
      <Ellipsis />
      Show {plural(count, 'earlier step')}
    </button>
  );
}

function rowContent(row: Row, agent: Agent): ReactNode {
  switch (row.kind) {
    case 'entry':
      if (row.attempts && row.entry.kind === 'note')
        return <Comparison attempts={row.attempts} {...row.entry.comparison} />;
      return (
        <EntryRow
          entry={row.entry}
          retried={row.retried}
          output={row.output}
          sources={row.sources}
          owner={agent.id}
          subAgent={agent.parentId !== null}
        />
      );
    case 'activity':
      return <ActivityHeader fold={row.key} steps={row.steps} />;
    case 'rewind':
      return <RewindRow marker={row.marker} />;
    case 'earlier':
      return <Earlier fold={row.key} count={row.count} />;
    case 'step':
      return (
        <CallLine
          call={row.step.call}
          result={row.step.result}
          beganAt={row.step.beganAt}
          over={row.step.over}
          showEdit={!agent.parentId}
        />
      );
    case 'artifact':
      return <ArtifactRow call={row.call} />;
    case 'agent':
      return <Child id={row.id} inCard={row.card !== undefined} />;
  }
}

/** Each row draws its own part of its card, so that a card of any length can be virtual. */
function framed(row: Row, agent: Agent): ReactElement {
  const { key, card, kind, abandonedBy } = row;
  const prose = kind === 'entry' && (row.entry.kind === 'text' || (row.entry.kind === 'note' && !row.entry.hook));
  return (
    <div
      key={key}
      className={cx(
        card?.first && 'pt-1.5',
        card?.last && 'pb-1.5',
        prose && !card && 'py-1.5',
        abandonedBy !== undefined && ABANDONED,
      )}
    >
      <div
        className={cx(
          card && 'overflow-hidden border-x',
          prose && card && 'px-3 pb-1.5',
          card?.first && 'rounded-t-lg border-t',
          card?.last && 'rounded-b-lg',
          (card?.last || kind === 'activity') && 'border-b',
          // Outside a card, a line's text is flush with the prose and its hover reaches past it.
          card ? '[--bleed:0px]' : '[--bleed:-0.75rem]',
        )}
      >
        <RewindsAgent value={abandonedBy ? undefined : agent.id}>{rowContent(row, agent)}</RewindsAgent>
      </div>
    </div>
  );
}

interface Props {
  agent: Agent;
  /** A chat's transcript is its own agent's `page`. */
  place: 'page' | 'viewer' | 'row';
  /** Shown under the last message. */
  footer?: ReactNode;
  bookmark?: Bookmark;
}

/** An agent's record, wherever it is shown. Key it by the agent. */
export function Record({ agent, place, footer, bookmark }: Props) {
  const conversation = place === 'page' && (!agent.parentId || agent.continuable);
  const [fromEnd] = useState(conversation || place === 'row' || isLive(agent.state));
  const record = useRecord(agent.id, fromEnd ? 'end' : 'start');
  const [finding, setFinding] = useState(false);
  const opened = useStore(folds);
  const { entries, hasOlder } = record;
  const subAgent = agent.parentId !== null;

  // The runtime's preamble, as about a check, may come before it.
  const isTask = (entry: ShownEntry) =>
    entry.kind === 'message' && entry.agentId === agent.id && entry.from !== 'runtime';
  const task = subAgent && !hasOlder && entries.find(isTask);
  const items = useMemo(() => {
    // A sub-agent's first message is its task, which the brief shows. Unfolded, so is its last text.
    const ending = place === 'row' && entries.at(-1);
    const result = ending && ending.kind === 'ending' ? ending.result.trim() : undefined;
    const { stands, markers } = splitAtRewinds(entries, agent.id);
    return groupWithRewinds(
      stands.filter(
        (entry) =>
          entry !== task &&
          !(task && entry.kind === 'message' && entry.agentId === agent.id && entry.id < task.id) &&
          !(entry.kind === 'text' && entry.text.trim() === result) &&
          !(result !== undefined && entry === ending),
      ),
      markers,
    );
  }, [entries, task, agent.id, place]);
  const linked = useLinkedMatch(agent.id, record, items, place === 'page');
  const latest = finding || linked || (subAgent && place !== 'row') ? Infinity : CARD_LINES;
  const rows = useMemo(() => layOutRows(items, opened, latest), [items, opened, latest]);

  if (record.status === 'loading') return <Loading />;
  if (record.status === 'error')
    return <LoadFailed title="This record could not be loaded" error={record.error} onRetry={record.retry} />;

  const last = items.findLast(({ abandonedBy }) => !abandonedBy);
  const calling = last?.kind === 'activity' && last.steps.some(({ result, over }) => !result && !over);
  const head = subAgent && (
    <RewindsAgent value={agent.id}>
      <Brief agent={agent} inline={place === 'row'} />
    </RewindsAgent>
  );
  const blank =
    subAgent &&
    items.every((item) => item.kind === 'entry' && item.entry.kind === 'ending') &&
    !entries.some(({ kind }) => kind === 'text');
  const tail = (
    <>
      {blank && <Blank agent={agent} />}
      <Tail agent={agent} calling={calling} />
      {footer}
    </>
  );
  if (place !== 'row') {
    const label = subAgent ? `Record of ${agent.name}` : 'Transcript';
    return (
      <Scroller
        label={label}
        record={record}
        rows={rows}
        head={head}
        tail={tail}
        fromEnd={fromEnd}
        linked={linked}
        finding={finding}
        setFinding={setFinding}
        bookmark={bookmark}
        live={isLive(agent.state)}
        renderRow={(row) => framed(row, agent)}
      />
    );
  }
  return (
    <div className="@container [--bleed:-0.75rem] [&_.markdown]:text-sm">
      {head}
      {(rows.length > INLINE_ROWS || hasOlder) && (
        <AgentLink agent={agent} opens="viewer" className="block py-1.5 text-accent hover:underline">
          Open the viewer for earlier entries
        </AgentLink>
      )}
      {rows.slice(-INLINE_ROWS).map((row) => framed(row, agent))}
      {tail}
    </div>
  );
}
