import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { deferred } from '../../src/protocol/deferred.ts';
import { readTurns } from '../../src/traces/runs.ts';
import { call, delegate, hold } from '../support/coppice.ts';
import { chatAfter, write } from './support.ts';

const edit = (path, old, next) => call('edit', { path, old, new: next });
const LINES = 'one\n2\n3\n4\n5\n6\nseven\n';
const ORDERS = {
  FIRST: [write('a.txt', LINES), 'Wrote a.'],
  SECOND: [edit('a.txt', 'one', 'ONE'), write('b.txt', 'b\n'), 'Wrote b.'],
  THIRD: [write('c.txt', 'c\n'), 'Wrote c.'],
};
const threeTurns = (options) => chatAfter(['FIRST', 'SECOND', 'THIRD'], ORDERS, options);

describe('a chat', () => {
  test('goes back to a turn, sends the same bytes from there, and keeps its costs', async () => {
    const chat = await threeTurns();
    const { app, id } = chat;
    const { usage } = chat.agent(id);
    const before = chat.files();
    const preview = await app.rewind(id, { turn: 2, dryRun: true });
    expect(preview).toMatchObject({ done: false, message: 'SECOND', abandoned: { turns: 2, steps: 5, agents: 0 } });
    expect(preview.files.find(({ path }) => path === 'a.txt').patch).toContain('-ONE\n+one');
    expect(chat.files()).toEqual(before);

    expect((await app.rewind(id, { turn: 2 })).done).toBe(true);
    expect(chat.files()).toEqual({ 'a.txt': LINES });
    expect(chat.agent(id)).toMatchObject({ state: 'completed', usage });
    const sent = chat.requests.length;
    await chat.send('SECOND');
    expect(chat.requests[sent].body).toEqual(chat.requests[2].body);
    const history = await app.history(id);
    expect(history.turns.map(({ turn, files }) => [turn, files])).toEqual([
      [1, ['a.txt']],
      [2, ['a.txt', 'b.txt']],
    ]);
    expect(history.abandoned.map(({ turns }) => turns.map(({ text }) => text))).toEqual([['SECOND', 'THIRD']]);
  });

  test('loses the folders that were made for its files, and gets them back when the rewind is undone', async () => {
    const chat = await chatAfter(['FIRST'], { FIRST: [write('new/deep/a.txt', 'a'), 'Wrote a.'] });
    const folder = join(chat.app.store.chats.get(chat.id).folder, 'new');
    await chat.app.rewind(chat.id, { turn: 1 });
    expect(existsSync(folder)).toBe(false);
    await chat.app.undoRewind(chat.id);
    expect(existsSync(join(folder, 'deep/a.txt'))).toBe(true);
  });

  test('goes back to its first turn, and to nothing', async () => {
    const chat = await threeTurns();
    await chat.app.rewind(chat.id, { turn: 1 });
    expect(chat.files()).toEqual({});
    expect(chat.agent(chat.id).state).toBe('completed');
    await chat.send('FIRST');
    expect(chat.requests.at(-2).body).toEqual(chat.requests[0].body);
  });

  test('goes on from a step with the very request that it made there, which is no run of its own in a trace', async () => {
    const chat = await threeTurns();
    await chat.app.rewind(chat.id, { step: 4 });
    expect(Object.keys(chat.files())).toEqual(['a.txt']);
    expect(chat.agent(chat.id).state).toBe('stopped');
    expect(readTurns(chat.app.store, chat.id)).toHaveLength(3);
    await chat.resume();
    expect(chat.requests.at(-2).body).toEqual(chat.requests[3].body);
  });

  test("keeps the user's later edits, and with a conflict changes nothing", async () => {
    const chat = await threeTurns();
    chat.write('a.txt', LINES.replace('one', 'mine'));
    const before = chat.files();
    const refused = await chat.app.rewind(chat.id, { turn: 2 });
    expect(refused).toMatchObject({ done: false, conflicts: [{ path: 'a.txt' }] });
    expect(chat.files()).toEqual(before);
    expect(await chat.app.history(chat.id)).toMatchObject({ turns: { length: 3 }, undoable: undefined });

    chat.write('a.txt', LINES.replace('one', 'ONE').replace('seven', 'mine'));
    await chat.app.rewind(chat.id, { turn: 2 });
    expect(chat.files()).toEqual({ 'a.txt': LINES.replace('seven', 'mine') });
  });

  test.each([
    [
      'files',
      ['a.txt'],
      'Wrote c.',
      'The user rewound these files, taking back changes made in this conversation: a.txt, b.txt, c.txt',
    ],
    [
      'conversation',
      ['a.txt', 'b.txt', 'c.txt'],
      'Wrote a.',
      'still hold changes from the part that was removed: a.txt, b.txt, c.txt',
    ],
  ])('tells the model when only its %s went back', async (only, files, lastReply, notice) => {
    const chat = await threeTurns();
    await chat.app.rewind(chat.id, { turn: 2, only });
    expect(Object.keys(chat.files())).toEqual(files);
    await chat.send('NEXT');
    expect(chat.heard()).toContain(notice);
    expect(chat.requests.at(-1).messages.findLast(({ role }) => role === 'assistant').text).toBe(lastReply);
    // The turn that read the notice can go too, and so can the files that an earlier rewind left.
    await chat.app.rewind(chat.id, { turn: only === 'files' ? 4 : 2 });
    expect(chat.agent(chat.id).state).toBe('completed');
    await chat.app.rewind(chat.id, { turn: 1 });
    expect(chat.files()).toEqual({});
  });

  test('undoes its rewinds, newest first', async () => {
    const chat = await threeTurns();
    const { app, id } = chat;
    const states = [];
    const now = async () => [chat.files(), (await app.history(id)).steps, chat.agent(id).ending];
    for (const request of [{ turn: 3, only: 'files' }, { step: 4 }, { turn: 1 }]) {
      states.push(await now());
      await app.rewind(id, request);
    }
    for (const state of states.reverse()) {
      await app.undoRewind(id);
      expect(await now()).toEqual(state);
    }
    await expect(app.undoRewind(id)).rejects.toThrow('This chat has no rewind to undo.');
    await app.rewind(id, { turn: 1 });
    expect(chat.files()).toEqual({});
  });

  test('goes to and fro between an edited message and the one that it replaced', async () => {
    const chat = await chatAfter(['FIRST', 'SECOND'], ORDERS);
    const { app, id } = chat;
    const now = async () => [chat.files(), (await app.history(id)).turns.map(({ text }) => text)];
    const old = await now();
    await app.retry(id, { turn: 2, text: 'THIRD' });
    await app.settled(id);
    const edited = await now();
    expect(edited).toEqual([{ 'a.txt': LINES, 'c.txt': 'c\n' }, ['FIRST', 'THIRD']]);
    for (const state of [old, edited, old, edited, old]) {
      await app.undoRewind(id);
      expect(await now()).toEqual(state);
    }
    await app.rewind(id, { turn: 2 });
    expect(chat.files()).toEqual({ 'a.txt': LINES });
  });

  test("reads the history before an edited message from the provider's cache, and keeps its attachments", async () => {
    const chat = await chatAfter([`FIRST ${'word '.repeat(8000)}`], ORDERS);
    const { app, id } = chat;
    const upload = await app.input.upload('notes.txt', 'text/plain', Buffer.from('attached words'), []);
    await app.command(id, { type: 'message', agent: id, text: 'SECOND', attachments: [upload.id] });
    await app.settled(id);
    await app.retry(id, { turn: 2, text: 'OTHER' });
    await app.settled(id);
    expect(chat.heard()).toContain('attached words');
    const { usage } = app.store.records.standing(id).findLast(({ kind }) => kind === 'step');
    expect(usage.cacheReadTokens).toBeGreaterThan(10_000);
    expect(usage.inputTokens + usage.cacheWriteTokens).toBeLessThan(200);
  });

  test('is retried from a step with a note, on another model', async () => {
    const chat = await threeTurns();
    await chat.app.retry(chat.id, { step: 4, text: 'NOTE: no b', model: 'anthropic/claude-haiku-4-5' });
    await chat.app.settled(chat.id);
    expect(chat.requests.at(-1).model).toBe('claude-haiku-4-5');
    expect(
      chat.requests
        .at(-1)
        .messages.map(({ role }) => role)
        .slice(-3),
    ).toEqual(['assistant', 'tool', 'user']);
    expect(chat.heard()).not.toContain('b.txt');
  });

  test.each([
    [{ turn: 9 }, 'There is no turn 9. The chat has 3 turns.'],
    [{ step: 8 }, 'There is no step 8. The chat has 7 steps.'],
    [{ turn: 1, step: 1 }, 'Name one turn'],
    [{ turn: 2, text: ' ' }, 'The message is empty.'],
    [{ step: 2, model: 'nobody/nothing' }, 'nobody'],
  ])('refuses to retry %j, and changes nothing', async (request, message) => {
    const chat = await threeTurns();
    await expect(chat.app.retry(chat.id, request)).rejects.toThrow(message);
    expect(Object.keys(chat.files())).toHaveLength(3);
  });

  test("that is a fork goes back into what it carries, and leaves its original's files and record", async () => {
    const chat = await threeTurns();
    const fork = await chat.app.fork(chat.id);
    const { warnings } = await chat.app.retry(fork.id, { turn: 2, text: 'OTHER' });
    await chat.app.settled(fork.id);
    expect(warnings).toEqual([expect.stringContaining('before the fork')]);
    expect(chat.heard()).not.toContain('SECOND');
    expect((await chat.app.history(chat.id)).turns).toHaveLength(3);
    expect(Object.keys(chat.files())).toHaveLength(3);
  });
});

