import { useEffect, useState } from 'react';
import type { Answer, Approval } from '../../src/protocol/chat.ts';
import { sendCommand } from '../data/index.ts';
import { useBusy } from '../ui/useBusy.ts';

const ARM_MS = 400;

/** False for a moment after mounting: a click that was aimed at whatever stood here before must not approve. */
export function useArmed(): boolean {
  const [armed, setArmed] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setArmed(true), ARM_MS);
    return () => clearTimeout(timer);
  }, []);
  return armed;
}

export function useAnswer({ id, chatId }: Approval): [busy: boolean, give: (answer: Answer) => void] {
  const [busy, run] = useBusy();
  return [busy, (answer) => run(() => sendCommand(chatId, { type: 'answer', approval: id, answer }))];
}

const typed = new Map<string, string>();

/** Text that is written towards an answer. It outlives the sheet, which a stray click puts away. */
export function useTyped({ id }: Approval, field: string, initial = ''): [string, (text: string) => void] {
  const key = `${id} ${field}`;
  const [text, setText] = useState(typed.get(key) ?? initial);
  function change(next: string): void {
    typed.set(key, next);
    setText(next);
  }
  return [text, change];
}
