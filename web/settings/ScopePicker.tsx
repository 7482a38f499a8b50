import { Folder, Globe, MessageSquare } from 'lucide-react';
import { useState } from 'react';
import { describeHeldBack } from '../../src/protocol/format.ts';
import { useChat, useChats, useProjects } from '../data/index.ts';
import { AcceptButton, TrustButton } from '../trust/TrustButton.tsx';
import { Select } from '../ui/Select.tsx';
import { Notice } from './layout.tsx';
import { type Place, useEditor } from './scope.tsx';

const RECENT_CHATS = 5;

export function ScopePicker({ place, onChange }: { place: Place; onChange(place: Place): void }) {
  const projects = useProjects().data ?? [];
  // The chat that the user came from stays on offer, however old it is.
  const [firstChat] = useState(place.chat);
  const current = useChat(place.chat ?? firstChat);
  const chats = new Set([current ?? [], useChats().chats.slice(0, RECENT_CHATS)].flat());
  const option = (at: Place, label: string, hint: string) => ({ value: JSON.stringify(at), label, hint });
  const options = [
    option({}, 'Global', 'Every project and chat'),
    ...projects.map(({ folder, name }) => option({ folder }, `Project: ${name}`, folder)),
    ...[...chats].map(({ id, title }) => option({ chat: id }, `Chat: ${title}`, 'This chat, and forks made later')),
  ];
  const Icon = place.chat ? MessageSquare : place.folder ? Folder : Globe;
  return (
    <Select
      label="Scope"
      className="max-w-64"
      icon={<Icon className="size-3.5 text-muted" />}
      value={options.find(({ value }) => value === JSON.stringify(place))?.value}
      placeholder={place.chat ? 'Chat' : 'Project'}
      options={options}
      onChange={(value) => onChange(JSON.parse(value))}
    />
  );
}

export function IgnoredSettingsNotice() {
  const { scope, folder, trusted, ignored, heldBack } = useEditor().view;
  if (scope !== 'project' || !folder) return null;
  if (heldBack.length > 0) {
    return <Notice action={<AcceptButton folder={folder} trusted={trusted} />}>{describeHeldBack(heldBack)}</Notice>;
  }
  if (trusted) return null;
  return (
    <Notice action={<TrustButton folder={folder}>Trust this folder</TrustButton>}>
      Until you trust this folder, its settings can only tighten the global ones.
      {ignored.length > 0 && ` These are ignored: ${ignored.join(', ')}.`}
    </Notice>
  );
}