describe('sub-agents', () => {
  test('of the abandoned part stop, are forgotten, and come back with an undo, as does a queued message', async () => {
    const held = hold();
    const orders = {
      ...ORDERS,
      SPLIT: [delegate('KID')],
      KID: [write('kid.txt', 'k'), held.reply],
      LIST: [call('message_agent', { id: 'alder', message: 'Hi' })],
    };
    const chat = await chatAfter(['FIRST'], orders);
    const { app, id } = chat;
    await app.command(id, { type: 'message', agent: id, text: 'SPLIT' });
    await held.reached;
    await app.command(id, { type: 'stop', agent: id }).then(() => app.settled(id));
    app.store.records.post(id, { from: 'user', text: 'QUEUED' });
    const inbox = () => app.store.records.inbox(id).map(({ text, reports }) => text || reports[0].id);
    const unread = inbox().sort();
    await app.rewind(id, { turn: 2 });
    expect(chat.agent('KID')).toMatchObject({ abandoned: true, state: 'stopped' });
    expect(inbox()).toEqual([]);
    await expect(chat.send('Hi', chat.agent('KID').id)).rejects.toThrow('was abandoned by a rewind');
    await app.undoRewind(id);
    expect(inbox().sort()).toEqual(unread);
    expect(chat.agent('KID').abandoned).toBeUndefined();

    await app.rewind(id, { turn: 2 });
    await chat.send('LIST');
    expect(chat.heard()).toContain('Yours: none');
  });

  test('that are at work are stopped first', async () => {
    const held = hold();
    const chat = await chatAfter(
      ['SPLIT'],
      { SPLIT: [delegate('KID')], KID: [write('kid.txt', 'k'), held.reply] },
      { live: true },
    );
    await held.reached;
    const outcome = await chat.app.rewind(chat.id, { step: 1 });
    expect(outcome).toMatchObject({ done: true, stops: ['chat', 'alder'], abandoned: { agents: 1 } });
    expect(chat.files()).toEqual({});
    expect(chat.app.holds(chat.id)).toBe(false);
  });

  test("are retried alone: a sibling's edit stays, and the parent hears of it and gets the new result", async () => {
    const chat = await chatAfter(['SPLIT'], {
      SPLIT: [delegate(['LEFT', 'RIGHT'])],
      LEFT: [write('l1.txt', '1'), write('l2.txt', '2'), 'Left is done.'],
      RIGHT: [write('r.txt', 'r')],
      AGAIN: ['Left did better.'],
    });
    const left = chat.agent('LEFT');
    await chat.app.retry(left.id, { step: 2, text: 'AGAIN' });
    await chat.app.settled(chat.id);
    expect(Object.keys(chat.files())).toEqual(['l1.txt', 'r.txt']);
    expect(chat.heard()).toMatch(/The user rewound alder to before its step 2.*l2\.txt.*Left did better\./);
  });

  test('from an earlier step keep their work, and their result arrives once more', async () => {
    const { promise: later, resolve } = deferred();
    const chat = await chatAfter(['SPLIT'], {
      SPLIT: [delegate('KID', { background: true }), write('own.txt', 'o'), () => resolve() ?? 'Waiting.'],
      KID: [() => later.then(() => write('kid.txt', 'k')), 'What the kid found.'],
    });
    await chat.app.rewind(chat.id, { step: 2 });
    expect(Object.keys(chat.files())).toEqual(['kid.txt']);
    await chat.resume();
    expect(chat.heard().match(/What the kid found/g)).toHaveLength(1);
  });

  test('from an earlier turn forget a later follow-up', async () => {
    const chat = await chatAfter(['SPLIT', 'MORE'], {
      SPLIT: [delegate('KID', { continuable: true })],
      KID: [write('one.txt', '1')],
      MORE: [call('message_agent', { id: 'alder', message: 'FOLLOW' })],
      FOLLOW: [write('two.txt', '2')],
    });
    expect((await chat.app.history(chat.id)).turns.map(({ files }) => files)).toEqual([['one.txt'], ['two.txt']]);
    await chat.app.rewind(chat.id, { turn: 2 });
    expect(Object.keys(chat.files())).toEqual(['one.txt']);
    expect((await chat.app.history(chat.agent('KID').id)).turns).toHaveLength(1);
    expect(chat.app.store.records.inbox(chat.id)).toEqual([]);
    await chat.app.undoRewind(chat.id);
    expect((await chat.app.history(chat.agent('KID').id)).turns).toHaveLength(2);
  });

  test('in a private checkout go back there, and their merge goes with the step that made it', async () => {
    const chat = await chatAfter(
      ['START'],
      {
        SPLIT: [delegate('KID', { isolation: 'checkout' }), call('merge_agent', { id: 'alder' })],
        KID: [write('one.txt', '1'), write('two.txt', '2')],
      },
      { files: { 'base.txt': 'base' } },
    );
    const { app, id } = chat;
    const git = 'git init -q && git add . && git -c user.name=T -c user.email=t@example.com commit -qm base';
    execFileSync('sh', ['-c', git], { cwd: chat.workspace, env: chat.env });
    await chat.send('SPLIT');
    const kid = chat.agent('KID').id;
    await app.rewind(id, { step: 3 });
    expect(Object.keys(chat.files())).toEqual(['base.txt']);
    expect((await app.changes(kid)).canMerge).toBe(true);
    await app.undoRewind(id);
    expect(Object.keys(chat.files())).toEqual(['base.txt', 'one.txt', 'two.txt']);
    expect((await app.changes(kid)).canMerge).toBe(false);

    await app.rewind(kid, { step: 2 });
    expect((await app.changes(kid)).files.map(({ path }) => path)).toEqual(['one.txt']);
  });

  test('that were merged earlier do not stand in the way of going to and fro over their lines', async () => {
    const edit = (old, text) => call('edit', { path: 'a.txt', old, new: text });
    const chat = await chatAfter(
      ['START'],
      {
        SPLIT: [delegate('KID', { isolation: 'checkout' }), call('merge_agent', { id: 'alder' })],
        KID: [edit('base', 'fixed')],
        BREAK: [edit('fixed', 'broken')],
        MEND: [edit('broken', 'fixed')],
      },
      { files: { 'a.txt': 'base\n' } },
    );
    const { app, id } = chat;
    const git = 'git init -q && git add . && git -c user.name=T -c user.email=t@example.com commit -qm base';
    execFileSync('sh', ['-c', git], { cwd: chat.workspace, env: chat.env });
    for (const order of ['SPLIT', 'BREAK', 'MEND']) await chat.send(order);
    const seen = [];
    for (const go of [() => app.rewind(id, { turn: 4 }), () => app.rewind(id, { turn: 3 }), () => app.undoRewind(id)]) {
      expect((await go()).conflicts).toEqual([]);
      seen.push(chat.read('a.txt'));
    }
    expect(seen).toEqual(['broken\n', 'fixed\n', 'broken\n']);
  });
});
