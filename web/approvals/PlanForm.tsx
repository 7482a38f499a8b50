import { useEffect, useRef } from 'react';
import type { Approval } from '../../src/protocol/chat.ts';
import { isEnter } from '../keyboard/isEnter.ts';
import { Markdown } from '../markdown/Markdown.tsx';
import { Button, GuardedButton } from '../ui/Button.tsx';
import { useArmed } from '../ui/clickGuard.ts';
import { Input, Textarea } from '../ui/Input.tsx';
import { useAnswer } from './useAnswer.ts';

/** A plan to approve, edit, send back or reject. Key it by the approval. */
export function PlanForm({ approval, plan }: { approval: Approval; plan: string }) {
  const { values, change, busy, give } = useAnswer(approval, { text: plan, editing: false, feedback: '' });
  const { text, editing, feedback } = values;
  const ready = useArmed() && !busy;
  const shown = useRef<HTMLElement>(null);
  useEffect(() => shown.current?.focus(), []);

  const reason = feedback.trim() || undefined;
  const edited = text.trim() && text.trim() !== plan.trim() ? text : undefined;
  const sendBack = (): void => give({ verdict: 'deny', reason, reply: edited });
  return (
    <div className="flex min-h-0 flex-col gap-3">
      {editing ? (
        <Textarea
          autoFocus
          aria-label="Plan"
          value={text}
          onChange={({ target }) => change({ text: target.value })}
          className="min-h-40 font-mono text-xs leading-5 pointer-coarse:text-lg"
        />
      ) : (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a long plan must scroll by keyboard
        <section ref={shown} aria-label="Plan" tabIndex={0} className="overflow-y-auto rounded-lg border px-3.5 py-2">
          <Markdown text={text} />
        </section>
      )}
      <Input
        aria-label="What should change?"
        placeholder="What should change? (optional)"
        value={feedback}
        onChange={({ target }) => change({ feedback: target.value })}
        onKeyDown={(event) => isEnter(event) && reason && sendBack()}
        className="shrink-0"
      />
      <div className="flex flex-wrap justify-end gap-2 max-md:*:flex-1">
        <GuardedButton className="md:mr-auto" disabled={!ready} onClick={sendBack}>
          {reason || edited ? 'Send back' : 'Reject'}
        </GuardedButton>
        <Button onClick={() => change({ editing: !editing })}>{editing ? 'Preview' : 'Edit'}</Button>
        <GuardedButton
          variant="primary"
          disabled={!ready || !text.trim() || Boolean(reason)}
          onClick={() => give({ verdict: 'once', reply: edited })}
        >
          {edited ? 'Approve with edits' : 'Approve'}
        </GuardedButton>
      </div>
    </div>
  );
}
