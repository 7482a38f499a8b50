import { Link, useSearch } from '@tanstack/react-router';
import { ChartNoAxesGantt, FileDiff, MessageSquareText } from 'lucide-react';

const TABS = [
  { tab: undefined, label: 'Conversation', Icon: MessageSquareText },
  { tab: 'changes', label: 'Changes', Icon: FileDiff },
  { tab: 'timeline', label: 'Timeline', Icon: ChartNoAxesGantt },
];

/** The views of an agent's page. Changes are the whole chat's. Where the header is narrow, only the others show, as icons. */
export function ChatTabs({ isChat }: { isChat: boolean }) {
  const current = useSearch({ strict: false }).tab;
  return (
    <nav aria-label="Views" className="flex shrink-0 rounded-md @xl:mr-1 @xl:bg-hover @xl:p-0.5">
      {TABS.filter(({ tab }) => isChat || tab !== 'changes').map(({ tab, label, Icon }) => (
        <Link
          key={label}
          to="."
          search={{ tab }}
          activeOptions={{ explicitUndefined: true }}
          className={`flex items-center justify-center rounded text-xs font-medium @max-xl:size-7 @max-xl:pointer-coarse:size-11 @xl:h-6 @xl:px-2 ${tab === current ? 'bg-raised text-fg shadow-[0_0_0_1px_var(--line)] @max-xl:hidden' : 'text-soft hover:text-fg'}`}
        >
          <Icon className="@xl:hidden" />
          <span className="@max-xl:sr-only">{label}</span>
        </Link>
      ))}
    </nav>
  );
}
