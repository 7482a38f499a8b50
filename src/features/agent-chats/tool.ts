import * as z from 'zod/mini';
import type { App } from '../../app/types.ts';
import { narrowest } from '../../protocol/access.ts';
import { isLive } from '../../protocol/agent.ts';
import type { Chat, Sender } from '../../protocol/chat.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Overrides } from '../../protocol/settings.ts';
import type { CallContext, Result, RunHandle, RuntimeTool } from '../../runtime/index.ts';
import { readChat } from './read.ts';

const MOST_AT_WORK = 4;
const LISTED = 50;

const text = z.optional(z.string());
const input = z.object({ action: z.enum(['start', 'message', 'read', 'list']), chat: text, text, title: text });
type Input = z.infer<typeof input>;

const startedBy = ({ chat }: RunHandle, limit = -1): Chat[] => chat.store.chats.startedBy(chat.id, limit);
const senderFor = ({ chat }: RunHandle): Sender => ({ from: 'parent', unattended: !chat.attended });
/** A call that is made again after a crash takes effect once. */
const commandId = ({ call }: CallContext): string => `agent-chat-${call}`;

const list = (run: RunHandle): string =>
  startedBy(run, LISTED)
    .map(({ id, title, state }) => `${id}: ${title} (${state})`)
    .join('\n') || 'You have started no chat.';

function find(run: RunHandle, id: string | undefined): Chat {
  const chat = id ? run.chat.store.chats.get(id) : undefined;
  if (chat?.starter?.id === run.agent.id) return chat;
  throw new UserError(`Give "chat": the id of one that you started.\n${list(run)}`);
}

/** Each start or message gives a chat a new turn's budget, so each counts as a sub-agent's start. */
function admitChat(run: RunHandle, forChat?: string): void {
  // One that a crash cut goes on as soon as it is read.
  const atWork = startedBy(run).filter(({ id, state }) => id !== forChat && (isLive(state) || state === 'interrupted'));
  if (atWork.length >= MOST_AT_WORK) {
    throw new UserError(
      `At most ${MOST_AT_WORK} of your chats may be at work. Read one, which waits for it to finish.`,
    );
  }
  run.children.admit(1, 0);
}

/** The starter's own settings and present access, without the way in which it goes about its own task. */
function settingsFor(run: RunHandle): Overrides {
  // What the user revealed to one chat is not revealed to those that its model starts.
  const { 'secrets.reveal': _, ...settings } = run.chat.info.settings;
  return { ...settings, mode: 'chat', model: run.agent.model, permissions: run.access().mode };
}

async function start(app: App, { text = '', title }: Input, context: CallContext): Promise<string> {
  const { run } = context;
  const { id, folder, title: name } = run.chat.info;
  const chat = await app.start(
    {
      folder,
      text,
      title,
      settings: settingsFor(run),
      sender: senderFor(run),
      starter: { kind: 'chat', id, name },
      admit() {
        context.signal.throwIfAborted();
        admitChat(run);
      },
    },
    commandId(context),
  );
  return `Started the chat ${chat.id}.`;
}

async function message(app: App, { chat: id, text = '' }: Input, context: CallContext): Promise<string> {
  const { run } = context;
  const chat = find(run, id);
  const mine = run.access();
  const its = run.chat.services.settings(chat.folder, chat.settings);
  const isWider =
    narrowest(mine.mode, its.get('permissions')) !== its.get('permissions') ||
    its.get('allow').some((rule) => !mine.allow.includes(rule)) ||
    run.chat
      .settings()
      .get('ask')
      .some((rule) => !its.get('ask').includes(rule)) ||
    mine.deny.some((rule) => !its.get('deny').includes(rule));
  if (isWider) throw new UserError('Not sent: that chat now has wider access than you. Start a new one.');
  if (!app.store.commands.outcome(commandId(context))) admitChat(run, chat.id);
  await app.command(chat.id, { type: 'message', agent: chat.id, text, ...senderFor(run) }, commandId(context));
  return 'Sent.';
}

async function act(app: App, call: Input, context: CallContext): Promise<Result> {
  const { run } = context;
  // Nothing here can be taken back, so it waits until the reply stands. Calls keep their order.
  const text = await run.children.inOrder(async () => {
    await context.replyEnded;
    context.signal.throwIfAborted();
    if (call.action === 'start') return start(app, call, context);
    return call.action === 'message' ? message(app, call, context) : list(run);
  });
  return call.action === 'read' ? readChat(app, run, find(run, call.chat).id) : { text };
}

export function agentChatTool(app: App): RuntimeTool {
  const tool: RuntimeTool<Input> = {
    name: 'agent_chat',
    description: `Separate chats, which the user sees in the sidebar and can carry on. For a part of your own task, delegate instead. start: a new one that knows only text. message: send it text. read: wait for it to finish, and get its answer. At most ${MOST_AT_WORK} work at once.`,
    input,
    changes: false,
    unshared: true,
    waits: true,
    prepare(call, context) {
      const { action, text } = call;
      const effect = action === 'start' || action === 'message' ? 'look' : 'read';
      return {
        intent: { tool: 'agent_chat', effect, subject: text ? `${action}: ${text}` : action, rules: ['agent_chat'] },
        execute: () => act(app, call, context),
      };
    },
  };
  return tool as RuntimeTool;
}
