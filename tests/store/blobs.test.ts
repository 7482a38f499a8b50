import { expect, onTestFinished, test } from 'vitest';
import { openStore } from '../../src/app/open-store.ts';
import { setUp } from '../support/coppice.ts';

test('a file version goes with the last edit or attachment that has it', async () => {
  const store = openStore((await setUp()).env);
  onTestFinished(() => store.close());
  const { chats, files, db } = store;
  const kept = () => db.all('SELECT content FROM blobs ORDER BY content').map(({ content }) => String(content));
  const edit = (chat, before, after) => {
    const versions = { before: before && Buffer.from(before), after: Buffer.from(after) };
    files.keepEdit(chat, { agentId: chat, path: '/a.txt', via: 'tool', ...versions });
  };
  const upload = (text) => files.upload('a.txt', 'text/plain', Buffer.from(text)).id;
  for (const id of ['first', 'second']) chats.create({ id, folder: '/', title: id, settings: {} });
  edit('first', null, 'own');
  edit('first', 'own', 'shared');
  edit('first', 'shared', 'attached');
  edit('second', 'shared', 'later');
  files.claim(upload('attached'), 'second');
  upload('unsent');

  chats.delete('first');
  expect(kept()).toEqual(['attached', 'later', 'shared', 'unsent']);
  chats.delete('second');
  expect(kept()).toEqual(['unsent']);
  files.dropUnclaimed(Infinity);
  expect(kept()).toEqual([]);
});

test('a large file is kept in parts, read back whole, and dropped with its last use', async () => {
  const store = openStore((await setUp()).env);
  onTestFinished(() => store.close());
  const { db, files, chats } = store;
  const before = Buffer.alloc(3 << 20, 'whole parts ');
  const after = Buffer.alloc((2 << 20) + 5, 'and a rest ');
  const edit = { agentId: 'a', path: '/large', via: 'merge', before, after };
  await files.stageEdit(edit);
  // It takes what was staged for a crash's leavings.
  chats.delete('another');
  files.keepEdit('a', edit);

  const [kept] = await files.withContents(files.edits('a', 'a', 'merge'));
  expect([kept.before.equals(before), kept.after.equals(after)]).toEqual([true, true]);
  expect(files.lastEdit('/large').after.equals(after)).toBe(true);
  chats.delete('a');
  expect(db.all('SELECT hash FROM blob_parts')).toEqual([]);
});
