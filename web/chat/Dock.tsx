import type { Agent } from '../../src/protocol/agent.ts';
import type { Chat } from '../../src/protocol/chat.ts';
import { BackgroundTasks } from '../agents/BackgroundTasks.tsx';
import { Approvals } from '../approvals/Approvals.tsx';
import { useChatChoices } from '../composer/choices.ts';
import { CsvJobs } from '../csv/CsvJobs.tsx';
import { ModeProgress } from '../modes/ModeProgress.tsx';
import { MessageBox } from './MessageBox.tsx';
import { StopControls } from './StopControls.tsx';

/** What stands under a record: approvals, background tasks and the message box. */
export function Dock({ chat, agent }: { chat: Chat; agent: Agent }) {
  const isRoot = !agent.parentId;
  const { mode } = useChatChoices(chat, agent.model).value;
  const controls = <StopControls chatId={chat.id} canInterrupt={isRoot} />;
  return (
    <div className="mx-auto w-full max-w-196 px-2 pb-[max(0.5rem,env(safe-area-inset-bottom))] md:px-4 md:not-short:pb-4">
      <Approvals chatId={chat.id} />
      <CsvJobs agent={agent} />
      {isRoot && <ModeProgress agent={agent} mode={mode} />}
      {isRoot && <BackgroundTasks chatId={chat.id} />}
      <MessageBox key={agent.id} chat={chat} agent={agent} controls={controls} />
    </div>
  );
}
