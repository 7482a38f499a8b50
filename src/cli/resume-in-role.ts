import type { App } from '../app/types.ts';
import type { Agent } from '../protocol/agent.ts';
import type { Chat } from '../protocol/chat.ts';
import { findAgent } from './find.ts';
import { say } from './output.ts';

interface Resumed {
  agent: Agent;
  chat: Chat;
}

export const isNewRole = ({ store }: App, { agent, chat }: Resumed, role: string | undefined): boolean =>
  Boolean(role) && !agent.parentId && !store.agents.launch(chat.id).role;

/** A role is for good, so a fork takes it, and the chat itself can go on with the access that it had. */
export async function forkInRole(app: App, { chat }: Resumed, role: string | undefined): Promise<Resumed> {
  const fork = await app.fork(chat.id, role);
  say(`The fork ${fork.id} takes the role ${role}. To go on without it, give --resume ${chat.id}.`);
  return findAgent(app.store, fork.folder, fork.id);
}
