import { Undo2, UnfoldVertical } from 'lucide-react';
import { Fragment, useMemo, useState } from 'react';
import { plural } from '../../src/protocol/format.ts';
import type { ReviewedDiff } from '../../src/protocol/review.ts';
import { useQuery } from '../data/index.ts';
import { walkWithArrows } from '../keyboard/arrows.ts';
import { Button, GuardedButton } from '../ui/Button.tsx';
import { Authors } from './Authors.tsx';
import { gapsAround } from './gaps.ts';
import { ImageDiff } from './ImageDiff.tsx';
import { Lines } from './Lines.tsx';
import { LINE_BUTTONS } from './useGutter.tsx';
import { type Commented, ThreadsContext, useThreads } from './useThreads.tsx';

const MORE_LINES = 20;

export interface Props extends Commented {
  diff: ReviewedDiff;
  onRevert?(hunk: number): void;
}

/** A file's hunks, each under the agents that wrote it, and as many of the lines between them as were asked for. */
export function FileBody({ diff, onRevert, ...commented }: Props) {
  const { chatId, query } = commented;
  const { hunks, authors, note, image } = diff;
  const { path } = query;
  const [revealed, setRevealed] = useState<Record<number, number>>();
  const whole = useQuery('GET /chats/:id/review/lines', revealed && { id: chatId, query });
  const gaps = useMemo(() => gapsAround(diff, whole.data, revealed), [diff, whole.data, revealed]);
  const blocks = useMemo(
    () => [...hunks, ...gaps.flatMap(({ below, above }) => [below ?? [], above ?? []].flat())],
    [hunks, gaps],
  );
  const threads = useThreads(commented, blocks);
  function reveal(index: number): void {
    if (whole.error) whole.retry();
    else setRevealed({ ...revealed, [index]: (revealed?.[index] ?? 0) + MORE_LINES });
  }
  return (
    <ThreadsContext value={threads}>
      {/* biome-ignore lint/a11y/noStaticElementInteractions: the keys are those of the buttons within */}
      <div className="border-t" onKeyDown={walkWithArrows(LINE_BUTTONS)}>
        {threads.loose.length > 0 && <div className="threads">{threads.loose}</div>}
        {note && <p className="px-3 py-1.5 text-xs text-muted">{note}</p>}
        {whole.error && <p className="px-3 py-1.5 text-xs text-danger">{whole.error}</p>}
        {hunks.length === 0 && authors.length > 0 && <Authors authors={authors} />}
        {image && <ImageDiff path={path} image={image} />}
        {gaps.map(({ below, hidden, above }, index) => {
          const hunk = hunks[index];
          const more = hidden > 0 && (
            <Button variant="ghost" size="sm" className="font-normal" onClick={() => reveal(index)}>
              <UnfoldVertical />
              {plural(hidden, 'more line')}
            </Button>
          );
          const revert = (
            <GuardedButton
              variant="ghost"
              size="sm"
              aria-label="Revert hunk"
              disabled={!onRevert}
              onClick={() => onRevert?.(index)}
            >
              <Undo2 />
              <span className="font-normal @max-xl:hidden">Revert hunk</span>
            </GuardedButton>
          );
          return (
            <Fragment key={hunk?.newStart ?? 'end'}>
              {below && <Lines path={path} block={below} />}
              {hunk ? (
                <Authors authors={hunk.authors.flatMap((at) => authors[at] ?? [])} start={more} end={revert} />
              ) : (
                more && <div className="flex bg-hover px-1 py-0.5">{more}</div>
              )}
              {above && <Lines path={path} block={above} />}
              {hunk && <Lines path={path} block={hunk} />}
            </Fragment>
          );
        })}
      </div>
    </ThreadsContext>
  );
}
