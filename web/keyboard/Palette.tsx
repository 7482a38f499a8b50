import { useNavigate, useParams } from '@tanstack/react-router';
import { Search } from 'lucide-react';
import { useState } from 'react';
import { useViewer } from '../agents/links.tsx';
import { useAgents, useChats } from '../data/index.ts';
import { Sheet } from '../ui/Dialog.tsx';
import { Keys } from '../ui/Keys.tsx';
import { ITEM } from '../ui/Menu.tsx';
import { useStore } from '../ui/store.ts';
import { useListKeys } from '../ui/useListKeys.ts';
import { ACTIONS, registeredActions, runAction, useAction } from './actions.ts';

const MAX_RESULTS = 30;

interface Choice {
  id: string;
  label: string;
  keys?: string;
  kind?: string;
  run(): void;
}

function useChoices(search: string): Choice[] {
  const navigate = useNavigate();
  const viewer = useViewer();
  const { chats } = useChats();
  const agents = useAgents(useParams({ strict: false }).chatId);
  const offered = useStore(registeredActions);
  const words = search.toLowerCase().split(/\s+/);
  const matching = (choices: Choice[]): Choice[] =>
    choices.filter(({ label }) => words.every((word) => label.toLowerCase().includes(word))).slice(0, MAX_RESULTS);
  const actions = Object.keys(ACTIONS).flatMap(
    (id) => offered.find(({ name }) => name === id && id !== 'palette') ?? [],
  );
  const found = [
    actions.map(({ name, label, keys }) => ({ id: name, label, keys, run: () => runAction(name) })),
    agents.slice(1).map(({ id, name }) => ({ id, label: name, kind: 'Sub-agent', run: () => viewer.open(id) })),
    chats.map(({ id, title }) => ({
      id,
      label: title,
      kind: 'Chat',
      run: () => navigate({ to: '/chats/$chatId', params: { chatId: id } }),
    })),
  ].flatMap(matching);
  // Only the newest chats are listed here, and only by title.
  const text = search.trim();
  const run = () => navigate({ to: '/traces', search: { search: text } });
  return text ? [...found, { id: 'records', label: `Search all records for “${text}”`, kind: 'Traces', run }] : found;
}

function Choices({ close }: { close(): void }) {
  const [search, setSearch] = useState('');
  const choices = useChoices(search);
  const keys = useListKeys(choices, search, (choice) => {
    close();
    choice.run();
  });
  return (
    <>
      <div className="flex items-center gap-2.5 border-b px-4">
        <Search className="text-muted" />
        <input
          role="combobox"
          aria-expanded
          maxLength={200}
          aria-label={ACTIONS.palette.label}
          placeholder="Search commands, chats and sub-agents…"
          value={search}
          onChange={(event) => setSearch(event.target.value)}
          onKeyDown={keys.onKeyDown}
          className="h-12 flex-1 text-base outline-none pointer-coarse:text-lg"
          {...keys.input}
        />
      </div>
      {/* biome-ignore lint/a11y/useAriaPropsSupportedByRole: the role is spread in */}
      <div aria-label="Results" className="max-h-88 overflow-y-auto p-1.5" {...keys.list}>
        {choices.map((choice, index) => (
          <div key={choice.id} className={`${ITEM} px-2.5`} {...keys.option(choice, index)}>
            <span className="flex-1 truncate">{choice.label}</span>
            {choice.keys ? <Keys keys={choice.keys} /> : <span className="text-xs text-muted">{choice.kind}</span>}
          </div>
        ))}
      </div>
    </>
  );
}

export function Palette() {
  const [open, setOpen] = useState(false);
  const close = (): void => setOpen(false);
  useAction('palette', () => setOpen(!open));
  return (
    <Sheet front place="center" aria-label={ACTIONS.palette.label} open={open} onClose={close}>
      <Choices close={close} />
    </Sheet>
  );
}
