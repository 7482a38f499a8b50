import { expect, test } from 'vitest';
import * as z from 'zod/mini';
import { call, delegate, hold, setUp } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';
import { exists, FULL, heard, lastOf, openApp, stopInMidReply, storedBytes, write } from './driving.ts';

const KEY = 'dummy-key-for-tests';
const OWN_KEY = 'dummy-key-of-my-endpoint';

test('no key that a user or a tool brings is stored or sent', async () => {
  const leaky = {
    ...{ name: 'leaky', description: 'Fails.', input: z.object({}), changes: false },
    prepare: () => ({
      intent: { tool: 'leaky', effect: 'read', subject: '', rules: [] },
      execute: () => Promise.reject(new Error(`Thrown ${KEY}`)),
    }),
  };
  const coppice = await setUp({
    env: { MINE_API_KEY: OWN_KEY },
    agents: { ROOT: [call('ask', { question: 'Which?' }), write('a.txt'), call('leaky', {}), 'Done.'] },
  });
  coppice.write('../home/settings.json', JSON.stringify({ 'providers.mine.baseUrl': `${coppice.server.origin}/v1` }));
  const live = openApp(coppice, { tools: [leaky] });
  const file = await live.app.input.upload(`${KEY}.env`, 'text/plain', Buffer.from(`Attached é ${KEY} ${OWN_KEY}`), []);
  const settings = { model: coppice.model };
  const { id } = await live.app.start({
    folder: coppice.workspace,
    text: `ROOT ${KEY}`,
    attachments: [file.id],
    settings,
  });
  await live.answer((await live.asked())[0], 'once', { reply: `Replied ${KEY}` });
  await live.answer((await live.asked())[0], 'deny', { reason: `Denied ${KEY}` });
  await live.app.rename(id, `Renamed ${KEY}`);
  await live.settled();

  for (const door of ['ROOT', 'Attached é', 'Replied', 'Denied', 'Thrown'])
    expect(heard(lastOf(coppice, 'ROOT'))).toContain(`${door} [provider key]`);
  expect(live.chat().title).toBe('Renamed [provider key]');
  expect(storedBytes(coppice)).not.toContain('dummy-key');
});

test('a file that holds a key is restored exactly, though no record or diff shows the key', async () => {
  const original = `KEY=${KEY}\nPORT=1\n`;
  const edits = [
    call('read', { path: '.env' }),
    call('edit', { path: '.env', old: 'PORT=1', new: 'PORT=2' }),
    'Edited.',
  ];
  const coppice = await setUp({
    files: { '.env': original },
    agents: { ROOT: [delegate('KID'), 'Done.'], KID: edits },
  });
  const live = openApp(coppice);
  await live.start({ permissions: 'full' });
  await live.settled();
  const { id } = live.agent('KID');
  const shown = JSON.stringify([await live.app.changes(id), live.store.records.after(0, -1)]);
  expect(shown).toContain('+PORT=2');
  expect(shown + JSON.stringify(await live.app.undo(id))).not.toContain(KEY);
  expect(coppice.read('.env')).toBe(original);
});

test("a key in a model's own words is not stored, and a call that holds one does not run", async () => {
  const knowing = { thinking: `So ${KEY}`, text: `See ${KEY}`, ...write('a.txt', KEY) };
  const coppice = await setUp({ agents: { ROOT: [knowing, delegate('KID'), `It is ${KEY}`], KID: [`Found ${KEY}`] } });
  const { code, result, stdout } = await coppice.run('ROOT', ...FULL, '--set', 'thinking=low').exited;
  expect([code, result]).toEqual([0, 'It is [provider key]']);
  expect(heard(lastOf(coppice, 'ROOT'))).toMatch(/Not run: it held a provider key[\s\S]*Found \[provider key\]/);
  expect(exists(coppice, 'a.txt')).toBe(false);
  expect(stdout + storedBytes(coppice)).not.toContain(KEY);
});

test.each([
  ['text', 3, 'So: dum'],
  ['text', 5, 'So: dum'],
  ['text', 7, 'So: [provider key] and '],
  ['thinking', 5, 'So: dum'],
])('a key in %s that has streamed for %i tokens is not on the live stream', async (kind, holdAfter, shown) => {
  const held = hold();
  const reply = { ...held.reply, [kind]: `So: ${KEY} and so on.`, holdAfter };
  const bench = await startWorkbench({ agents: { ROOT: [reply] } });
  const { id } = await bench.startChat('ROOT');
  const reader = await bench.stream({ [`record:${id}`]: 0 });
  await reader.until(({ records }) => records[id]?.draft === shown);
  held.release();
  await reader.until(({ records }) => records[id].entries.some(({ text }) => text === 'So: [provider key] and so on.'));
  expect(JSON.stringify(reader.updates)).not.toMatch(/dumm|my-key/);
});

test('a reply that is stopped in the middle of a key is stored without it', async () => {
  const coppice = await setUp({ agents: { ROOT: [{ ...hold(`So: ${KEY}`).reply, holdAfter: 5 }] } });
  const live = openApp(coppice);
  await stopInMidReply(live);
  expect(live.result('ROOT')).toBe('So: [provider key]');
  expect(storedBytes(coppice)).not.toContain('dummy-key');
});

test("a key in a setting's value reaches no record or browser", async () => {
  const bench = await startWorkbench({ agents: { ROOT: ['Done.'] } });
  const check = `K=${KEY} true`;
  const refused = await bench.run('ROOT', '--verify', check).exited;
  expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining('"goal.verify" holds a provider key')]);

  bench.write('../home/settings.json', JSON.stringify({ 'goal.verify': [check] }));
  const { done, stdout } = await bench.run('ROOT', ...FULL, '--set', 'mode=goal').exited;
  expect(done).toMatchObject({ state: 'failed', detail: expect.stringContaining('holds a provider key') });
  const body = { set: { 'checkout.setup': check } };
  expect((await bench.request(`PATCH /api/settings?chat=${done.id}`, { body })).status).toBe(400);
  expect((await bench.api('GET /settings')).values['goal.verify'].value).toEqual(['K=[provider key] true']);
  expect(stdout + storedBytes(bench)).not.toContain(KEY);
});
