import { Pause, Square } from 'lucide-react';
import { isLive } from '../../src/protocol/agent.ts';
import { sendCommand, useAgents } from '../data/index.ts';
import { ACTIONS, useAction } from '../keyboard/actions.ts';
import { GuardedButton } from '../ui/Button.tsx';
import { Glyph } from '../ui/Glyph.tsx';
import { showError } from '../ui/Toasts.tsx';
import { Tooltip } from '../ui/Tooltip.tsx';
import { useBusy } from '../ui/useBusy.ts';

/** Stop all stays for as long as any agent of the tree lives. Interrupt is only for the page of the chat's own agent. */
export function StopControls({ chatId, canInterrupt }: { chatId: string; canInterrupt: boolean }) {
  const live = useAgents(chatId).filter((agent) => isLive(agent.state));
  const root = live.find(({ id }) => id === chatId);
  // Once it only waits for background work, there is no reply to interrupt.
  const replying =
    canInterrupt &&
    root &&
    (root.reason !== 'children' || live.some((agent) => agent.parentId === chatId && !agent.background));
  const [stopping, run] = useBusy();
  const interrupt = () => sendCommand(chatId, { type: 'interrupt', agent: chatId }).catch(showError);
  const stop = () => run(() => sendCommand(chatId, { type: 'stop', agent: chatId }));
  useAction('interrupt', replying && interrupt);
  useAction('stopAll', live.length > 0 && stop);
  return (
    <>
      {replying && (
        <Tooltip label="Cut this reply short. Background tasks go on." keys={ACTIONS.interrupt.keys}>
          <GuardedButton
            variant="ghost"
            size="sm"
            aria-label={ACTIONS.interrupt.label}
            className="min-h-7 pointer-coarse:min-h-11"
            onClick={interrupt}
          >
            <Pause />
            Interrupt
          </GuardedButton>
        </Tooltip>
      )}
      {live.length > 0 && (
        <Tooltip label="Stop the chat and all its sub-agents" keys={ACTIONS.stopAll.keys}>
          <GuardedButton size="sm" aria-busy={stopping} className="min-h-7 pointer-coarse:min-h-11" onClick={stop}>
            {stopping ? <Glyph name="running" /> : <Square className="scale-75 fill-current" />}
            {stopping ? 'Stopping…' : ACTIONS.stopAll.label}
          </GuardedButton>
        </Tooltip>
      )}
    </>
  );
}
