import { ChevronDown, Play, RotateCcw, Square } from 'lucide-react';
import { type Agent, isLive } from '../../src/protocol/agent.ts';
import type { Command } from '../../src/protocol/chat.ts';
import { sendCommand, useChat, useModels } from '../data/index.ts';
import { Button, IconButton } from '../ui/Button.tsx';
import { Select } from '../ui/Select.tsx';
import { useBusy } from '../ui/useBusy.ts';

interface StopProps {
  name: string;
  chatId: string;
  command: Command;
  variant?: 'ghost' | 'secondary';
}

export function StopButton({ name, chatId, command, variant = 'ghost' }: StopProps) {
  const [busy, run] = useBusy();
  return (
    <Button
      size="sm"
      variant={variant}
      aria-label={`Stop ${name}`}
      aria-busy={busy}
      className="relative"
      onClick={() => run(() => sendCommand(chatId, command))}
    >
      <Square className="scale-75 fill-current" />
      {busy ? 'Stopping…' : 'Stop'}
    </Button>
  );
}

/** Stops a sub-agent with its subtree. An interrupted one is given up, which tells its parent. */
export function Stop({ agent, variant }: { agent: Agent; variant?: StopProps['variant'] }) {
  if (!isLive(agent.state) && agent.state !== 'interrupted') return null;
  return (
    <StopButton name={agent.name} chatId={agent.chatId} command={{ type: 'stop', agent: agent.id }} variant={variant} />
  );
}

function ResumeButtons({ agent }: { agent: Agent }) {
  const [busy, run] = useBusy();
  const models = useModels(useChat(agent.chatId)?.folder).data?.models ?? [];
  const resume = (model?: string): void =>
    run(() => sendCommand(agent.chatId, { type: 'resume', agent: agent.id, model }));
  const verb = agent.state === 'failed' ? 'Retry' : 'Resume';
  return (
    <div className="flex shrink-0">
      <Button size="sm" disabled={busy} className="not-last:rounded-r-none" onClick={() => resume()}>
        {agent.state === 'failed' ? <RotateCcw /> : <Play />}
        {verb}
      </Button>
      {models.length > 1 && agent.parentId && (
        <Select
          label="Model"
          value={agent.model}
          options={models.map(({ ref, name }) => ({ value: ref, label: name, hint: ref }))}
          onChange={resume}
          trigger={
            <IconButton
              label={`${verb} on another model`}
              variant="secondary"
              size="sm"
              className="-ml-px rounded-l-none px-1!"
            >
              <ChevronDown />
            </IconButton>
          }
        />
      )}
    </div>
  );
}

export function Resume({ agent }: { agent: Agent }) {
  return ['failed', 'stopped', 'interrupted'].includes(agent.state) && <ResumeButtons agent={agent} />;
}
