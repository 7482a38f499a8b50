import { Columns2, FolderTree, Rows2 } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Chat } from '../../src/protocol/chat.ts';
import { dotted, plural } from '../../src/protocol/format.ts';
import type { Review } from '../../src/protocol/review.ts';
import { ShipButton } from '../ship/ShipButton.tsx';
import { IconButton } from '../ui/Button.tsx';
import { type Option, Select } from '../ui/Select.tsx';
import { preferredLayout, useLayout } from './layout.ts';
import type { Scope } from './useReview.ts';

interface Props {
  chat: Chat;
  review: Review;
  scope: Scope;
  onScope(scope: Scope): void;
  onFiles(): void;
  children: ReactNode;
}

const scopesOf = ({ turns, lookedUpTo }: Review): Option[] => [
  { value: 'all', label: 'Whole chat' },
  ...(lookedUpTo ? [{ value: 'new', label: 'Since you last looked' }] : []),
  ...turns.toReversed().map(({ number, prompt }) => ({ value: String(number), label: `Turn ${number}`, hint: prompt })),
];

export function Toolbar({ chat, review, scope, onScope, onFiles, children }: Props) {
  const { files } = review;
  const seen = files.filter((file) => file.seen).length;
  const ignored = files.filter((file) => file.isOutput).length;
  const isSplit = useLayout() === 'split';
  return (
    <div className="flex shrink-0 flex-wrap items-center gap-x-1.5 gap-y-1 border-b px-2 py-1.5">
      <IconButton label="Changed files" className="@3xl:hidden" disabled={files.length === 0} onClick={onFiles}>
        <FolderTree />
      </IconButton>
      <Select quiet label="Changes of" value={scope} options={scopesOf(review)} onChange={onScope} />
      <p role="status" className="flex-1 text-xs whitespace-nowrap text-muted tabular-nums">
        {dotted(
          plural(files.length - ignored, 'file'),
          ignored > 0 && `${ignored} ignored`,
          seen > 0 && `${seen} seen`,
        )}
      </p>
      {children}
      <IconButton
        label={isSplit ? 'Show unified' : 'Show side by side'}
        className="max-lg:hidden"
        onClick={() => preferredLayout.setState(isSplit ? 'unified' : 'split')}
      >
        {isSplit ? <Rows2 /> : <Columns2 />}
      </IconButton>
      <ShipButton chatId={chat.id} upTo={review.upTo} onOpen={() => onScope('all')} />
    </div>
  );
}
