import { type KeyboardEvent, useEffect, useRef, useState } from 'react';
import { flushSync } from 'react-dom';
import type { Approval } from '../../src/protocol/chat.ts';
import { plural } from '../../src/protocol/format.ts';
import { useApprovals } from '../data/index.ts';
import { useAction } from '../keyboard/actions.ts';
import { Badge } from '../ui/Badge.tsx';
import { Button } from '../ui/Button.tsx';
import { lastClick, useArmed } from '../ui/clickGuard.ts';
import { Sheet } from '../ui/Dialog.tsx';
import { Glyph } from '../ui/Glyph.tsx';
import { AnswerForm } from './AnswerForm.tsx';
import { PlanForm } from './PlanForm.tsx';
import { describeQuestion } from './questions.tsx';
import { ReplyForm } from './ReplyForm.tsx';
import { focusedField, useWriting } from './writing.ts';

interface RequestProps {
  approval: Approval;
  /** Such as `2 of 3`. */
  count?: string;
  /** Puts the sheet away. */
  later(): void;
  /** Hears a character that was typed at no field of the sheet. */
  onStrayKey(): void;
}

/** It takes no key for an answer until it has been on show for a moment. Then Deny gets the focus, and Escape denies. */
function Request({ approval, count, later, onStrayKey }: RequestProps) {
  const frame = useRef<HTMLDivElement>(null);
  const deny = useRef<HTMLButtonElement>(null);
  const armed = useArmed();
  useEffect(() => {
    if (!frame.current?.contains(document.activeElement)) frame.current?.focus();
    if (armed && document.activeElement === frame.current) deny.current?.focus();
  }, [armed]);
  function onKeyDown(event: KeyboardEvent): void {
    const { key, target } = event;
    const isCharacter = /^\S$/u.test(key) && !event.ctrlKey && !event.metaKey;
    if (isCharacter && (target === frame.current || target === deny.current)) onStrayKey();
    if (key !== 'Escape' || event.nativeEvent.isComposing || !deny.current) return;
    event.stopPropagation();
    if (!event.repeat) deny.current.click();
  }
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it hears the keys of the controls inside it
    <div
      ref={frame}
      tabIndex={-1}
      onKeyDown={onKeyDown}
      className="flex min-h-0 flex-col gap-3 p-5 outline-none short:gap-2 short:p-3"
    >
      <div>
        <div className="flex items-center gap-2">
          <Glyph name="attention" />
          <h2 className="flex-1 text-lg font-semibold">{describeQuestion(approval.question).title}</h2>
          {count && <Badge>{count}</Badge>}
          <Button variant="ghost" size="sm" className="-mr-2" onClick={later}>
            Later
          </Button>
        </div>
        <p hidden={approval.path.length === 1} className="mt-1 wrap-anywhere text-muted">
          {approval.path
            .slice(0, -1)
            .map((name) => `${name} › `)
            .join('')}
          <span className="font-medium text-fg">{approval.path.at(-1)}</span>
        </p>
      </div>
      {approval.question.kind === 'question' ? (
        <ReplyForm approval={approval} />
      ) : approval.question.kind === 'plan' ? (
        <PlanForm approval={approval} plan={approval.question.plan} />
      ) : (
        <AnswerForm approval={approval} denyRef={deny} />
      )}
    </div>
  );
}

/** The chat's pending approvals: one at a time in a sheet, or behind a reminder once the user has put them off. */
export function Approvals({ chatId }: { chatId: string }) {
  const pending = useApprovals().filter((approval) => approval.chatId === chatId);
  const [putOff, setPutOff] = useState<string[]>([]);
  // Set while the sheet is open. `from` is the text field that it took the focus from, if it opened by itself.
  const [opened, setOpened] = useState<{ from?: HTMLElement }>();
  // Those since none was pending, so that the count goes on to "2 of 3" once the first is answered.
  const [batch, setBatch] = useState<string[]>([]);
  const fresh = pending.filter(({ id }) => !batch.includes(id)).map(({ id }) => id);
  if (fresh.length > 0) setBatch([...batch, ...fresh]);
  else if (pending.length === 0 && batch.length > 0) {
    setBatch([]);
    setOpened(undefined);
  }

  const [current] = pending;
  const isDue = !opened && pending.some(({ id }) => !putOff.includes(id));
  const writing = useWriting(isDue);
  if (isDue && !writing) setOpened({ from: focusedField() });
  const review = (): void => setOpened({});
  function later(): void {
    setPutOff(pending.map(({ id }) => id));
    setOpened(undefined);
  }
  /** The user began to write just as the sheet took the focus from an empty box, so the box gets it back. */
  function returnKeyboard(): void {
    if (!opened?.from) return;
    flushSync(() => {
      opened.from?.focus();
      later();
    });
  }
  useAction('approvals', current && review);
  if (!current) return null;
  return (
    <>
      <div className="mb-2 flex h-10 items-center gap-2 rounded-lg border border-attention/30 bg-attention/5 pr-2 pl-3 pointer-coarse:h-12 short:mb-1 short:h-10!">
        <Glyph name="attention" />
        <span className="flex-1 truncate">
          {plural(
            pending.length,
            pending.every(({ question }) => question.kind === 'question') ? 'question' : 'approval',
          )}{' '}
          waiting
        </span>
        <Button size="sm" onClick={review}>
          Review
        </Button>
      </div>
      <Sheet
        front
        place="center"
        role="alertdialog"
        aria-label="Approval"
        open={opened !== undefined}
        onClose={(reason) => (reason === 'outside-press' && lastClick.getState()) || later()}
        className="md:short:w-[calc(100vw-1rem)]"
        initialFocus={false}
        finalFocus={false}
      >
        <Request
          key={current.id}
          approval={current}
          later={later}
          onStrayKey={returnKeyboard}
          count={batch.length > 1 ? `${batch.length - pending.length + 1} of ${batch.length}` : undefined}
        />
      </Sheet>
    </>
  );
}
