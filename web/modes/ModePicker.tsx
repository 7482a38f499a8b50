import { ClipboardList, MessageSquare, Network, Target, Telescope } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ChatMode } from '../../src/protocol/modes.ts';
import { type Option, Select } from '../ui/Select.tsx';

export const CHAT_MODE_LOOKS: Record<ChatMode, Omit<Option, 'value'> & { icon: ReactNode }> = {
  chat: { label: 'Chat', hint: 'Delegates where it sees fit', icon: <MessageSquare /> },
  swarm: { label: 'Swarm', hint: 'Splits the task among sub-agents', icon: <Network /> },
  plan: { label: 'Plan', hint: 'Changes nothing until you approve a plan', icon: <ClipboardList /> },
  goal: { label: 'Goal', hint: 'Works until your checks and a reviewer agree', icon: <Target /> },
  research: { label: 'Research', hint: 'Writes a report with checked citations', icon: <Telescope /> },
};

const OPTIONS = Object.entries(CHAT_MODE_LOOKS).map(([value, look]) => ({ ...look, value: value as ChatMode }));

export function ModePicker({ value = 'chat', onChange }: { value?: ChatMode; onChange(mode: ChatMode): void }) {
  return (
    <Select
      quiet
      fixed
      className="@max-md:[&>span]:hidden"
      label="Mode"
      icon={CHAT_MODE_LOOKS[value].icon}
      value={value}
      options={OPTIONS}
      onChange={onChange}
    />
  );
}
