import { useNavigate, useParams } from '@tanstack/react-router';
import { useState } from 'react';
import type { Chat } from '../../src/protocol/chat.ts';
import { deleteChat, moveChat, renameChat } from '../data/index.ts';
import { ACTIONS } from '../keyboard/actions.ts';
import { ShareDialog } from '../share/ShareDialog.tsx';
import { Button } from '../ui/Button.tsx';
import { Confirm, Dialog, DialogActions } from '../ui/Dialog.tsx';
import { Input } from '../ui/Input.tsx';
import { createStore, useStore } from '../ui/store.ts';
import { useBusy } from '../ui/useBusy.ts';
import { SaveDialog } from '../workflows/SaveDialog.tsx';
import { FolderDialog } from './FolderDialog.tsx';

/** The dialogs outlive the menus that open them. */
export const openDialog = createStore<
  { to: 'rename' | 'move' | 'share' | 'workflow' | 'delete'; chat: Chat } | undefined
>(undefined);
const close = (): void => openDialog.setState(undefined);

function Rename({ chat }: { chat: Chat }) {
  const [title, setTitle] = useState(chat.title);
  const [busy, run] = useBusy();
  return (
    <Dialog open onClose={close} title={ACTIONS.rename.label}>
      <form
        className="flex flex-col gap-4"
        onSubmit={(event) => {
          event.preventDefault();
          run(() => renameChat(chat.id, title).then(close));
        }}
      >
        <Input
          aria-label="Title"
          maxLength={200}
          value={title}
          onChange={(event) => setTitle(event.target.value)}
          onFocus={(event) => event.target.select()}
        />
        <DialogActions>
          <Button onClick={close}>Cancel</Button>
          <Button type="submit" variant="primary" disabled={busy || !title.trim()}>
            Rename
          </Button>
        </DialogActions>
      </form>
    </Dialog>
  );
}

function Move({ chat }: { chat: Chat }) {
  const move = (folder: string) => moveChat(chat.id, folder).then(close);
  return (
    <FolderDialog title={ACTIONS.move.label} verb="Change" initial={chat.folder} onSubmit={move} onClose={close} />
  );
}

function Delete({ chat }: { chat: Chat }) {
  const navigate = useNavigate();
  const open = useParams({ strict: false }).chatId === chat.id;
  async function remove(): Promise<void> {
    await deleteChat(chat.id);
    if (open) await navigate({ to: '/', replace: true });
  }
  return (
    <Confirm
      open
      onClose={close}
      title={`Delete “${chat.title}”?`}
      description="Its agents stop and their records go for good. Files in the folder stay as they are."
      verb="Delete"
      onConfirm={remove}
    />
  );
}

export function ChatDialogs() {
  const dialog = useStore(openDialog);
  switch (dialog?.to) {
    case 'rename':
      return <Rename chat={dialog.chat} />;
    case 'move':
      return <Move chat={dialog.chat} />;
    case 'share':
      return <ShareDialog chat={dialog.chat} onClose={close} />;
    case 'workflow':
      return <SaveDialog chat={dialog.chat} onClose={close} />;
    case 'delete':
      return <Delete chat={dialog.chat} />;
    default:
      return null;
  }
}
