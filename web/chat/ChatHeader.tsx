import { useRouter } from '@tanstack/react-router';
import { ArrowLeft, Ellipsis, Network } from 'lucide-react';
import type { Agent } from '../../src/protocol/agent.ts';
import type { Chat } from '../../src/protocol/chat.ts';
import { dotted, formatCost, formatSpentTokens } from '../../src/protocol/format.ts';
import { addUsage, NO_USAGE } from '../../src/protocol/model.ts';
import { useResumeAction } from '../agents/controls.tsx';
import { AgentLink, agentUrl } from '../agents/links.tsx';
import { Switcher } from '../agents/Switcher.tsx';
import { formatCached } from '../agents/status.ts';
import { useAgent, useAgents } from '../data/index.ts';
import { ActionButton } from '../keyboard/ActionButton.tsx';
import { useAction } from '../keyboard/actions.ts';
import { TopBar } from '../shell/TopBar.tsx';
import { Badge } from '../ui/Badge.tsx';
import { IconButton } from '../ui/Button.tsx';
import { Menu } from '../ui/Menu.tsx';
import { ChatMenuItems, useChatCommands } from './ChatMenu.tsx';
import { ChatTabs } from './ChatTabs.tsx';
import { StarterLink } from './StarterMark.tsx';

function Spend({ chatId }: { chatId: string }) {
  const usages = useAgents(chatId).map((agent) => agent.usage);
  const usage = usages.reduce(addUsage, NO_USAGE);
  return (
    usage.modelCalls > 0 && (
      <span
        title="This chat and all its sub-agents"
        className="shrink-0 px-2 text-xs text-muted tabular-nums @max-4xl:hidden"
      >
        {dotted(formatSpentTokens(usages), formatCost(usage), formatCached(usage))}
      </span>
    )
  );
}

export function ChatHeader({ chat, agent }: { chat: Chat; agent: Agent }) {
  const router = useRouter();
  const parent = useAgent(agent.parentId);
  const parentName = parent?.parentId ? parent.name : chat.title;
  useChatCommands(chat);
  useResumeAction(agent);
  useAction('parent', parent && (() => router.navigate({ href: agentUrl(parent) })));
  return (
    <TopBar>
      {parent ? (
        <AgentLink
          agent={parent}
          opens="page"
          aria-label={`Back to ${parentName}`}
          className="flex h-9 min-w-0 items-center gap-1.5 px-2 text-soft hover:text-fg"
        >
          <ArrowLeft className="size-3.5" />
          <span className="truncate">{parentName}</span>
        </AgentLink>
      ) : (
        <h1 className="truncate px-2 font-medium">{chat.title}</h1>
      )}
      <Switcher chatId={chat.id} current={agent.id} title={parent ? agent.name : chat.title} />
      {chat.starter && <StarterLink starter={chat.starter} />}
      {chat.holder?.kind === 'run' && <Badge>In a terminal</Badge>}
      <span className="flex-1" />
      <Spend chatId={chat.id} />
      <ChatTabs isChat={!parent} />
      <ActionButton action="panel">
        <Network />
      </ActionButton>
      <Menu
        trigger={
          <IconButton label="Chat actions">
            <Ellipsis />
          </IconButton>
        }
      >
        <ChatMenuItems chat={chat} />
      </Menu>
    </TopBar>
  );
}
