import { Undo2 } from 'lucide-react';
import { memo, useRef, useState } from 'react';
import { countLines } from '../../src/protocol/changes.ts';
import { plural } from '../../src/protocol/format.ts';
import type { LineComment, ReviewedFile } from '../../src/protocol/review.ts';
import { UncertainBadge } from '../changes/UncertainBadge.tsx';
import { useQuery } from '../data/index.ts';
import { Badge } from '../ui/Badge.tsx';
import { GuardedButton } from '../ui/Button.tsx';
import { Chevron } from '../ui/Chevron.tsx';
import { DiffCounts } from '../ui/DiffLines.tsx';
import { LoadFailed } from '../ui/States.tsx';
import { type Props as BodyProps, FileBody } from './FileBody.tsx';
import type { OnRevert } from './revert.tsx';

interface Props {
  chatId: string;
  file: ReviewedFile;
  comments?: LineComment[];
  /** The edit after which the changes on show begin. */
  after?: number;
  onSeen(file: ReviewedFile, seen: boolean): Promise<unknown>;
  /** Left out while nothing can be reverted. */
  onRevert?: OnRevert;
}

/** One changed file. Marking it as seen folds it, until it changes again. */
export const FileSection = memo(({ chatId, file, comments, after, onSeen, onRevert }: Props) => {
  const { path, change, edit } = file;
  const [ticked, setTicked] = useState<boolean>();
  const [toggled, setToggled] = useState<{ edit: number; open: boolean }>();
  const seen = ticked ?? file.seen;
  const open = toggled?.edit === edit ? toggled.open : !seen && !file.isOutput;
  const query = { path, after, upTo: edit };
  const { data, error, retry } = useQuery('GET /chats/:id/review/diff', open ? { id: chatId, query } : undefined);
  // After an edit the last diff stays until the next has come, or the reader would lose their place.
  const [loaded, setLoaded] = useState<Pick<BodyProps, 'diff' | 'query' | 'version'>>();
  if (data && data !== loaded?.diff) setLoaded({ diff: data, query, version: file.version });
  const shown = open && (data || !error) ? loaded : undefined;
  const diff = shown?.diff;
  const section = useRef<HTMLElement>(null);
  // Folded from far down, it would leave the reader in the middle of some later file.
  const keepInView = () => section.current?.firstElementChild?.scrollIntoView({ block: 'nearest' });
  function tick(isSeen: boolean): void {
    keepInView();
    setToggled(undefined);
    setTicked(isSeen);
    onSeen(file, isSeen).finally(() => setTicked(undefined));
  }
  return (
    <section ref={section} aria-label={path} className="border-b">
      <div />
      <header className="sticky top-0 z-10 flex min-h-9 items-center gap-1 bg-side pr-2">
        <button
          type="button"
          aria-expanded={open}
          onClick={() => {
            keepInView();
            setToggled({ edit, open: !open });
          }}
          className="flex min-w-0 flex-1 items-center gap-2 self-stretch px-2.5 py-1 text-left -outline-offset-2 pointer-coarse:min-h-11"
        >
          <Chevron open={open} />
          <span className="flex min-w-0 flex-wrap items-center gap-x-2">
            <span className="font-mono text-xs font-medium wrap-anywhere">{path}</span>
            {change !== 'modified' && <Badge>{change}</Badge>}
            {file.isOutput && <Badge>ignored by git</Badge>}
            {((file.uncertain && !file.isOutput) || diff?.mixed) && <UncertainBadge mixed={diff?.mixed} />}
            {comments && <Badge>{plural(comments.length, 'comment')}</Badge>}
            {diff && <DiffCounts {...countLines(diff.hunks.flatMap(({ lines }) => lines))} />}
          </span>
        </button>
        <GuardedButton
          variant="ghost"
          size="sm"
          aria-label="Revert file"
          disabled={!onRevert}
          onClick={() => onRevert?.(query)}
        >
          <Undo2 />
          <span className="@max-xl:hidden">Revert file</span>
        </GuardedButton>
        <label className="flex shrink-0 items-center gap-1.5 self-stretch px-1 text-xs font-medium text-soft">
          <input type="checkbox" className="accent-accent" checked={seen} onChange={() => tick(!seen)} />
          Seen
        </label>
      </header>
      {shown && (
        <FileBody
          {...shown}
          chatId={chatId}
          comments={comments}
          onRevert={onRevert && data && ((hunk) => onRevert({ ...query, hunk }))}
        />
      )}
      {open && !diff && (
        <div className="flex h-96">
          {error && <LoadFailed title="Its diff could not be loaded" error={error} onRetry={retry} />}
        </div>
      )}
    </section>
  );
});
