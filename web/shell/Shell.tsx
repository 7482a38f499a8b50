import { Outlet, useNavigate, useParams, useRouter } from '@tanstack/react-router';
import { useEffect } from 'react';
import { createPortal } from 'react-dom';
import { BisectDialog } from '../bisect/BisectButton.tsx';
import { ChatDialogs } from '../chat/ChatDialogs.tsx';
import { useChats, useConnection } from '../data/index.ts';
import { onShortcut, useAction } from '../keyboard/actions.ts';
import { keepFocus } from '../keyboard/keepFocus.ts';
import { Palette } from '../keyboard/Palette.tsx';
import { RewindDialog } from '../rewind/RewindDialog.tsx';
import { Sheet } from '../ui/Dialog.tsx';
import { Glyph } from '../ui/Glyph.tsx';
import { useStore } from '../ui/store.ts';
import { switchTheme } from '../ui/theme.ts';
import { useWide } from '../ui/useWide.ts';
import { useAttention } from './attention.ts';
import { useChatStepping } from './ChatList.tsx';
import { docked, drawer } from './layout.ts';
import { Sidebar } from './Sidebar.tsx';
import { SignedOut } from './SignedOut.tsx';

/** What works on every page. It follows the list of chats, so it stands apart from what must not render with that. */
function GlobalActions() {
  const navigate = useNavigate();
  const { chatId } = useParams({ strict: false });
  const folder = useChats().chats.find(({ id }) => id === chatId)?.folder;
  const sidebar = useWide() ? docked : drawer;
  useAction('sidebar', () => sidebar.setState(!sidebar.getState()));
  useAction('newChat', () => navigate({ to: '/', search: { folder } }));
  useAction('overview', () => navigate({ to: '/overview' }));
  useAction('routines', () => navigate({ to: '/routines' }));
  useAction('traces', () => navigate({ to: '/traces', search: {} }));
  useAction('settings', () => navigate({ to: '/settings', search: {} }));
  useAction('theme', switchTheme);
  useChatStepping();
  useAttention();
  useEffect(keepFocus, []);
  useEffect(() => {
    addEventListener('keydown', onShortcut);
    return () => removeEventListener('keydown', onShortcut);
  }, []);
  return null;
}

function Navigation() {
  const router = useRouter();
  const open = useStore(drawer);
  const shown = useStore(docked);
  useEffect(() => router.history.subscribe(() => drawer.setState(false)), [router]);
  if (useWide())
    return (
      shown && (
        <div className="w-62 shrink-0 border-r">
          <Sidebar />
        </div>
      )
    );
  return (
    <Sheet place="left" aria-label="Sidebar" open={open} onClose={() => drawer.setState(false)}>
      <Sidebar />
    </Sheet>
  );
}

export function Shell() {
  const connection = useConnection();
  if (connection === 'signed_out') return <SignedOut title="This browser is signed out" />;
  return (
    <div className="flex h-full">
      <GlobalActions />
      <Navigation />
      <main tabIndex={-1} className="flex min-w-0 flex-1 outline-none">
        <Outlet />
      </main>
      <Palette />
      <ChatDialogs />
      <RewindDialog />
      <BisectDialog />
      {createPortal(
        <div aria-live="polite" className="pointer-events-none fixed inset-x-0 top-14 z-50 flex justify-center">
          {connection === 'reconnecting' && (
            <p className="popup flex h-7 items-center gap-2 rounded-full! px-3 text-xs text-soft delay-500 starting:opacity-0">
              <Glyph name="running" />
              Connection lost. Reconnecting…
            </p>
          )}
        </div>,
        document.body,
      )}
    </div>
  );
}
