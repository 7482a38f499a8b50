import { type KeyboardEvent, useEffect, useRef, useState } from 'react';
import type { Approval } from '../../src/protocol/chat.ts';
import { plural } from '../../src/protocol/format.ts';
import { useApprovals } from '../data/index.ts';
import { useAction } from '../keyboard/actions.ts';
import { Badge } from '../ui/Badge.tsx';
import { Button } from '../ui/Button.tsx';
import { Sheet } from '../ui/Dialog.tsx';
import { Glyph } from '../ui/Glyph.tsx';
import { createStore, useStore } from '../ui/store.ts';
import { AnswerForm } from './AnswerForm.tsx';
import { PlanForm } from './PlanForm.tsx';
import { describeQuestion } from './questions.tsx';
import { ReplyForm } from './ReplyForm.tsx';

const TYPING_PAUSE_MS = 1200;

/** The sheet waits for a pause in typing, or the next space would press Deny. */
const typing = createStore(false);
let pause: ReturnType<typeof setTimeout>;
addEventListener('input', ({ target }) => {
  if ((target as Element).closest('[role=alertdialog]')) return;
  typing.setState(true);
  clearTimeout(pause);
  pause = setTimeout(() => typing.setState(false), TYPING_PAUSE_MS);
});

function Asked({ approval, place, later }: { approval: Approval; place?: string; later(): void }) {
  const deny = useRef<HTMLButtonElement>(null);
  useEffect(() => deny.current?.focus(), []);
  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== 'Escape' || event.nativeEvent.isComposing || !deny.current) return;
    event.stopPropagation();
    if (!event.repeat) deny.current?.click();
  }
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it hears Escape from the controls inside it
    <div tabIndex={-1} onKeyDown={onKeyDown} className="flex min-h-0 flex-col gap-3 p-5 outline-none">
      <div>
        <div className="flex items-center gap-2">
          <Glyph name="attention" />
          <h2 className="flex-1 text-lg font-semibold">{describeQuestion(approval.question).title}</h2>
          {place && <Badge>{place}</Badge>}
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
  const [summoned, setSummoned] = useState(false);
  const busy = useStore(typing);
  // Those of this sitting, so that the count goes on to "2 of 3" once the first is answered.
  const [sitting, setSitting] = useState<string[]>([]);
  const fresh = pending.filter(({ id }) => !sitting.includes(id)).map(({ id }) => id);
  if (fresh.length > 0) setSitting([...sitting, ...fresh]);
  else if (pending.length === 0 && sitting.length > 0) {
    setSitting([]);
    setSummoned(false);
  }

  const [current] = pending;
  const open = current !== undefined && (summoned || (!busy && pending.some(({ id }) => !putOff.includes(id))));
  const later = (): void => {
    setPutOff(pending.map(({ id }) => id));
    setSummoned(false);
  };
  useAction('approvals', current && (() => setSummoned(true)));
  if (!current) return null;
  return (
    <>
      <div className="mb-2 flex h-10 items-center gap-2 rounded-lg border border-attention/30 bg-attention/5 pr-2 pl-3 pointer-coarse:h-12">
        <Glyph name="attention" />
        <span className="flex-1 truncate">
          {plural(
            pending.length,
            pending.every(({ question }) => question.kind === 'question') ? 'question' : 'approval',
          )}{' '}
          waiting
        </span>
        <Button size="sm" onClick={() => setSummoned(true)}>
          Review
        </Button>
      </div>
      <Sheet
        front
        place="center"
        role="alertdialog"
        aria-label="Approval"
        open={open}
        onClose={later}
        initialFocus={false}
      >
        <Asked
          key={current.id}
          approval={current}
          later={later}
          place={sitting.length > 1 ? `${sitting.length - pending.length + 1} of ${sitting.length}` : undefined}
        />
      </Sheet>
    </>
  );
}
