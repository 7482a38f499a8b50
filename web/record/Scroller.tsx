import { ArrowDown } from 'lucide-react';
import { type ReactElement, type ReactNode, useEffect, useEffectEvent, useLayoutEffect, useRef, useState } from 'react';
import { Virtualizer, type VirtualizerHandle } from 'virtua';
import type { RecordView } from '../data/index.ts';
import { useAction } from '../keyboard/actions.ts';
import { Button } from '../ui/Button.tsx';
import { cx } from '../ui/cx.ts';
import { createStore } from '../ui/store.ts';
import { type Match, useMarks } from '../ui/useMarks.ts';
import { Find } from './Find.tsx';
import type { Row } from './rows.ts';
import { HEAD, searchableText } from './search.ts';
import { type Bookmark, useFollow } from './useFollow.ts';

/** A list up to this long is mounted whole, so that the browser's own search and selection work in it. */
const MOUNT_ALL = 50;

/** Counts the user's sends. Whoever writes a message wants to see it. */
export const sends = createStore(0);

interface Props {
  label: string;
  record: RecordView;
  rows: Row[];
  renderRow(row: Row): ReactElement;
  head: ReactNode;
  tail: ReactNode;
  fromEnd: boolean;
  live: boolean;
  bookmark?: Bookmark;
  /** What the address points at. */
  linked?: Match;
  finding: boolean;
  setFinding(finding: boolean): void;
}

function More({ record, read }: { record: RecordView; read: 'older' | 'newer' }) {
  return (
    <div className="flex flex-col items-center gap-2 py-3">
      {record.error && <p className="text-danger">{record.error}</p>}
      <Button
        size="sm"
        disabled={record.loading !== undefined}
        onClick={read === 'older' ? record.loadOlder : record.loadNewer}
      >
        {read === 'older' ? 'Load earlier entries' : 'Load later entries'}
      </Button>
    </div>
  );
}

/** A record's rows as a virtual list that follows its end. */
export function Scroller(props: Props) {
  const { label, record, rows, renderRow, head, tail, fromEnd, live, bookmark, linked, finding, setFinding } = props;
  const { scroller, content, following, far, follow, handlers } = useFollow(fromEnd, live, !record.hasNewer, bookmark);
  const list = useRef<VirtualizerHandle>(null);
  const long = rows.length > MOUNT_ALL;
  useAction('find', (long || rows.some(({ kind }) => kind === 'earlier')) && (() => setFinding(true)));
  useEffect(() => sends.subscribe(() => follow(true)), [follow]);

  const reveal = useEffectEvent((key: string | undefined, align: 'start' | 'center') => {
    const index = rows.findIndex((row) => row.key === key);
    if (index < 0 && key !== HEAD) return;
    follow(false);
    list.current?.scrollToIndex(index + 1, { align });
  });

  // Earlier entries arrive above the row that was first, which stays on screen.
  const firstKey = rows.find(({ kind }) => kind !== 'activity' && kind !== 'earlier')?.key;
  const first = useRef({ id: record.entries[0]?.id, key: firstKey });
  useLayoutEffect(() => {
    const id = record.entries[0]?.id;
    if (id && first.current.id && id < first.current.id) reveal(first.current.key, 'start');
    first.current = { id, key: firstKey };
  }, [record.entries, firstKey]);

  const [found, setFound] = useState<Match>();
  const match = finding ? found : linked;
  const marks = useMarks(match);
  useEffect(() => reveal(linked?.key, 'center'), [linked]);
  useEffect(() => reveal(found?.key, 'center'), [found?.key]);

  const lastId = record.entries.at(-1)?.id;
  // Entries that the reader asked for, with Load later entries, are not news.
  const [seen, setSeen] = useState({ id: lastId, partial: record.hasNewer });
  if (seen.id !== lastId && (following || seen.partial)) setSeen({ id: lastId, partial: record.hasNewer });

  function closeFind(): void {
    setFinding(false);
    scroller.current?.focus({ preventScroll: true });
  }

  const news = !following && seen.id !== lastId;

  return (
    <div className="relative flex min-h-0 flex-1 flex-col">
      {finding && (
        <Find label="Find in record" rows={rows} textOf={searchableText} onFound={setFound} onClose={closeFind} />
      )}
      <section
        ref={scroller}
        aria-label={label}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be reachable from the keyboard
        tabIndex={0}
        className="flex-1 overflow-y-auto overscroll-contain outline-none [overflow-anchor:none]"
        {...handlers}
      >
        <div ref={content} className="@container mx-auto max-w-196 px-4 pb-5">
          <Virtualizer
            ref={list}
            scrollRef={scroller}
            data={[undefined, ...rows]}
            bufferSize={300}
            keepMounted={long ? undefined : [...rows.keys(), rows.length]}
          >
            {(row) =>
              row ? (
                <div
                  key={row.key}
                  ref={row.key === match?.key ? marks : undefined}
                  className={cx(row.key === match?.key && 'rounded-md outline-2 -outline-offset-2 outline-attention')}
                >
                  {renderRow(row)}
                </div>
              ) : (
                <div key={HEAD} ref={match?.key === HEAD ? marks : undefined} className="pt-2">
                  {head}
                  {record.hasOlder && <More record={record} read="older" />}
                </div>
              )
            }
          </Virtualizer>
          {record.hasNewer ? <More record={record} read="newer" /> : tail}
        </div>
      </section>
      <div className="pointer-events-none absolute inset-x-0 bottom-0 h-4 bg-linear-to-t from-canvas" />
      {(news || far) && (
        <button
          aria-label={news ? undefined : 'Jump to the end'}
          type="button"
          className="popup absolute bottom-3 left-1/2 flex h-8 -translate-x-1/2 items-center gap-1.5 rounded-full! px-3 font-medium focus-visible:outline-solid pointer-coarse:h-11"
          onClick={() => {
            record.jumpTo('end');
            follow(true);
          }}
        >
          {news && 'New entries'}
          <ArrowDown className="size-3.5" />
        </button>
      )}
    </div>
  );
}
