import { Folder } from 'lucide-react';
import { type SubmitEvent, useState } from 'react';
import { messageOf } from '../../src/protocol/errors.ts';
import { openProject, trustFolder, useProjects } from '../data/index.ts';
import { Button } from '../ui/Button.tsx';
import { Dialog, DialogActions } from '../ui/Dialog.tsx';
import { folderName } from '../ui/format.ts';
import { Field, Input } from '../ui/Input.tsx';
import { Select } from '../ui/Select.tsx';
import { showError } from '../ui/Toasts.tsx';

const OTHER = 'other';

function OtherFolder({ onPick, onClose }: { onPick(folder: string): void; onClose(): void }) {
  const [path, setPath] = useState('');
  const [error, setError] = useState<string>();
  function submit(event: SubmitEvent): void {
    event.preventDefault();
    // The server checks the folder, and names it as its chats will.
    openProject(path.trim()).then(
      ({ folder }) => onPick(folder),
      (failure) => setError(messageOf(failure)),
    );
  }
  return (
    <Dialog open onClose={onClose} title="Work in another folder">
      <form onSubmit={submit} className="flex flex-col gap-4">
        <Field label="Folder" hint="Its full path, on the machine where Coppice runs." error={error}>
          {(control) => (
            <Input {...control} spellCheck={false} value={path} onChange={(event) => setPath(event.target.value)} />
          )}
        </Field>
        <DialogActions>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" disabled={!path.trim()}>
            Open
          </Button>
        </DialogActions>
      </form>
    </Dialog>
  );
}

export function ProjectPicker({ folder, onPick }: { folder: string; onPick(folder: string): void }) {
  const [asking, setAsking] = useState(false);
  const folders = new Set([...(useProjects().data ?? []).map((project) => project.folder), folder]);
  function pick(picked: string): void {
    setAsking(picked === OTHER);
    if (picked !== OTHER) onPick(picked);
  }
  const options = [...folders].map((value) => ({ value, label: folderName(value), hint: value }));
  return (
    <>
      <Select
        quiet
        label="Project"
        icon={<Folder />}
        value={folder}
        options={[...options, { value: OTHER, label: 'Another folder…' }]}
        onChange={pick}
      />
      {asking && <OtherFolder onPick={pick} onClose={() => setAsking(false)} />}
    </>
  );
}

export function TrustNotice({ folder, ignored }: { folder: string; ignored: string[] }) {
  if (ignored.length === 0) return null;
  return (
    <div role="note" className="flex items-center gap-3 rounded-lg border bg-side py-2 pr-2 pl-3 text-soft">
      <p className="flex-1">
        This folder sets <code className="text-xs">{ignored.join(', ')}</code>, which Coppice ignores until you trust
        it.
      </p>
      <Button size="sm" onClick={() => trustFolder(folder).catch(showError)}>
        Trust folder
      </Button>
    </div>
  );
}
