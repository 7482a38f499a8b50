import { type ChangeEvent, type SubmitEvent, useState } from 'react';
import { messageOf } from '../../src/protocol/errors.ts';
import type { Routine } from '../../src/protocol/routines.ts';
import { useNewChoices } from '../composer/choices.ts';
import { Pickers } from '../composer/Pickers.tsx';
import { call, useProjects, useSession } from '../data/index.ts';
import { ModeFields } from '../modes/ModeFields.tsx';
import { Button } from '../ui/Button.tsx';
import { Dialog, DialogActions } from '../ui/Dialog.tsx';
import { Field, Input, Textarea } from '../ui/Input.tsx';
import { Select } from '../ui/Select.tsx';
import { useBusy } from '../ui/useBusy.ts';

const BLANK = { name: '', prompt: '', schedule: '', timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone };

export function RoutineForm({ routine, onSaved, onClose }: { routine?: Routine; onSaved(): void; onClose(): void }) {
  const [typed, setTyped] = useState(() => {
    const { name, prompt, schedule, timeZone } = { ...BLANK, ...routine };
    return { name, prompt, schedule, timeZone };
  });
  const [picked, setPicked] = useState(routine?.folder);
  const [error, setError] = useState<string>();
  const [busy, run] = useBusy();
  const home = useSession().data?.folder;
  const folder = picked ?? home;
  const projects = (useProjects().data ?? []).map(({ folder: value, name }) => ({ value, label: name, hint: value }));
  const { chosen, choices } = useNewChoices(folder, routine?.settings);
  const bound = (name: keyof typeof BLANK) => ({
    value: typed[name],
    onChange: ({ target }: ChangeEvent<{ value: string }>) => setTyped({ ...typed, [name]: target.value }),
  });

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    const body = { ...typed, settings: chosen };
    const save = (): Promise<unknown> =>
      routine
        ? call('PATCH /routines/:id', { id: routine.id, body })
        : call('POST /routines', { body: { ...body, folder } });
    run(() =>
      save()
        .then(onSaved)
        .then(onClose, (failure) => setError(messageOf(failure))),
    );
  }

  return (
    <Dialog
      open
      onClose={(reason) => reason === 'outside-press' || onClose()}
      title={routine ? 'Edit routine' : 'New routine'}
      description="Nobody attends its runs, so whatever would ask for approval is left undone."
    >
      <form onSubmit={submit} className="@container flex flex-col gap-3">
        <Field label="Name">{(control) => <Input {...control} {...bound('name')} required maxLength={80} />}</Field>
        <Field label="Prompt">
          {(control) => <Textarea {...control} {...bound('prompt')} required className="max-h-48 min-h-20" />}
        </Field>
        <div className="grid grid-cols-2 gap-3">
          <Field
            label="Schedule"
            hint="9:00 for each day, or cron, such as 0 9 * * 1-5 for weekdays. Blank: only by hand."
          >
            {(control) => <Input {...control} {...bound('schedule')} spellCheck={false} className="font-mono" />}
          </Field>
          <Field label="Time zone">
            {(control) => <Input {...control} {...bound('timeZone')} spellCheck={false} />}
          </Field>
        </div>
        <ModeFields {...choices} />
        <div className="flex flex-wrap items-center gap-0.5">
          <Pickers unattended folder={folder} {...choices} />
          {!routine && projects.length > 1 && (
            <Select quiet label="Project" value={folder} options={projects} onChange={setPicked} />
          )}
        </div>
        <p role="alert" className="text-xs wrap-anywhere text-danger empty:hidden">
          {error}
        </p>
        <DialogActions>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" disabled={busy}>
            Save
          </Button>
        </DialogActions>
      </form>
    </Dialog>
  );
}
