import { useEffect, useRef, useState } from 'react';
import type { Approval } from '../../src/protocol/chat.ts';
import { isEnter } from '../keyboard/isEnter.ts';
import { Markdown } from '../markdown/Markdown.tsx';
import { Button } from '../ui/Button.tsx';
import { Input, Textarea } from '../ui/Input.tsx';
import { useAnswer, useArmed, useTyped } from './answering.ts';

/** A plan to approve, edit, send back or reject. Key it by the approval. */
export function PlanForm({ approval, plan }: { approval: Approval; plan: string }) {
  const [text, setText] = useTyped(approval, 'plan', plan);
  const [editing, setEditing] = useState(false);
  const [feedback, setFeedback] = useTyped(approval, 'reason');
  const armed = useArmed();
  const [busy, give] = useAnswer(approval);
  const shown = useRef<HTMLElement>(null);
  useEffect(() => shown.current?.focus(), []);

  const reason = feedback.trim() || undefined;
  const edited = text === plan ? undefined : text;
  return (
    <div className="flex min-h-0 flex-col gap-3">
      {editing ? (
        <Textarea
          autoFocus
          aria-label="Plan"
          value={text}
          onChange={({ target }) => setText(target.value)}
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
        onChange={({ target }) => setFeedback(target.value)}
        onKeyDown={(event) => isEnter(event) && reason && give({ verdict: 'deny', reason })}
        className="shrink-0"
      />
      <div className="flex flex-wrap justify-end gap-2 max-md:*:flex-1">
        <Button className="md:mr-auto" disabled={busy} onClick={() => give({ verdict: 'deny', reason })}>
          {reason ? 'Send back' : 'Reject'}
        </Button>
        <Button onClick={() => setEditing(!editing)}>{editing ? 'Preview' : 'Edit'}</Button>
        <Button
          variant="primary"
          disabled={!armed || busy || !text.trim() || Boolean(reason)}
          onClick={() => give({ verdict: 'once', reply: edited })}
        >
          {edited ? 'Approve with edits' : 'Approve'}
        </Button>
      </div>
    </div>
  );
}
