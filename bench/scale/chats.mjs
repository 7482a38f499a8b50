// Chats in each state that a timed command or route needs, and the model's script for them.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

const call = (name, input) => ({ toolCalls: [{ name, input }] });
const task = (prompt, more) => ({ description: 'Part', prompt, ...more });
const FIRST_REPLIES = {
  HOLD: () => ({ text: 'Still going.', holdAfter: 1, release: new Promise(() => {}) }),
  ASK: () => call('ask', { question: 'Which one?' }),
  WRITE: () => call('write', { path: `${randomUUID()}.txt`, content: 'New.\n' }),
  JOB: () => call('bash', { command: 'echo Started', background: true }),
  COMMAND: () => call('bash', { command: 'true' }),
  COMMANDS: () => call('delegate', { tasks: Array(20).fill(task('COMMAND')) }),
  CHECKOUT: () => call('delegate', task('WRITE', { isolation: 'checkout' })),
};

export function script({ messages }) {
  const unanswered = messages.slice(messages.findLastIndex(({ role }) => role !== 'user') + 1);
  const cue = unanswered.flatMap(({ text }) => text.split(/\W/)).find((word) => Object.hasOwn(FIRST_REPLIES, word));
  return cue ? FIRST_REPLIES[cue]() : { text: 'Done.' };
}

export async function chatsOn({ request }) {
  async function until(path, find) {
    for (;;) {
      const found = find(await request(path));
      if (found) return found;
      await sleep(10);
    }
  }
  const settings = (permissions = 'workspace') => ({ model: 'custom/mock', permissions });
  const start = async (text, mode) => (await request('/chats', 'POST', { text, settings: settings(mode) })).id;
  const settled = (id) => until(`/chats/${id}`, ({ holder }) => !holder && id);
  const firstChild = async (id) => (await request(`/chats/${id}/agents`))[1].id;
  const wide = (await request('/chats')).findLast(({ title }) => title === 'Wide').id;
  const checkout = async () => firstChild(await settled(await start('CHECKOUT')));
  return {
    wide,
    child: await firstChild(wide),
    settings: settings(),
    start,
    settled,
    checkout,
    async merged() {
      const id = await checkout();
      await request(`/agents/${id}/merge`, 'POST', {});
      return id;
    },
    async approval(text) {
      const id = await start(text, 'ask');
      return (await until('/approvals', (all) => all.find(({ chatId }) => chatId === id))).id;
    },
  };
}
