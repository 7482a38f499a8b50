// What the runtime's tests add to ../support/coppice.ts: ways to script and read a conversation, and a long-lived app.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { createApp } from '../../src/app/app.ts';
import { call, hold } from '../support/coppice.ts';

export const FULL = ['--permissions', 'full'];
export const set = (settings) => Object.entries(settings).flatMap(([key, value]) => ['--set', `${key}=${value}`]);

export const task = (marker, options = {}) => ({ description: marker, prompt: marker, ...options });
export const write = (path, content = 'written') => call('write', { path, content });
export const bash = (command, options = {}) => call('bash', { command, ...options });
export const look = (pattern = '*') => call('glob', { pattern });
/** One reply that makes the calls of all of these. */
export const together = (...replies) => ({ toolCalls: replies.flatMap((reply) => reply.toolCalls) });
/** Answers each request with the next of these, and then keeps to the last. */
export const inTurn = (...replies) => {
  let next = 0;
  return (request) => {
    const reply = replies[Math.min(next++, replies.length - 1)];
    return typeof reply === 'function' ? reply(request) : reply;
  };
};
/** Like `hold`, for a reply of any kind. It is held just before its ending, unless it says where. */
export function holding(reply) {
  const held = hold();
  const { onHold, release } = held.reply;
  return { ...held, reply: { holdAfter: Infinity, ...reply, onHold, release } };
}
export const refusal = (status, type, message, headers = {}) => {
  return { status, headers, body: { type: 'error', error: { type, message } } };
};

/** All that a request tells the model, without its own replies. */
export const heard = ({ messages }) =>
  messages.flatMap(({ role, text }) => (role === 'assistant' ? [] : text)).join('\n');
/** What it tells the model since its last reply. */
export const news = ({ messages }) =>
  heard({ messages: messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1) });
/** The sub-agents' results in a request, each with its attributes and `text`. */
export const reportsIn = (request) =>
  [...heard(request).matchAll(/<result ([^\n]*)>\n([\s\S]*?)\n<\/result>/g)].map(([, head, text]) => ({
    ...Object.fromEntries([...head.matchAll(/(\w+)="([^"]*)"/g)].map(([, key, value]) => [key, value])),
    text,
  }));
export const lastOf = (coppice, agent) => coppice.requestsOf(agent).at(-1);
export const toolsOf = (request) => request.tools.map(({ name }) => name);
export const exists = (coppice, path) => existsSync(join(coppice.workspace, path));
export const everyone = (agent) => [agent, ...agent.children.flatMap(everyone)];

/** The most requests among these that the server was answering at one moment. */
export function peak(requests) {
  const spans = requests.map(({ entry }) => [entry.start, entry.end ?? entry.aborted ?? Infinity]);
  return Math.max(...spans.map(([at]) => spans.filter(([start, end]) => start <= at && at < end).length));
}

/** Each request must begin with all of the one before. Only the marks for the provider's cache may move. */
export function expectGrowth(requests) {
  const bytes = (value) => JSON.stringify(value, (key, each) => (key === 'cache_control' ? undefined : each));
  const flat = ({ body }) => bytes([body.system, body.tools]) + bytes(body.messages).replace(/[\]}]+$/, '');
  expect(requests.length).toBeGreaterThan(1);
  for (const [index, before] of requests.slice(0, -1).map(flat).entries()) {
    expect(flat(requests[index + 1]).slice(0, before.length)).toBe(before);
  }
}

/** Whether the process whose id a command wrote to this file still runs. */
export function stillRuns(coppice, pidFile) {
  const pid = Number(coppice.read(pidFile));
  try {
    process.kill(pid, 0);
    return !existsSync('/proc/self') || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

/** Nothing tells of what a command does while it runs, so this looks. */
export const fileAppears = (coppice, name) =>
  expect
    .poll(() => readdirSync(coppice.workspace).includes(name) && coppice.read(name), { timeout: 30_000 })
    .toBeTruthy();

export async function crash(run) {
  run.signal('SIGKILL');
  await run.exited;
}

/** Coppice as a server holds it, in this process. Agents are named by their marker; the chat's own is `ROOT`. */
export function openApp(coppice, { attended = true, kind = 'serve', ...options } = {}) {
  const app = createApp({ env: coppice.env, kind, attended, ...options });
  const { store } = app;
  let closing;
  const close = () => {
    closing ??= app.close();
    return closing;
  };
  onTestFinished(close);
  store.watch();

  const chat = () => store.chats.list()[0];
  const agents = () => (chat() ? store.agents.inChat(chat().id) : []);
  const agent = (name) => agents().find((each) => (name === 'ROOT' ? !each.parentId : each.name === name));
  const until = (find) =>
    new Promise((resolve) => {
      const look = () => {
        const found = find();
        if (!found) return;
        store.off('commit', look).off('foreign', look);
        resolve(found);
      };
      store.on('commit', look).on('foreign', look);
      look();
    });
  const command = (type, name, rest) => app.command(chat().id, { type, agent: agent(name).id, ...rest });

  return {
    ...{ app, store, close, chat, agents, agent, until, command },
    start: (settings = {}, text = 'ROOT') =>
      app.start({ folder: coppice.workspace, text, settings: { model: coppice.model, ...settings } }),
    send: (name, text) => command('message', name, { text }),
    configure: (settings) => app.command(chat().id, { type: 'configure', set: settings }),
    /** Resolves once the agent has this state, or waits or has ended for this reason. */
    reaches: (name, stateOrReason) => until(() => [agent(name)?.state, agent(name)?.reason].includes(stateOrReason)),
    /** Resolves to the open questions, once there are this many. */
    asked: (count = 1) => until(() => store.approvals.pending().length >= count && store.approvals.pending()),
    answer: ({ id, chatId }, verdict, rest) =>
      app.command(chatId, { type: 'answer', approval: id, answer: { verdict, ...rest } }),
    result: (name) => store.records.report(agent(name).ending).result,
    endings: (name) => store.records.page(agent(name).id).filter(({ kind }) => kind === 'ending'),
    async settled() {
      await app.settled(chat().id);
      return agent('ROOT');
    },
  };
}

/** Starts the chat of an `openApp`, and stops it as soon as its reply streams. */
export async function stopInMidReply(live) {
  const streaming = new Promise((resolve) => live.app.onDelta(resolve));
  await live.start();
  await streaming;
  await live.command('stop', 'ROOT');
  await live.settled();
}

/** The home's databases with their logs, so also what was stored and then removed. */
export const storedBytes = ({ home }) =>
  readdirSync(home)
    .filter((name) => name.includes('.db'))
    .map((name) => readFileSync(join(home, name), 'latin1'))
    .join('');
