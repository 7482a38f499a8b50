import { PanelLeft } from 'lucide-react';
import type { ReactNode } from 'react';
import { useApprovals } from '../data/index.ts';
import { ActionButton } from '../keyboard/ActionButton.tsx';
import { cx } from '../ui/cx.ts';
import { useStore } from '../ui/store.ts';
import { useWide } from '../ui/useWide.ts';
import { docked } from './layout.ts';

/** A page's header. While the sidebar is away, it starts with the way back to it. */
export function TopBar({ bare, children }: { bare?: boolean; children?: ReactNode }) {
  const wide = useWide();
  const away = !useStore(docked) || !wide;
  const asking = useApprovals().length > 0;
  return (
    <div
      className={cx(
        '@container flex h-12 shrink-0 items-center gap-1 px-2 pointer-coarse:gap-0 pointer-coarse:px-1',
        !bare && 'border-b',
      )}
    >
      {away && (
        <ActionButton action="sidebar" className="relative">
          <PanelLeft />
          {asking && (
            <span className="absolute top-1/2 left-1/2 size-2 translate-x-1 -translate-y-2.5 rounded-full bg-signal" />
          )}
        </ActionButton>
      )}
      {children}
    </div>
  );
}
