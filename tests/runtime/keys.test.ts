import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as z from 'zod/mini';
import { call, delegate, setUp } from '../support/coppice.ts';
import { heard, lastOf, openApp, write } from './driving.ts';

const KEY = 'dummy-key-for-tests';
const OWN_KEY = 'dummy-key-of-my-endpoint';

/** The database with its log, so also what was stored and then removed. */
const storedBytes = ({ home }) =>
  readdirSync(home)
    .filter((name) => name.startsWith('coppice.db'))
    .map((name) => readFileSync(join(home, name), 'latin1'))
    .join('');

test('no key that a user or a tool brings is stored or sent', async () => {
  const leaky = {
    ...{ name: 'leaky', description: 'Fails.', input: z.object({}), changes: false },
    intent: () => ({ tool: 'leaky', effect: 'read', subject: '', rules: [] }),
    run: () => Promise.reject(new Error(`Thrown ${KEY}`)),
  };
  const coppice = await setUp({
    env: { MINE_API_KEY: OWN_KEY },
    agents: { ROOT: [call('ask', { question: 'Which?' }), write('a.txt'), call('leaky', {}), 'Done.'] },
  });
  coppice.write('../home/settings.json', JSON.stringify({ 'providers.mine.baseUrl': `${coppice.server.origin}/v1` }));
  const live = openApp(coppice, { tools: [leaky] });
  const file = await live.app.upload(`${KEY}.env`, 'text/plain', Buffer.from(`Attached é ${KEY} ${OWN_KEY}`));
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
