import { Lock } from 'lucide-react';
import { type Agent, isLive, takesMessages } from '../../src/protocol/agent.ts';
import type { Chat } from '../../src/protocol/chat.ts';
import { BackgroundTasks } from '../agents/BackgroundTasks.tsx';
import { Approvals } from '../approvals/Approvals.tsx';
import { Composer } from '../composer/Composer.tsx';
import { type Choices, choicesIn } from '../composer/choices.ts';
import { Pickers } from '../composer/Pickers.tsx';
import type { Send } from '../composer/useMessage.ts';
import { CsvJobs } from '../csv/CsvJobs.tsx';
import { sendCommand, useSettings } from '../data/index.ts';
import { ModeFields } from '../modes/ModeFields.tsx';
import { ModeProgress } from '../modes/ModeProgress.tsx';
import { sends } from '../record/Scroller.tsx';
import { showError } from '../ui/Toasts.tsx';
import { StopControls } from './StopControls.tsx';

/** Why no message can reach the agent, as a title and a sentence. */
function readOnly(chat: Chat, agent: Agent): [string, string] | undefined {
  if (chat.holder && !chat.holder.reachable) {
    return ['Read-only for now', `Process ${chat.holder.pid} holds this chat and is not responding.`];
  }
  if (!agent.parentId) return undefined;
  if (agent.state === 'unknown')
    return ['Read-only record', 'Its engine never said how it ended, or whether it can go on.'];
  if (agent.engine?.native) return ['Read-only record', 'Its engine started it, and takes messages only at the top.'];
  if (agent.state === 'not_started') return ['Read-only record', 'This sub-agent never started.'];
  return takesMessages(agent)
    ? undefined
    : ['Read-only record of a one-shot sub-agent', 'It takes no follow-ups. All that it did is above.'];
}

function useChoices(chat: Chat, model: string) {
  const value = choicesIn(useSettings({ chat: chat.id }).data, chat.settings, model);
  const onChange = (set: Choices) => sendCommand(chat.id, { type: 'configure', set }).catch(showError);
  return { value, onChange };
}

/** What stands under a record: approvals, background tasks and the message box. */
export function Dock({ chat, agent }: { chat: Chat; agent: Agent }) {
  const locked = readOnly(chat, agent);
  const own = !agent.parentId;
  const choices = useChoices(chat, agent.model);
  const send: Send = async (message) => {
    await sendCommand(chat.id, { type: 'message', agent: agent.id, ...message });
    sends.setState(sends.getState() + 1);
  };
  return (
    <div className="mx-auto w-full max-w-196 px-2 pb-[max(0.5rem,env(safe-area-inset-bottom))] md:px-4 md:pb-4">
      <Approvals chatId={chat.id} />
      <CsvJobs agent={agent} />
      {own && <ModeProgress agent={agent} mode={choices.value.mode} />}
      {own && <BackgroundTasks chatId={chat.id} />}
      {locked ? (
        <div role="note" className="flex items-center gap-3 rounded-xl border bg-side px-4 py-3">
          <Lock className="text-muted" />
          <p className="text-muted">
            <span className="block font-medium text-fg">{locked[0]}</span>
            {locked[1]}
          </p>
        </div>
      ) : (
        <Composer
          key={agent.id}
          name={agent.id}
          placeholder={
            agent.hasUnlisted
              ? 'Add to the instruction, for rows that have not begun…'
              : isLive(agent.state)
                ? `Steer ${own ? 'the agent' : agent.nickname} while it works…`
                : `Message ${own ? 'the agent' : agent.nickname}…`
          }
          folder={chat.folder}
          chatId={chat.id}
          onSend={send}
          fields={() => own && !isLive(agent.state) && <ModeFields {...choices} />}
          pickers={own && <Pickers folder={chat.folder} crowded={isLive(agent.state)} {...choices} />}
          controls={own && <StopControls chatId={chat.id} />}
        />
      )}
    </div>
  );
}
