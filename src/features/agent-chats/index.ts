import type { App } from '../../app/types.ts';
import type { Feature } from '../../runtime/index.ts';

/** Lets a chat's own agent start separate chats. One that an agent started cannot start more. */
export const agentChats = (app: () => App): Feature => ({
  tools({ chat, role }) {
    if (role || !chat.settings().get('agentChats.enabled') || chat.info.starter?.kind === 'chat') return undefined;
    return import('./tool.ts').then(({ agentChatTool }) => [agentChatTool(app())]);
  },
});
