// The page of a shared chat, and of an export. It is the workbench's own record and viewer, on a snapshot.
import { createHashHistory, createRootRoute, createRouter, RouterProvider, useSearch } from '@tanstack/react-router';
import { Link2Off } from 'lucide-react';
import '../ui/tokens.css';
import { useAgent, useAgents } from '../data/index.ts';
import { onShortcut } from '../keyboard/actions.ts';
import logo from '../public/favicon.svg';
import { Record } from '../record/Record.tsx';
import { plainSearch } from '../shell/search.ts';
import { Badge } from '../ui/Badge.tsx';
import { formatMoment } from '../ui/format.ts';
import { mount } from '../ui/mount.tsx';
import { Empty } from '../ui/States.tsx';
import { useStore } from '../ui/store.ts';
import { Viewer } from '../viewer/Viewer.tsx';
import { follow, snapshot } from './snapshot.ts';

function SharedPage() {
  const chat = useStore(snapshot);
  const { view } = useSearch({ strict: false });
  useAgents(chat?.id);
  const agent = useAgent(chat?.id);
  if (!chat) {
    return (
      <main className="flex h-full">
        <Empty icon={<Link2Off />} title="This link no longer works">
          It was revoked, or its chat was deleted.
        </Empty>
      </main>
    );
  }
  return (
    <main className="flex h-full flex-col">
      <header className="flex h-12 shrink-0 items-center gap-2.5 border-b px-4">
        <img src={logo} alt="Coppice" className="size-4.5" />
        <h1 className="flex-1 truncate font-medium">{chat.title}</h1>
        <span className="text-xs text-muted max-sm:hidden">As of {formatMoment(chat.takenAt)}</span>
        <Badge>Read-only</Badge>
      </header>
      {agent && <Record agent={agent} place="page" />}
      <Viewer agentId={view} />
    </main>
  );
}

const router = createRouter({
  routeTree: createRootRoute({ component: SharedPage }),
  history: createHashHistory(),
  ...plainSearch,
});

addEventListener('keydown', onShortcut);
follow();
mount(<RouterProvider router={router} />);
