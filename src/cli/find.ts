import type { Agent } from '../protocol/agent.ts';
import type { Chat } from '../protocol/chat.ts';
import { UserError } from '../protocol/errors.ts';
import { clip } from '../protocol/format.ts';
import type { Store } from '../store/store.ts';
import { commandLine } from './invocation.ts';

const RECENT_CHATS = 200;

/** What a routine or an agent has started meanwhile is not the chat that the user means. */
export function latestChat(store: Store, folder: string): Chat | undefined {
  const recent = store.chats.list({ folder, limit: RECENT_CHATS });
  return recent.find(({ starter }) => !starter) ?? recent[0];
}

/** The agent with this id, or with this nickname in the folder's latest chat. With no name, that chat's own agent. */
export function findAgent(store: Store, folder: string, name?: string): { agent: Agent; chat: Chat } {
  const latest = latestChat(store, folder);
  const id = name ?? latest?.id;
  if (id === undefined) {
    throw new UserError(`There is no chat in ${folder} yet. Start one with: ${commandLine('run', 'your task')}`);
  }
  const isNamed = ({ nickname }: Agent): boolean => nickname.toLowerCase() === id.toLowerCase();
  const agent = store.agents.get(id) ?? (latest && store.agents.inChat(latest.id).find(isNamed));
  const chat = agent && store.chats.get(agent.chatId);
  if (agent && chat) return { agent, chat };
  const fix = `\`${commandLine('list')}\` gives the chats, and \`${commandLine('show', 'ID')}\` the agents of one.`;
  throw new UserError(`There is no chat or agent "${id}". ${fix}`, 'not_found');
}

/** A mistyped id must not be sent to the latest chat as a prompt, but `--resume continue` should be. */
const looksLikeId = (value: string): boolean => /^([\w-]{10,}|(?=.*[\d_-])[\w-]{2,}|)$/.test(value);

/** What `--resume` names, and the words of the prompt. The flag takes the prompt for its value if no id comes first. */
export function findResumed(
  store: Store,
  folder: string,
  flag: string | true | undefined,
  words: string[],
): ReturnType<typeof findAgent> & { words: string[] } {
  const value = flag === true ? undefined : flag;
  const isPrompt = value !== undefined && !words.length && !looksLikeId(value) && !store.agents.get(value);
  return { ...findAgent(store, folder, isPrompt ? undefined : value), words: isPrompt ? [value] : words };
}

/** What the agent's latest run ended with; nothing while that run is unfinished. */
export function latestResult(store: Store, agent: Agent): string | undefined {
  const ending = agent.ending === undefined ? undefined : store.records.get(agent.ending);
  return ending?.kind === 'ending' && ending.state === agent.state ? ending.result : undefined;
}

/** A copy of the agent for a row. Once it has completed, the start of its result says more than its last words. */
export function forRow(store: Store, agent: Agent): Agent {
  const result = agent.state === 'completed' && latestResult(store, agent);
  return { ...agent, latest: result ? clip(result, 200) : agent.latest };
}
