import { type KeyboardEvent, useEffect, useRef } from 'react';
import type { Approval } from '../../src/protocol/chat.ts';
import { isEnter } from '../keyboard/isEnter.ts';
import { Button, GuardedButton } from '../ui/Button.tsx';
import { useArmed } from '../ui/clickGuard.ts';
import { Textarea } from '../ui/Input.tsx';
import { describeQuestion } from './questions.tsx';
import { useAnswer } from './useAnswer.ts';

/** A question that is answered in words. Only a chat's own agent asks the user one. */
export function ReplyForm({ approval }: { approval: Approval }) {
  const { body, allow } = describeQuestion(approval.question);
  const { values, change, busy, give } = useAnswer(approval, { reply: '' });
  const { reply } = values;
  const armed = useArmed();
  const box = useRef<HTMLTextAreaElement>(null);
  useEffect(() => box.current?.focus(), []);

  const send = (): void => give({ verdict: 'once', reply: reply.trim() });
  function onKeyDown(event: KeyboardEvent): void {
    if (!isEnter(event)) return;
    event.preventDefault();
    if (reply.trim()) send();
  }
  return (
    <div className="flex min-h-0 flex-col gap-3">
      {body}
      <Textarea
        ref={box}
        aria-label="Your answer"
        placeholder="Your answer"
        value={reply}
        onChange={(event) => change({ reply: event.target.value })}
        onKeyDown={onKeyDown}
        className="max-h-40 min-h-16 shrink-0"
      />
      <div className="flex justify-between gap-2 max-md:*:flex-1">
        <GuardedButton disabled={!armed || busy} onClick={() => give({ verdict: 'deny' })}>
          Let it decide
        </GuardedButton>
        <Button variant="primary" disabled={busy || !reply.trim()} onClick={send}>
          {allow}
        </Button>
      </div>
    </div>
  );
}
