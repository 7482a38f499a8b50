import { Link, useNavigate, useSearch } from '@tanstack/react-router';
import {
  Bell,
  Blocks,
  Bot,
  Gauge,
  NotebookPen,
  PackageOpen,
  Plug,
  Server,
  ShieldCheck,
  SlidersHorizontal,
  Smartphone,
} from 'lucide-react';
import { TopBar } from '../shell/TopBar.tsx';
import { cx } from '../ui/cx.ts';
import { Agents } from './Agents.tsx';
import { Devices } from './Devices.tsx';
import { General } from './General.tsx';
import { Limits } from './Limits.tsx';
import { McpServers } from './McpServers.tsx';
import { Memory } from './Memory.tsx';
import { Notifications } from './Notifications.tsx';
import { Permissions } from './Permissions.tsx';
import { Providers } from './providers/Providers.tsx';
import { IgnoredSettingsNotice, ScopePicker } from './ScopePicker.tsx';
import { Setup } from './Setup.tsx';
import { type Place, ScopeEditor } from './scope.tsx';
import { Workers } from './Workers.tsx';

const GENERAL = { id: 'general', title: 'General', Icon: SlidersHorizontal, Body: General, scoped: true };
const SECTIONS = [
  GENERAL,
  { id: 'providers', title: 'Providers', Icon: Plug, Body: Providers, scoped: false },
  { id: 'agents', title: 'Agents', Icon: Bot, Body: Agents, scoped: true },
  { id: 'memory', title: 'Memory', Icon: NotebookPen, Body: Memory, scoped: true },
  { id: 'setup', title: 'Set-up', Icon: PackageOpen, Body: Setup, scoped: true },
  { id: 'mcp', title: 'MCP servers', Icon: Blocks, Body: McpServers, scoped: true },
  { id: 'limits', title: 'Limits', Icon: Gauge, Body: Limits, scoped: true },
  { id: 'permissions', title: 'Permissions', Icon: ShieldCheck, Body: Permissions, scoped: true },
  { id: 'notifications', title: 'Notifications', Icon: Bell, Body: Notifications, scoped: true },
  { id: 'workers', title: 'Workers', Icon: Server, Body: Workers, scoped: false },
  { id: 'devices', title: 'Devices', Icon: Smartphone, Body: Devices, scoped: false },
];

/** On a phone the sections scroll sideways. */
const reveal = (link: HTMLElement | null): void => link?.scrollIntoView({ block: 'nearest', inline: 'center' });

export function SettingsPage() {
  const { section, folder, chat } = useSearch({ from: '/settings' });
  const navigate = useNavigate();
  const { id, title, Body, scoped } = SECTIONS.find((each) => each.id === section) ?? GENERAL;
  const chosen: Place = chat ? { chat } : { folder };
  const place = scoped ? chosen : {};

  return (
    <div className="@container flex min-h-0 min-w-0 flex-1 flex-col">
      <TopBar>
        <h1 className="px-2 font-medium">Settings</h1>
      </TopBar>
      <div className="flex min-h-0 flex-1 flex-col @3xl:flex-row">
        <nav
          aria-label="Settings"
          className="flex shrink-0 gap-0.5 overflow-x-auto border-b p-2 [scrollbar-width:none] @3xl:w-52 @3xl:flex-col @3xl:border-b-0 @3xl:px-4 @3xl:py-8"
        >
          {SECTIONS.map((each) => (
            <Link
              key={each.id}
              to="/settings"
              search={{ section: each.id, ...chosen }}
              replace
              ref={each.id === id ? reveal : undefined}
              aria-current={each.id === id ? 'page' : undefined}
              className={cx(
                'flex h-8 shrink-0 items-center gap-2 rounded-md px-2.5 transition-colors pointer-coarse:h-11',
                each.id === id ? 'bg-active font-medium' : 'text-soft hover:bg-hover hover:text-fg',
              )}
            >
              <each.Icon className="text-muted" />
              {each.title}
            </Link>
          ))}
        </nav>
        <div key={id} className="relative min-w-0 flex-1 overflow-y-auto [scrollbar-gutter:stable]">
          <div className="mx-auto flex max-w-180 flex-col gap-7 px-4 pt-5 pb-16 @3xl:px-6 @3xl:pt-8">
            <div className="flex min-h-8 items-center justify-between gap-4">
              <h2 className="text-xl font-semibold tracking-tight">{title}</h2>
              {scoped && (
                <ScopePicker
                  place={place}
                  onChange={(next) => navigate({ to: '/settings', search: { section: id, ...next }, replace: true })}
                />
              )}
            </div>
            {/* A lost phone must be revocable while a settings file is broken. */}
            {Body === Devices ? (
              <Devices />
            ) : (
              <ScopeEditor key={JSON.stringify(place)} place={place}>
                {Body !== Setup && <IgnoredSettingsNotice />}
                <Body />
              </ScopeEditor>
            )}
          </div>
        </div>
      </div>
    </div>
  );
}
