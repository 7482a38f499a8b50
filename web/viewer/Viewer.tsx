import { ChevronLeft, Maximize2, Minimize2, SquareArrowOutUpRight, X } from 'lucide-react';
import { useRef, useState } from 'react';
import { type Agent, isLive } from '../../src/protocol/agent.ts';
import { useResumeAction } from '../agents/controls.tsx';
import { Heading } from '../agents/Heading.tsx';
import { AgentLink, useViewer } from '../agents/links.tsx';
import { useIsInherited } from '../agents/useControllable.ts';
import { AgentTabs } from '../changes/AgentTabs.tsx';
import { MessageBox } from '../chat/MessageBox.tsx';
import { DefaultMap } from '../data/helpers.ts';
import { useAgent, useAgentDetails, useChatWithoutTurn } from '../data/index.ts';
import { fetchCallOutput, NOT_RETURNED } from '../record/callOutput.ts';
import { Record } from '../record/Record.tsx';
import type { Bookmark } from '../record/useFollow.ts';
import { buttonClass, IconButton } from '../ui/Button.tsx';
import { CopyButton } from '../ui/CopyButton.tsx';
import { Sheet } from '../ui/Dialog.tsx';
import { READ_ONLY } from '../ui/readOnly.ts';
import { NotLoaded } from '../ui/States.tsx';
import { Tooltip } from '../ui/Tooltip.tsx';
import { Tasks, useTasks } from './Tasks.tsx';

function Parent({ agent }: { agent: Agent }) {
  const parent = useAgent(agent.parentId);
  if (!parent?.parentId) return <span className="pl-2 text-muted">Sub-agent</span>;
  return (
    <AgentLink
      agent={parent}
      opens="viewer"
      aria-label={`Back to ${parent.name}`}
      className={`${buttonClass('ghost', 'sm')} min-w-0 shrink! pl-1`}
    >
      <ChevronLeft />
      <span className="truncate">{parent.name}</span>
    </AgentLink>
  );
}

function CopyCallOutput({ agent }: { agent: Agent }) {
  const isOut = useTasks(agent).some(({ background, state, ending }) => !background && isLive(state) && !ending);
  return (
    <CopyButton label="Copy tool output" text={() => fetchCallOutput(agent)} unavailable={isOut && NOT_RETURNED} />
  );
}

function Missing({ id }: { id: string }) {
  const { error, retry } = useAgentDetails(id);
  return <NotLoaded title="This sub-agent could not be loaded" error={error} onRetry={retry} />;
}

function Footer({ agent }: { agent: Agent }) {
  const chat = useChatWithoutTurn(agent.chatId);
  useResumeAction(agent);
  if (useIsInherited(agent)) {
    return (
      <p role="note" className="shrink-0 border-t bg-side px-4 py-2 text-muted">
        This sub-agent belongs to the chat that this one was forked from
        {chat === null ? ', which has been deleted.' : '. Open it as a page to act on it there.'}
      </p>
    );
  }
  return chat && <MessageBox key={agent.id} inViewer chat={chat} agent={agent} />;
}

function PageLink({ agent }: { agent: Agent }) {
  if (useChatWithoutTurn(agent.chatId) === null) return null;
  return (
    <Tooltip label="Open as a page">
      <AgentLink agent={agent} opens="page" aria-label="Open as a page" className={buttonClass('ghost', 'icon')}>
        <SquareArrowOutUpRight className="size-3.5" />
      </AgentLink>
    </Tooltip>
  );
}

function Content({ agent }: { agent: Agent }) {
  const [bookmarks] = useState(() => new DefaultMap<Bookmark>(() => ({})));
  return (
    <>
      <Tasks agent={agent} />
      <Heading agent={agent} as="h2" />
      <AgentTabs key={agent.id} agent={agent}>
        <Record agent={agent} place="viewer" bookmark={bookmarks.at(agent.id)} />
      </AgentTabs>
      {!READ_ONLY && <Footer agent={agent} />}
    </>
  );
}

export function Viewer({ agentId }: { agentId?: string }) {
  const { close } = useViewer();
  // It keeps showing its agent while it slides away.
  const [id, setId] = useState(agentId);
  if (agentId && agentId !== id) setId(agentId);
  const agent = useAgent(id);
  const [full, setFull] = useState(true);
  const top = useRef<HTMLDivElement>(null);
  return (
    <Sheet
      place="right"
      aria-label={agent?.name ?? 'Sub-agent'}
      open={agentId !== undefined}
      onClose={close}
      initialFocus={top}
      className={full ? 'max-md:h-dvh max-md:rounded-none!' : 'max-md:h-[88dvh]'}
    >
      <div ref={top} tabIndex={-1} className="flex h-11 shrink-0 items-center gap-1 border-b px-2 outline-none">
        {agent && <Parent agent={agent} />}
        <span className="flex-1" />
        {agent && (
          <>
            <CopyCallOutput agent={agent} />
            {!READ_ONLY && <PageLink agent={agent} />}
          </>
        )}
        <IconButton
          label={full ? 'Leave full screen' : 'Fill the screen'}
          className="md:hidden"
          onClick={() => setFull(!full)}
        >
          {full ? <Minimize2 className="size-3.5" /> : <Maximize2 className="size-3.5" />}
        </IconButton>
        <IconButton label="Close" keys="escape" onClick={close}>
          <X />
        </IconButton>
      </div>
      {agent ? <Content agent={agent} /> : id && <Missing id={id} />}
    </Sheet>
  );
}
