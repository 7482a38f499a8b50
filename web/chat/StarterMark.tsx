import { Link } from '@tanstack/react-router';
import { Bot, CalendarClock } from 'lucide-react';
import type { Starter } from '../../src/protocol/chat.ts';
import { buttonClass } from '../ui/Button.tsx';

const starterLabel = ({ kind, name }: Starter): string => (kind === 'routine' ? 'Routine' : `Started by ${name}`);
const starterIcon = ({ kind }: Starter) => (kind === 'routine' ? <CalendarClock /> : <Bot />);

/** For the sidebar: the user did not start this chat. */
export function StarterMark({ starter }: { starter: Starter }) {
  const label = starterLabel(starter);
  return (
    <span role="img" aria-label={label} title={label} className="ml-auto shrink-0 text-muted *:size-3.5">
      {starterIcon(starter)}
    </span>
  );
}

export function StarterLink({ starter }: { starter: Starter }) {
  const look = `${buttonClass('ghost', 'sm')} max-w-60 min-w-0 shrink! font-normal`;
  const label = (
    <>
      {starterIcon(starter)}
      <span className="truncate">{starterLabel(starter)}</span>
    </>
  );
  return starter.kind === 'routine' ? (
    <Link to="/routines" className={look}>
      {label}
    </Link>
  ) : (
    <Link to="/chats/$chatId" params={{ chatId: starter.id }} className={look}>
      {label}
    </Link>
  );
}
