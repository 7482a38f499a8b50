import { useDeferredValue } from 'react';
import { type Agent, isLive } from '../../src/protocol/agent.ts';
import { dotted } from '../../src/protocol/format.ts';
import { Resume, Stop } from '../agents/controls.tsx';
import { agentStatus, explain } from '../agents/status.ts';
import { TakeBack } from '../composer/TakeBack.tsx';
import { useDraft, useQueuedMail } from '../data/index.ts';
import { Markdown } from '../markdown/Markdown.tsx';
import { Glyph } from '../ui/Glyph.tsx';
import { Message } from './Message.tsx';

const THOUGHT_TAIL = 1200;

function Doing({ agent, words }: { agent: Agent; words: string }) {
  return (
    <p className="flex min-h-7.5 min-w-0 flex-1 items-center gap-2 wrap-anywhere text-muted">
      <Glyph name={agentStatus(agent).glyph} />
      {words}
    </p>
  );
}

/** What the agent is doing now. Only this renders again as tokens arrive. */
function Now({ agent, calling }: { agent: Agent; calling: boolean }) {
  const draft = useDraft(agent.id);
  if (draft?.kind === 'text') {
    return (
      <>
        <Writing text={draft.text} />
        <Doing agent={agent} words="Writing…" />
      </>
    );
  }
  if (draft) {
    return (
      <>
        <Doing agent={agent} words="Thinking…" />
        <div className="flex max-h-20 flex-col-reverse overflow-hidden pl-5.5 wrap-anywhere whitespace-pre-wrap text-muted">
          {draft.text.slice(-THOUGHT_TAIL).trim()}
        </div>
      </>
    );
  }
  if (agent.state === 'running') return !calling && <Doing agent={agent} words={`${agent.doing ?? 'Working'}…`} />;
  if (agent.state === 'interrupted' && !agent.parentId) {
    return (
      <div className="my-1 flex items-center gap-2 rounded-lg border border-attention/30 bg-attention/5 px-3 py-1">
        <Doing agent={agent} words={dotted('Interrupted', explain(agent))} />
        <Stop agent={agent} />
        <Resume agent={agent} />
      </div>
    );
  }
  const waits = agent.state === 'queued' || agent.reason === 'rate_limit';
  return waits && <Doing agent={agent} words={explain(agent) ?? ''} />;
}

function Writing({ text }: { text: string }) {
  return (
    <div className="py-1.5">
      <Markdown text={useDeferredValue(text)} />
    </div>
  );
}

/** Stands for a record that holds nothing but its task and its ending. */
export function Blank({ agent }: { agent: Agent }) {
  if (useDraft(agent.id)) return null;
  return (
    <p className="py-1.5 text-muted">
      {isLive(agent.state)
        ? 'Nothing recorded yet. Entries appear as the agent works.'
        : 'Nothing was recorded for this agent.'}
    </p>
  );
}

/** What follows the stored entries: the block being written, and messages that it has yet to read. */
export function Tail({ agent, calling }: { agent: Agent; calling: boolean }) {
  const queued = useQueuedMail(agent.id).filter(({ brief }) => !brief);
  return (
    <>
      <Now agent={agent} calling={calling} />
      {queued.map((each) => (
        <Message
          key={each.id}
          id={each.id}
          mail={each}
          receipt="Queued"
          action={<TakeBack agent={agent} mail={each} />}
        />
      ))}
    </>
  );
}
