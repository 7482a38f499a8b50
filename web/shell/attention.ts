import { useNavigate, useParams } from '@tanstack/react-router';
import { useEffect, useEffectEvent, useRef } from 'react';
import { isLive } from '../../src/protocol/agent.ts';
import type { Chat } from '../../src/protocol/chat.ts';
import { agentStatus } from '../agents/status.ts';
import { describeQuestion } from '../approvals/questions.tsx';
import { useApprovals, useChats } from '../data/index.ts';
import { useAction } from '../keyboard/actions.ts';
import { createStore, useStore } from '../ui/store.ts';

/** The chats whose turn ended while the user was looking elsewhere. */
export const unseen = createStore<string[]>([]);

export const notifying = createStore<NotificationPermission | 'unavailable'>(
  isSecureContext && 'Notification' in window ? Notification.permission : 'unavailable',
);
export const useMayAskToNotify = (): boolean => useStore(notifying) === 'default';

/** Tells the user, by the tab's title and a notification, when something needs them or a turn ends. */
export function useAttention(): void {
  const navigate = useNavigate();
  const { chatId } = useParams({ strict: false });
  const { chats, loaded } = useChats();
  const approvals = useApprovals();
  useAction('notifications', useMayAskToNotify() && (() => Notification.requestPermission().then(notifying.setState)));

  /** Returns whether the user was looking elsewhere. */
  const notify = useEffectEvent((chat: Chat, body: string, tag: string): boolean => {
    if (chat.id === chatId && document.hasFocus()) return false;
    try {
      // The tag makes one notification of those that several tabs raise.
      new Notification(chat.title, { body, tag, icon: '/favicon.svg' }).onclick = () => {
        focus();
        navigate({ to: '/chats/$chatId', params: { chatId: chat.id } });
      };
    } catch {
      // Phones have notifications only through a push service; the webhook is for them.
    }
    return true;
  });

  const before = useRef<{ live: Set<string>; asked: Set<string> }>(undefined);
  useEffect(() => {
    const last = before.current;
    if (!loaded) return;
    before.current = {
      live: new Set(chats.filter(({ state }) => isLive(state)).map(({ id }) => id)),
      asked: new Set(approvals.map(({ id }) => id)),
    };
    if (!last) return;
    for (const chat of chats) {
      const ended = last.live.has(chat.id) && !isLive(chat.state) && chat.state !== 'stopped';
      if (ended && notify(chat, agentStatus(chat).word, chat.id))
        unseen.setState([...new Set([...unseen.getState(), chat.id])]);
    }
    for (const { id, chatId, path, question } of approvals.filter(({ id }) => !last.asked.has(id))) {
      const chat = chats.find((each) => each.id === chatId);
      if (chat) notify(chat, `${path.at(-1)} needs approval: ${describeQuestion(question).title}`, id);
    }
  }, [chats, approvals, loaded]);

  useEffect(() => {
    const see = (): void => unseen.setState(unseen.getState().filter((id) => id !== chatId));
    see();
    addEventListener('focus', see);
    return () => removeEventListener('focus', see);
  }, [chatId]);

  const count = approvals.length + useStore(unseen).filter((id) => chats.some((chat) => chat.id === id)).length;
  const title = chats.find(({ id }) => id === chatId)?.title;
  useEffect(() => {
    document.title = `${count ? `(${count}) ` : ''}${title ? `${title} · ` : ''}Coppice`;
  }, [count, title]);
}
