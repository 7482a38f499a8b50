import * as z from 'zod/mini';
import type { Approval, Chat, Job } from '../chat.ts';
import type { Attachment } from '../record.ts';
import type { Overrides } from '../settings.ts';
import { agent, state } from './agents.ts';
import { flag, maybe, named, number, outline, text, texts, whole, words } from './parts.ts';
import { change, overrides } from './settings.ts';
import type * as View from './views.ts';
import { MESSAGE_ATTACHMENTS, PAGE_CHATS } from './views.ts';

export const chat = named<Chat>(
  'Chat',
  z.object({
    id: text,
    folder: text,
    title: text,
    state,
    asking: number,
    settings: outline<Overrides>(z.record(text, z.unknown())),
    turn: z.object({
      startedAt: number,
      named: texts,
      starts: number,
      usd: number,
      tokens: number,
      unpricedTokens: number,
      topUps: number,
      unattended: maybe(flag),
    }),
    starter: maybe(z.object({ kind: z.enum(['routine', 'chat']), id: text, name: text })),
    outOfFundsAt: maybe(number),
    createdAt: number,
    updatedAt: number,
    holder: maybe(z.object({ pid: number, kind: z.enum(['run', 'serve']), reachable: flag })),
  }),
);

const approval = named<Approval>(
  'Approval',
  z.object({
    id: text,
    chatId: text,
    agentId: text,
    path: texts,
    question: outline<Approval['question']>(z.looseObject({ kind: text })),
    createdAt: number,
  }),
);

const job = named<Job>(
  'Job',
  z.object({
    id: number,
    chatId: text,
    agentId: text,
    command: text,
    log: text,
    startedAt: number,
    endedAt: maybe(number),
    exit: maybe(z.nullable(number)),
  }),
);

const jobLog = named<View.JobLog>('JobLog', z.object({ text, size: number, changedAt: maybe(number) }));

export const attachment = named<Attachment>(
  'Attachment',
  z.object({ id: text, name: text, mediaType: text, size: number }),
);

const attachments = maybe(z.array(text).check(z.maxLength(MESSAGE_ATTACHMENTS)));

const answer = z.strictObject({
  // `unanswered` and `withdrawn` are the runtime's to say.
  verdict: z.enum(['once', 'chat', 'project', 'deny']),
  rules: maybe(z.array(text)),
  reason: maybe(text),
  reply: maybe(text),
});

const command = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('message'), agent: text, text, attachments }),
  z.strictObject({ type: z.literal('resume'), agent: text, model: maybe(text) }),
  z.strictObject({ type: z.literal('interrupt'), agent: text }),
  z.strictObject({ type: z.literal('stop'), agent: text }),
  z.strictObject({ type: z.literal('kill') }),
  z.strictObject({ type: z.literal('end_job'), job: z.int() }),
  z.strictObject({ type: z.literal('answer'), approval: text, answer }),
  z.strictObject({ type: z.literal('configure'), ...change }),
]);

export const CHAT_ROUTES = {
  'GET /chats': {
    about: 'Chats, newest first. `before` is the `updatedAt` of the last one on the page before',
    query: z.strictObject({ folder: maybe(text), before: whole(), limit: whole(1, PAGE_CHATS) }),
    returns: z.array(chat),
  },
  'POST /chats': {
    about: "Start a chat with its first message, by default in the server's folder",
    body: z.strictObject({ folder: maybe(text), text, attachments, settings: maybe(overrides) }),
    returns: chat,
  },
  'GET /chats/:id': { about: 'One chat', returns: chat },
  'PATCH /chats/:id': { about: 'Rename a chat', body: z.strictObject({ title: words.check(z.maxLength(200)) }) },
  'DELETE /chats/:id': { about: 'Stop a chat and delete it' },
  'POST /chats/:id/fork': { about: "A new chat with this one's history and settings", returns: chat },
  'POST /chats/:id/commands': { about: 'Message, resume, interrupt, stop, kill, answer or configure', body: command },
  'GET /chats/:id/agents': { about: "The chat's agents, parents first", returns: z.array(agent) },
  'GET /chats/:id/jobs': { about: "The chat's background commands", returns: z.array(job) },
  'GET /chats/:id/jobs/:job/log': { about: "The end of a background command's output", returns: jobLog },
  'GET /approvals': { about: 'What waits for an answer in any chat, oldest first', returns: z.array(approval) },
};
