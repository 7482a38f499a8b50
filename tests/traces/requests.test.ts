import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call, delegate } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';
import { agentsOf, entriesOf, finish, withDatabase } from './support.ts';

/** Expects each request that the model server got to be rebuilt byte for byte, and gives the steps. */
async function expectRebuilt(bench, ...chats) {
  const steps = new Map();
  for (const id of chats) {
    for (const agent of Object.values(await agentsOf(bench, id))) {
      for (const step of await entriesOf(bench, agent.id, 'step')) steps.set(step.id, step);
    }
  }
  const rebuilt = await Promise.all([...steps.keys()].map((id) => bench.api(`GET /entries/${id}/request`)));
  expect(rebuilt.map(({ body }) => body).sort()).toEqual(bench.requests.map(({ raw }) => String(raw)).sort());
  for (const request of rebuilt)
    expect(request).toMatchObject({ exact: true, host: new URL(bench.server.origin).host });
  return [...steps.values()];
}

test.each([
  ['anthropic', 'anthropic/claude-sonnet-4-5'],
  ['chat', 'deepseek/deepseek-chat'],
  ['responses', 'openai/gpt-5'],
  ['gemini', 'google/gemini-2.5-pro'],
])('every request of a tree on the %s wire is rebuilt as it was sent', async (_, model) => {
  let tries = 0;
  const bench = await startWorkbench({
    env: { DEEPSEEK_API_KEY: 'dummy', OPENAI_API_KEY: 'dummy', GEMINI_API_KEY: 'dummy' },
    files: { 'a.txt': 'älpha 😀' },
    script({ messages, step }) {
      const last = messages.at(-1);
      if (last.role === 'tool') return 'Read it.';
      if (/CHILD|FORK/.test(last.text)) {
        return tries++
          ? { thinking: 'Look.', ...call('read', { path: 'a.txt' }) }
          : { text: 'Half a reply', dropAfter: 1 };
      }
      const tasks = [...delegate('CHILD').toolCalls, ...delegate('FORK', { context: 'fork' }).toolCalls];
      return step ? 'More.' : { thinking: 'Split it.', toolCalls: tasks };
    },
  });
  // So long that each request is written over the one before it.
  const id = await finish(bench, `ROOT ${'Lång 😀 '.repeat(7000)}`, { model, thinking: 'high' });
  bench.write('AGENTS.md', 'New instructions, so a new prefix.');
  const fork = await bench.api(`POST /chats/${id}/fork`, {});
  for (const chat of [id, fork.id]) {
    await bench.command(chat, { type: 'configure', set: { thinking: 'low' } });
    await bench.command(chat, { type: 'message', agent: chat, text: 'Again' });
    await bench.until(chat, 'completed');
  }
  const steps = await expectRebuilt(bench, id, fork.id);
  expect(Buffer.byteLength(bench.requests[0].raw)).toBeGreaterThan(2 ** 16);
  expect(steps.map(({ finish }) => finish)).toContain('broken');
});

test('so are excerpts, cleared output, compactions and the requests after them', async () => {
  let reads = 0;
  let refused = false;
  const lines = (count) =>
    Array.from({ length: count }, (_, line) => `Line ${line} of a file with a few words.`).join('\n');
  const bench = await startWorkbench({
    wire: 'chat',
    files: { '0.txt': lines(1500), ...Object.fromEntries([1, 2, 3, 4, 5].map((n) => [`${n}.txt`, lines(300)])) },
    script({ messages }) {
      if (/notes/.test(messages.at(-1).text) && !/replaced by/.test(messages.at(-1).text)) return 'My summary.';
      if (reads < 6) return { text: reads > 2 ? lines(400) : '', ...call('read', { path: `${reads++}.txt` }) };
      if (refused) return 'Done.';
      refused = true;
      return {
        status: 400,
        body: { error: { code: 'context_length_exceeded', message: 'maximum context length exceeded' } },
      };
    },
  });
  const id = await finish(bench, 'ROOT', { 'providers.custom.contextWindow': 16_000 });
  const compactions = (await expectRebuilt(bench, id)).filter(({ purpose }) => purpose);
  expect(new Set(compactions.map(({ sent }) => sent.whole))).toEqual(new Set([true, undefined]));
  expect(await entriesOf(bench, id, 'fit')).not.toEqual([]);
  expect((await entriesOf(bench, id, 'epoch')).some(({ cleared }) => cleared)).toBe(true);
});

test('a call of the demo model says why it has no request', async () => {
  const bench = await startWorkbench();
  const { id } = await bench.startChat('Hello', { model: 'demo' });
  const stream = await bench.stream({ [`record:${id}`]: 0 });
  const step = await stream.until(({ records }) => records[id]?.entries.find(({ kind }) => kind === 'step'));
  expect((await bench.request(`GET /api/entries/${step.id}/request`)).json.error.message).toMatch('demo model');
});

test('a rebuilt request that differs is not called exact, even at the same length', async () => {
  const bench = await startWorkbench({ agents: { ROOT: ['Done.'] } });
  const [step] = await entriesOf(bench, await finish(bench, 'ROOT'), 'step');
  withDatabase(join(bench.home, 'coppice.db'), (db) =>
    db.exec("UPDATE entries SET body = replace(body, 'ROOT', 'BOOT')"),
  );
  expect(await bench.api(`GET /entries/${step.id}/request`)).toMatchObject({
    body: expect.stringContaining('BOOT'),
    exact: false,
  });
});
