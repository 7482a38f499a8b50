import * as z from 'zod/mini';
import { narrowest } from '../../protocol/access.ts';
import { isLive } from '../../protocol/agent.ts';
import type { Chat, Sender } from '../../protocol/chat.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Overrides } from '../../protocol/settings.ts';
import { accessOf } from '../../runtime/calls/gate.ts';
import { admit } from '../../runtime/delegation/roster.ts';
import type { Run } from '../../runtime/run/run.ts';
import type { CallContext, RuntimeTool } from '../../runtime/services.ts';
import { escaped } from '../../runtime/wording.ts';
import type { Chats } from '../chats.ts';
import { read } from './read.ts';

const MOST_AT_WORK = 4;
const LISTED = 50;

const text = z.optional(z.string());
const input = z.object({ action: z.enum(['start', 'message', 'read', 'list']), chat: text, text, title: text });
type Input = z.infer<typeof input>;

const startedBy = ({ session }: Run, limit = -1): Chat[] => session.store.chats.startedBy(session.chat.id, limit);
const senderFor = ({ session }: Run): Sender => ({ from: 'parent', unattended: !session.attended });
/** A call that is made again after a crash takes effect once. */
const commandIdOf = ({ call }: CallContext): string => `agent-chat-${call}`;

const list = (run: Run): string =>
  escaped(
    startedBy(run, LISTED)
      .map(({ id, title, state }) => `${id}: ${title} (${state})`)
      .join('\n') || 'You have started no chat.',
  );

function find(run: Run, id: string | undefined): Chat {
  const chat = id ? run.session.store.chats.get(id) : undefined;
  if (chat?.starter?.id === run.agent.id) return chat;
  throw new UserError(`Give "chat": the id of one that you started.\n${list(run)}`);
}

/** Each start or message gives a chat a new turn's budget, so each counts as a sub-agent's start. */
function makeRoom(run: Run, forChat?: string): void {
  // One that a crash cut goes on as soon as it is read.
  const atWork = startedBy(run).filter(({ id, state }) => id !== forChat && (isLive(state) || state === 'interrupted'));
  if (atWork.length >= MOST_AT_WORK) {
    throw new UserError(
      `At most ${MOST_AT_WORK} of your chats may be at work. Read one, which waits for it to finish.`,
    );
  }
  admit(run, 1, 0);
}

/** The starter's own settings and present access, without the way in which it goes about its own task. */
function settingsFor(run: Run): Overrides {
  return { ...run.session.chat.settings, mode: 'chat', model: run.agent.model, permissions: accessOf(run).mode };
}

async function start(chats: Chats, { text = '', title }: Input, context: CallContext): Promise<string> {
  const { run } = context;
  const { id, folder, title: name } = run.session.chat;
  const chat = await chats.start(
    {
      folder,
      text,
      title,
      settings: settingsFor(run),
      sender: senderFor(run),
      starter: { kind: 'chat', id, name },
      admit() {
        context.signal.throwIfAborted();
        makeRoom(run);
      },
    },
    commandIdOf(context),
  );
  return `Started the chat ${chat.id}.`;
}

async function message(chats: Chats, { chat: id, text = '' }: Input, context: CallContext): Promise<string> {
  const { run } = context;
  const chat = find(run, id);
  const [mine, its] = [accessOf(run), run.session.services.settings(chat.folder, chat.settings)];
  const isWider =
    narrowest(mine.mode, its.get('permissions')) !== its.get('permissions') ||
    its.get('allow').some((rule) => !mine.allow.includes(rule)) ||
    mine.deny.some((rule) => !its.get('deny').includes(rule));
  if (isWider) throw new UserError('Not sent: that chat now has wider access than you. Start a new one.');
  if (!chats.store.commands.outcome(commandIdOf(context))) makeRoom(run, chat.id);
  await chats.command(chat.id, { type: 'message', agent: chat.id, text, ...senderFor(run) }, commandIdOf(context));
  return 'Sent.';
}

export const agentChat = (chats: Chats): RuntimeTool<Input> => ({
  name: 'agent_chat',
  description: `Separate chats, which the user sees in the sidebar and can carry on. For a part of your own task, delegate instead. start: a new one that knows only text. message: send it text. read: wait for it to finish, and get its answer. At most ${MOST_AT_WORK} work at once.`,
  input,
  changes: false,
  waits: true,
  intent({ action, text = '' }) {
    const spends = action === 'start' || action === 'message';
    const subject = text ? `${action}: ${text}` : action;
    return { tool: 'agent_chat', effect: spends ? 'look' : 'read', subject, rules: ['agent_chat'] };
  },

  async run(call, context) {
    const { run } = context;
    if (run.parent) throw new UserError("Only a chat's own agent has this tool.");
    // Nothing here can be taken back, so it waits until the reply stands. Calls keep their order.
    const acted = run.spawning.then(async () => {
      await context.replyEnded;
      context.signal.throwIfAborted();
      if (call.action === 'start') return start(chats, call, context);
      return call.action === 'message' ? message(chats, call, context) : list(run);
    });
    run.spawning = acted.catch(() => {});
    const text = await acted;
    return { text: call.action === 'read' ? await read(chats, run, find(run, call.chat).id) : text };
  },
});
