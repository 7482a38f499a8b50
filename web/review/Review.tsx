import { FileDiff } from 'lucide-react';
import { useRef, useState } from 'react';
import { VList, type VListHandle } from 'virtua';
import { isLive } from '../../src/protocol/agent.ts';
import type { Chat } from '../../src/protocol/chat.ts';
import { NotKeptList } from '../changes/NotKeptList.tsx';
import { useAgents } from '../data/index.ts';
import { Sheet } from '../ui/Dialog.tsx';
import { Empty, NotLoaded } from '../ui/States.tsx';
import { createStore } from '../ui/store.ts';
import { CommentActions } from './CommentActions.tsx';
import { FileSection } from './FileSection.tsx';
import { FileTree } from './FileTree.tsx';
import { Reverted, useRevert } from './revert.tsx';
import { Toolbar } from './Toolbar.tsx';
import { useComments, useReview } from './useReview.ts';
import './review.css';

/** About a screen is drawn beyond each edge, so its diffs have come before they are reached. */
const AHEAD_PX = 900;
const TYPICAL_FILE_PX = 600;

/** All that a chat has changed, file by file. */
export function Review({ chat }: { chat: Chat }) {
  const { id } = chat;
  const isWorking = useAgents(id).some(({ state }) => isLive(state));
  const { review, error, retry, range, scope, setScope, markSeen } = useReview(id, isWorking);
  const { comments, ofFile } = useComments(id, review);
  const { revert, last, dismiss } = useRevert(id);
  const list = useRef<VListHandle>(null);
  const [current] = useState(() => createStore(0));
  const [isTreeOpen, setTreeOpen] = useState(false);
  if (!review) return <NotLoaded title="The changes could not be loaded" error={error} onRetry={retry} />;

  const { files, notKept } = review;
  function goTo(index: number): void {
    setTreeOpen(false);
    list.current?.scrollToIndex(index);
  }
  const tree = <FileTree files={files} current={current} onPick={goTo} />;
  return (
    <section aria-label="Changes" className="review @container mb-2 flex min-h-0 flex-1 flex-col border-b">
      <Toolbar chat={chat} review={review} scope={scope} onScope={setScope} onFiles={() => setTreeOpen(true)}>
        <CommentActions chatId={id} comments={comments} canReview={!isWorking && files.length > 0} />
      </Toolbar>
      {last && <Reverted chatId={id} {...last} onDismiss={dismiss} />}
      {files.length === 0 ? (
        <Empty icon={<FileDiff />} title={isWorking ? 'No changes yet' : 'No files are changed'} />
      ) : (
        <div className="flex min-h-0 flex-1">
          <div className="flex w-56 shrink-0 border-r @max-3xl:hidden">{tree}</div>
          <VList
            key={scope}
            ref={list}
            data={files}
            itemSize={TYPICAL_FILE_PX}
            bufferSize={AHEAD_PX}
            onScroll={(offset) => current.setState(list.current?.findItemIndex(offset + 1) ?? 0)}
            role="group"
            aria-label="Diffs"
            tabIndex={0}
            className="min-w-0 flex-1 -outline-offset-2"
          >
            {(file) => (
              <FileSection
                key={file.path}
                chatId={id}
                file={file}
                comments={ofFile.get(file.path)}
                after={range.after}
                onSeen={markSeen}
                onRevert={isWorking ? undefined : revert}
              />
            )}
          </VList>
        </div>
      )}
      {notKept.length > 0 && (
        <details className="max-h-40 shrink-0 overflow-y-auto border-t px-3 py-1.5">
          <summary className="text-xs text-muted">Some changes are not kept, and not shown here</summary>
          <NotKeptList items={notKept} />
        </details>
      )}
      <Sheet place="left" aria-label="Changed files" open={isTreeOpen} onClose={() => setTreeOpen(false)}>
        {tree}
      </Sheet>
    </section>
  );
}
