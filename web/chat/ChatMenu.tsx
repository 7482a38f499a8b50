import { useNavigate } from '@tanstack/react-router';
import {
  FolderInput,
  GitCompareArrows,
  GitFork,
  Pencil,
  Power,
  Share2,
  SlidersHorizontal,
  Trash2,
  Workflow,
} from 'lucide-react';
import type { Chat } from '../../src/protocol/chat.ts';
import { openBisect } from '../bisect/BisectButton.tsx';
import { forkChat, sendCommand } from '../data/index.ts';
import { ACTIONS, useAction } from '../keyboard/actions.ts';
import { MenuItem, MenuSeparator } from '../ui/Menu.tsx';
import { showError } from '../ui/Toasts.tsx';
import { openDialog } from './ChatDialogs.tsx';

function useChatActions(chat: Chat) {
  const navigate = useNavigate();
  return {
    rename: () => openDialog.setState({ to: 'rename', chat }),
    move: () => openDialog.setState({ to: 'move', chat }),
    share: () => openDialog.setState({ to: 'share', chat }),
    saveWorkflow: () => openDialog.setState({ to: 'workflow', chat }),
    bisect: () => openBisect(chat.id),
    delete: () => openDialog.setState({ to: 'delete', chat }),
    fork: () =>
      forkChat(chat.id).then(({ id }) => navigate({ to: '/chats/$chatId', params: { chatId: id } }), showError),
    kill: () => sendCommand(chat.id, { type: 'kill' }).catch(showError),
    settings: () => navigate({ to: '/settings', search: { chat: chat.id } }),
  };
}

/** Puts the open chat's menu in the command palette. */
export function useChatCommands(chat: Chat): void {
  const actions = useChatActions(chat);
  useAction('rename', actions.rename);
  useAction('move', actions.move);
  useAction('share', actions.share);
  useAction('fork', actions.fork);
  useAction('bisect', actions.bisect);
  useAction('saveWorkflow', actions.saveWorkflow);
  useAction('kill', actions.kill);
  useAction('delete', actions.delete);
}

export function ChatMenuItems({ chat }: { chat: Chat }) {
  const actions = useChatActions(chat);
  return (
    <>
      <MenuItem icon={<Pencil />} onClick={actions.rename}>
        {ACTIONS.rename.label}
      </MenuItem>
      <MenuItem icon={<Share2 />} onClick={actions.share}>
        {ACTIONS.share.label}
      </MenuItem>
      <MenuItem icon={<GitFork />} onClick={actions.fork}>
        {ACTIONS.fork.label}
      </MenuItem>
      <MenuItem icon={<GitCompareArrows />} onClick={actions.bisect}>
        {ACTIONS.bisect.label}
      </MenuItem>
      <MenuItem icon={<Workflow />} onClick={actions.saveWorkflow}>
        {ACTIONS.saveWorkflow.label}
      </MenuItem>
      <MenuItem icon={<FolderInput />} onClick={actions.move}>
        {ACTIONS.move.label}
      </MenuItem>
      <MenuItem icon={<SlidersHorizontal />} onClick={actions.settings}>
        Chat settings
      </MenuItem>
      <MenuSeparator />
      <MenuItem icon={<Power />} onClick={actions.kill}>
        {ACTIONS.kill.label}
      </MenuItem>
      <MenuItem danger icon={<Trash2 />} onClick={actions.delete}>
        {ACTIONS.delete.label}
      </MenuItem>
    </>
  );
}
