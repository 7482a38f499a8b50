import { Folder } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { SettingsView } from '../../src/protocol/api/views.ts';
import { describeHeldBack } from '../../src/protocol/format.ts';
import { openProject, trustFolder, useProjects } from '../data/index.ts';
import { Button } from '../ui/Button.tsx';
import { folderName } from '../ui/format.ts';
import { Select } from '../ui/Select.tsx';
import { showError } from '../ui/Toasts.tsx';
import { FolderDialog } from './FolderDialog.tsx';

const OTHER = 'other';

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
      {asking && (
        <FolderDialog
          title="Work in another folder"
          verb="Open"
          onSubmit={(path) => openProject(path).then((project) => pick(project.folder))}
          onClose={() => setAsking(false)}
        />
      )}
    </>
  );
}

function Note({ children, action, onClick }: { children: ReactNode; action: string; onClick(): Promise<void> }) {
  return (
    <div role="note" className="flex items-center gap-3 rounded-lg border bg-side py-2 pr-2 pl-3 text-soft">
      <p className="flex-1">{children}</p>
      <Button size="sm" onClick={() => onClick().catch(showError)}>
        {action}
      </Button>
    </div>
  );
}

export function TrustNotice({ folder, settings }: { folder: string; settings: SettingsView }) {
  const { trusted, ignored, heldBack } = settings;
  return (
    <>
      {!trusted && ignored.length > 0 && (
        <Note action="Trust folder" onClick={() => trustFolder(folder)}>
          This folder sets <code className="text-xs">{ignored.join(', ')}</code>, which Coppice ignores until you trust
          it.
        </Note>
      )}
      {heldBack.length > 0 && (
        <Note action="Accept changes" onClick={() => trustFolder(folder, trusted)}>
          {describeHeldBack(heldBack)}
        </Note>
      )}
    </>
  );
}
