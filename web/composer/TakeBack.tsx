import type { Agent } from '../../src/protocol/agent.ts';
import type { QueuedMail } from '../../src/protocol/record.ts';
import { useControllable } from '../agents/useControllable.ts';
import { isOffline } from '../data/client.ts';
import { sendCommand } from '../data/index.ts';
import { GuardedButton } from '../ui/Button.tsx';
import { useBusy } from '../ui/useBusy.ts';
import { useMessageDraft } from './useMessage.ts';

/** Moves a queued message of the user's back into the message box, ahead of whatever is being written there. */
export function TakeBack({ agent, mail }: { agent: Agent; mail: QueuedMail }) {
  const draft = useMessageDraft(agent.id);
  const [busy, run] = useBusy();
  if (!useControllable(agent) || mail.from !== 'user') return null;
  function restore(): void {
    const { text, attachments } = draft.current();
    draft.change({
      text: [mail.text, text].filter(Boolean).join('\n\n'),
      attachments: [...(mail.attachments ?? []), ...attachments],
    });
  }
  async function takeBack(): Promise<void> {
    try {
      await sendCommand(agent.chatId, { type: 'withdraw', agent: agent.id, message: mail.id });
      restore();
    } catch (error) {
      // Only the answer may have been lost, and then this is the last copy.
      if (isOffline(error)) restore();
      throw error;
    }
  }
  return (
    <GuardedButton variant="ghost" size="sm" disabled={busy} onClick={() => run(takeBack)}>
      Take back
    </GuardedButton>
  );
}
