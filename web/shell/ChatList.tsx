import { Link, useNavigate, useParams } from '@tanstack/react-router';
import { Ellipsis, Plus, SlidersHorizontal } from 'lucide-react';
import { memo, useEffect, useRef, useState } from 'react';
import { isLive } from '../../src/protocol/agent.ts';
import type { Chat } from '../../src/protocol/chat.ts';
import { agentStatus } from '../agents/status.ts';
import { ChatMenuItems } from '../chat/ChatMenu.tsx';
import { StarterMark } from '../chat/StarterMark.tsx';
import { loadOlderChats, useChats, useSession } from '../data/index.ts';
import { useAction } from '../keyboard/actions.ts';
import { Button, buttonClass } from '../ui/Button.tsx';
import { Chevron } from '../ui/Chevron.tsx';
import { useFold } from '../ui/folds.ts';
import { folderName } from '../ui/format.ts';
import { Glyph } from '../ui/Glyph.tsx';
import { Menu } from '../ui/Menu.tsx';
import { useStore } from '../ui/store.ts';
import { showError } from '../ui/Toasts.tsx';
import { unseen } from './attention.ts';

const PAGE = 20;
const ON_HOVER =
  'opacity-0 group-hover:opacity-100 focus-visible:opacity-100 data-popup-open:opacity-100 pointer-coarse:opacity-100';

function Mark({ chat }: { chat: Chat }) {
  const fresh = useStore(unseen).includes(chat.id);
  if (chat.asking > 0) return <Glyph name="attention" label="Needs approval" />;
  if (isLive(chat.state)) return <Glyph name="running" label="Running" />;
  if (chat.state === 'failed' || chat.state === 'interrupted')
    return <Glyph name={agentStatus(chat).glyph} label={agentStatus(chat).word} />;
  return (
    <span className="grid size-3.5 shrink-0 place-items-center">
      {fresh ? (
        <span role="img" aria-label="Unread" className="size-2 rounded-full bg-accent" />
      ) : (
        <span className="size-1 rounded-full bg-line-strong" />
      )}
    </span>
  );
}

const ChatRow = memo(({ chat }: { chat: Chat }) => {
  const row = useRef<HTMLLIElement>(null);
  const isOpen = useParams({ strict: false, select: ({ chatId }) => chatId === chat.id });
  // A day's chats in one project would leave those of the next out of sight.
  useEffect(() => {
    if (isOpen) row.current?.scrollIntoView({ block: 'nearest' });
  }, [isOpen]);
  return (
    <li
      ref={row}
      className="group flex items-center rounded-md text-soft hover:bg-hover has-aria-[current]:bg-active has-aria-[current]:text-fg"
    >
      <Link
        to="/chats/$chatId"
        params={{ chatId: chat.id }}
        className="flex h-7.5 min-w-0 flex-1 items-center gap-2 rounded-md pl-2 pointer-coarse:h-11"
      >
        <Mark chat={chat} />
        <span className="truncate">{chat.title}</span>
        {chat.starter && <StarterMark starter={chat.starter} />}
      </Link>
      <Menu
        trigger={
          <Button variant="ghost" size="icon" aria-label={`Actions for ${chat.title}`} className={ON_HOVER}>
            <Ellipsis />
          </Button>
        }
      >
        <ChatMenuItems chat={chat} />
      </Menu>
    </li>
  );
});

function Project({ folder, chats }: { folder: string; chats: Chat[] }) {
  const [open, toggle] = useFold(`project:${folder}`, true);
  const [count, setCount] = useState(PAGE);
  const name = folderName(folder);
  // A chat that needs the user is never out of sight.
  const shown = chats.filter((chat, index) => chat.asking > 0 || (open && index < count));
  return (
    <div className="pb-3">
      <div className="group flex items-center">
        <button
          type="button"
          aria-expanded={open}
          title={folder}
          onClick={toggle}
          className="flex h-7 min-w-0 flex-1 items-center gap-1 rounded-md pl-2 text-xs font-medium text-muted pointer-coarse:h-11"
        >
          <span className="truncate">{name}</span>
          <Chevron open={open} />
        </button>
        <Link
          to="/settings"
          search={{ folder }}
          aria-label={`Project settings of ${name}`}
          title="Project settings"
          className={`${buttonClass('ghost', 'icon')} ${ON_HOVER}`}
        >
          <SlidersHorizontal className="size-3.5" />
        </Link>
        <Link
          to="/"
          search={{ folder }}
          aria-label={`New chat in ${name}`}
          className={`${buttonClass('ghost', 'icon')} ${ON_HOVER}`}
        >
          <Plus />
        </Link>
      </div>
      <ul className="flex flex-col gap-px">
        {shown.map((chat) => (
          <ChatRow key={chat.id} chat={chat} />
        ))}
      </ul>
      {open && chats.length === 0 && <p className="px-2 py-1 text-muted">No chats yet</p>}
      {open && chats.length > count && (
        <Button variant="ghost" size="sm" className="ml-5.5 font-normal" onClick={() => setCount(count + 5 * PAGE)}>
          Show more
        </Button>
      )}
    </div>
  );
}

/** The server's own folder first, then the others by name, so that projects keep their places. */
function useProjectChats(): [folder: string, chats: Chat[]][] {
  const home = useSession().data?.folder;
  const { chats, loaded } = useChats();
  const byFolder = Map.groupBy(chats, (chat) => chat.folder);
  const others = [...byFolder.keys()].sort((a, b) => folderName(a).localeCompare(folderName(b)));
  return [...new Set(home && loaded ? [home, ...others] : others)].map((folder) => [
    folder,
    byFolder.get(folder) ?? [],
  ]);
}

export function useChatStepping(): void {
  const navigate = useNavigate();
  const chatId = useParams({ strict: false, select: (params) => params.chatId });
  const chats = useProjectChats().flatMap(([, own]) => own);
  const at = chats.findIndex(({ id }) => id === chatId);
  const go = (chat?: Chat) => chat && (() => navigate({ to: '/chats/$chatId', params: { chatId: chat.id } }));
  useAction('previousChat', go(chats[at - 1]));
  useAction('nextChat', go(chats[at + 1]));
}

export function ChatList() {
  const { hasOlder } = useChats();
  return (
    <div className="flex-1 overflow-y-auto px-2 pt-3">
      {useProjectChats().map(([folder, chats]) => (
        <Project key={folder} folder={folder} chats={chats} />
      ))}
      {hasOlder && (
        <Button variant="ghost" size="sm" className="font-normal" onClick={() => loadOlderChats().catch(showError)}>
          Load older chats
        </Button>
      )}
    </div>
  );
}
