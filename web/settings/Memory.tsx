import { useState } from 'react';
import { MEMORY_INDEX, type MemoryView, type Note } from '../../src/protocol/memory.ts';
import { call, useProjects, useQuery } from '../data/index.ts';
import { Badge } from '../ui/Badge.tsx';
import { Button, GuardedButton } from '../ui/Button.tsx';
import { Dialog, DialogActions } from '../ui/Dialog.tsx';
import { Textarea } from '../ui/Input.tsx';
import { SwitchSetting } from './controls.tsx';
import { Fault, Fetched, Group, Row } from './layout.tsx';
import { useEditor } from './scope.tsx';
import { useOutcome } from './useOutcome.ts';

const NEW_INDEX: Note = { name: MEMORY_INDEX, source: '', text: '', imported: false };

function NoteEditor({ note, save, onClose }: { note: Note; save(text: string): Promise<void>; onClose(): void }) {
  const [text, setText] = useState(note.text);
  const { run, busy, error } = useOutcome();
  const saveAs = (value: string) => run(() => save(value).then(onClose));
  return (
    <Dialog open onClose={onClose} title={note.name} description={note.imported ? note.source : undefined}>
      <Textarea
        aria-label="Note"
        readOnly={note.imported}
        className="max-h-[55dvh] min-h-40 w-full font-mono text-xs"
        value={text}
        onChange={({ target }) => setText(target.value)}
      />
      <Fault>{error ?? note.problem}</Fault>
      <DialogActions>
        {!note.imported && note.text && (
          <GuardedButton variant="danger" className="mr-auto" disabled={busy} onClick={() => saveAs('')}>
            Delete note
          </GuardedButton>
        )}
        <Button onClick={onClose}>{note.imported ? 'Close' : 'Cancel'}</Button>
        {!note.imported && (
          <Button variant="primary" disabled={busy || text === note.text} onClick={() => saveAs(text)}>
            Save
          </Button>
        )}
      </DialogActions>
    </Dialog>
  );
}

function Notes({ memory, folder, reload }: { memory: MemoryView; folder?: string; reload(): Promise<void> }) {
  const { role, scope, notes } = memory;
  // The note as it was when it was opened, so that a save cannot undo what an agent has written since.
  const [opened, setOpened] = useState<Note>();
  // At the global scope, the project is the server's own folder.
  const projects = useProjects().data;
  const project = projects?.find((each) => !folder || each.folder === folder)?.name ?? 'this project';
  const hasIndex = notes.some(({ name, imported }) => name === MEMORY_INDEX && !imported);
  const save = ({ name, text: before }: Note, text: string) =>
    call('PUT /memory', { query: { folder }, body: { role, scope, name, before, text } }).finally(reload);
  return (
    <Group title={role ?? 'Chats'} about={scope === 'user' ? 'For all your projects.' : `For ${project}.`}>
      {(hasIndex ? notes : [NEW_INDEX, ...notes]).map((note) => (
        <Row
          key={note.source}
          label={note.name}
          badge={note.imported && <Badge>From another tool</Badge>}
          about={<span className="line-clamp-2">{note.problem ?? (note.text.slice(0, 300) || 'Nothing yet.')}</span>}
        >
          <Button onClick={() => setOpened(note)}>{note.imported ? 'View' : 'Edit'}</Button>
        </Row>
      ))}
      {opened && <NoteEditor note={opened} save={(text) => save(opened, text)} onClose={() => setOpened(undefined)} />}
    </Group>
  );
}

export function Memory() {
  const { folder } = useEditor().view;
  const list = useQuery('GET /memory', { query: { folder } });
  return (
    <>
      <Group title="Who remembers" about="A role keeps notes when its file has a memory field.">
        <SwitchSetting
          name="memory.enabled"
          label="Chats keep notes"
          about="A chat's agent saves what it learns of you and the project, and later chats there begin with it."
        />
      </Group>
      <Fetched what="notes" from={list}>
        {(memories) =>
          memories.map((memory) => (
            <Notes key={`${memory.scope} ${memory.role}`} memory={memory} folder={folder} reload={list.retry} />
          ))
        }
      </Fetched>
    </>
  );
}
