import type { Answer, Approval } from '../../src/protocol/chat.ts';
import { sendCommand } from '../data/index.ts';
import { useFormDraft } from '../ui/formDraft.ts';
import { useBusy } from '../ui/useBusy.ts';

/** An answer in the making. Its fields are the same in the sheet and the panel, and are kept until it is given. */
export function useAnswer<Fields extends object>({ id, chatId }: Approval, initial: Fields) {
  const { values, change, discard } = useFormDraft(`approval.${id}`, initial);
  const [busy, run] = useBusy();
  const give = (answer: Answer): void =>
    run(() => sendCommand(chatId, { type: 'answer', approval: id, answer }).then(discard));
  return { values, change, busy, give };
}
