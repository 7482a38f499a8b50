import { CalendarClock, Plus } from 'lucide-react';
import { useState } from 'react';
import type { Routine } from '../../src/protocol/routines.ts';
import { useChats, useQuery } from '../data/index.ts';
import { TopBar } from '../shell/TopBar.tsx';
import { Button } from '../ui/Button.tsx';
import { Empty, NotLoaded } from '../ui/States.tsx';
import { RoutineCard } from './RoutineCard.tsx';
import { RoutineForm } from './RoutineForm.tsx';

/** For what no chat shows: a run that could not start, or an edit from the terminal. */
const POLL_MS = 10_000;

export function RoutinesPage() {
  const runs = useChats().chats.filter(({ starter }) => starter?.kind === 'routine');
  const version = runs.map(({ id, state }) => id + state).join();
  const { data, error, retry } = useQuery('GET /routines', {}, { version, pollMs: POLL_MS });
  const [editing, setEditing] = useState<Routine | 'new'>();
  return (
    <div className="flex min-w-0 flex-1 flex-col">
      <TopBar>
        <h1 className="flex-1 px-2 font-medium">Routines</h1>
        <Button size="sm" onClick={() => setEditing('new')}>
          <Plus />
          New routine
        </Button>
      </TopBar>
      <div className="flex flex-1 flex-col overflow-y-auto">
        {!data && <NotLoaded title="Routines could not be loaded" error={error} onRetry={retry} />}
        {data?.length === 0 && (
          <Empty icon={<CalendarClock />} title="No routines yet">
            Save a prompt, and run it by hand or on a schedule.
          </Empty>
        )}
        <div className="mx-auto flex w-full max-w-196 flex-col gap-3 p-4 empty:hidden">
          {data?.map((routine) => (
            <RoutineCard key={routine.id} routine={routine} onEdit={() => setEditing(routine)} onChanged={retry} />
          ))}
        </div>
      </div>
      {editing && (
        <RoutineForm
          routine={editing === 'new' ? undefined : editing}
          onSaved={retry}
          onClose={() => setEditing(undefined)}
        />
      )}
    </div>
  );
}
