import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { call, delegate, setUp } from '../support/coppice.ts';
import { bash, crash, exists, FULL, heard, holding, lastOf, news, openApp, set, together, write } from './driving.ts';

const UNSANDBOXED = set({ 'sandbox.enabled': false });
const verdictOf = ({ text, isError }) =>
  !isError ? 'yes' : /nobody is there/.test(text) ? 'asks' : /^Refused/.test(text) ? 'no' : text;

describe('modes', () => {
  test.each([
    ['read-only', ['yes', 'asks', 'no', 'no', 'no', 'no']],
    ['ask', ['yes', 'asks', 'asks', 'asks', 'asks', 'asks']],
    ['workspace', ['yes', 'asks', 'yes', 'asks', 'asks', 'asks']],
    ['full', ['yes', 'yes', 'yes', 'yes', 'yes', 'yes']],
  ])('%s holds for a sub-agent as the table says, with paths judged after symlinks', async (mode, expected) => {
    const calls = together(
      call('read', { path: 'a.txt' }),
      call('read', { path: 'link/b.txt' }),
      write('new.txt'),
      write('../outside/new.txt'),
      write('link/other.txt'),
      bash('true'),
    );
    const coppice = await setUp({
      files: { 'a.txt': 'alpha', '../outside/b.txt': 'beta' },
      agents: { ROOT: [delegate('CHILD'), 'Done.'], CHILD: [calls, 'Tried.'] },
    });
    symlinkSync(join(coppice.root, 'outside'), join(coppice.workspace, 'link'));
    const { code } = await coppice.run('ROOT', '--permissions', mode, ...UNSANDBOXED).exited;

    expect(lastOf(coppice, 'CHILD').toolResults.map(verdictOf)).toEqual(expected);
    expect(code).toBe(mode === 'full' ? 0 : 3);
    expect(['new.txt', 'link/new.txt', 'link/other.txt'].map((path) => exists(coppice, path))).toEqual(
      expected.slice(2, 5).map((verdict) => verdict === 'yes'),
    );
  });

  test.each([
    ['a read-only chat', {}, ['--permissions', 'read-only']],
    ['subagents.access=read-only', {}, [...FULL, ...set({ 'subagents.access': 'read-only' })]],
    ['the explore role', { agent: 'explore' }, FULL],
  ])('under %s nobody beneath writes, by tool, redirect or grandchild', async (_, options, flags) => {
    const tries = together(write('a.txt'), bash('echo x > b.txt'), bash('echo x > c.txt', { access: 'full' }));
    const coppice = await setUp({
      agents: {
        ROOT: [delegate('CHILD', options), 'Done.'],
        CHILD: [tries, delegate('LEAF'), 'Tried.'],
        LEAF: [tries, 'Tried.'],
      },
    });
    expect((await coppice.run('ROOT', ...flags, '--allow', 'write').exited).code).toBe(0);
    expect(['a.txt', 'b.txt', 'c.txt'].filter((path) => exists(coppice, path))).toEqual([]);
  });

  test('a role that merely lacks a tool may delegate to one that has it', async () => {
    const coppice = await setUp({
      files: { '.claude/agents/lead.md': '---\nname: lead\ndescription: Leads\ntools: Read, Task\n---\nLead.\n' },
      agents: {
        ROOT: [delegate('CHILD', { agent: 'lead' }), 'Done.'],
        CHILD: [delegate('LEAF'), 'Led.'],
        LEAF: [write('a.txt'), 'Wrote.'],
      },
    });
    await coppice.run('ROOT', '--permissions', 'workspace').exited;
    expect(exists(coppice, 'a.txt')).toBe(true);
  });

  test('an argument cannot widen a child, and the attempt is on record', async () => {
    const coppice = await setUp({
      agents: { ROOT: [delegate('CHILD', { permissions: 'full' }), 'Done.'], CHILD: [write('a.txt'), 'Tried.'] },
    });
    const { code, events } = await coppice.run('ROOT').exited;
    expect([code, exists(coppice, 'a.txt')]).toEqual([3, false]);
    expect(events).toContainEqual(
      expect.objectContaining({ type: 'note', text: expect.stringContaining('permissions') }),
    );
  });

  test('with subagents.approvals=never a child works within its rules and asks nothing', async () => {
    const coppice = await setUp({
      agents: { ROOT: [delegate('CHILD'), 'Done.'], CHILD: [together(write('a.md'), write('b.txt')), 'Tried.'] },
    });
    const flags = ['--wait-for-approvals', '--allow', 'write(*.md)', ...set({ 'subagents.approvals': 'never' })];
    expect((await coppice.run('ROOT', ...flags).exited).code).toBe(0);
    expect(lastOf(coppice, 'CHILD').toolResults.map(verdictOf)).toEqual(['yes', 'no']);
  });

  test('tightening the chat applies from the very next call, even to one that is being approved', async () => {
    const second = holding(write('b.txt'));
    const coppice = await setUp({
      agents: {
        ROOT: [delegate(['CHILD', 'ASKS']), 'Done.'],
        CHILD: [write('a.txt'), second.reply, 'Tried.'],
        ASKS: [write('../c.txt'), 'Tried.'],
      },
    });
    const live = openApp(coppice);
    await live.start({ permissions: 'workspace' });
    const [[question]] = await Promise.all([live.asked(), second.reached]);
    await live.configure({ permissions: 'read-only' });
    second.release();
    await live.answer(question, 'once');
    await live.settled();
    expect(['a.txt', 'b.txt', '../c.txt'].filter((path) => exists(coppice, path))).toEqual(['a.txt']);
  });

  test('widening the chat leaves a sub-agent at work as it was, and both the chat and its next question say so', async () => {
    const coppice = await setUp({
      agents: { ROOT: [delegate('CHILD'), 'Done.'], CHILD: [write('a.txt'), write('b.txt'), 'Tried.'] },
    });
    const live = openApp(coppice);
    const record = (name) => live.store.records.page(live.agent(name).id);
    await live.start({ permissions: 'ask' });
    const [first] = await live.asked();
    expect(first.question.intent.warning).toBeUndefined();
    await live.configure({ permissions: 'full' });
    expect(record('ROOT').at(-1).text).toMatch(/^Full access applies to .* keep the access that they started with/);
    await live.answer(first, 'once');
    const [second] = await live.asked();
    expect(second.question.intent.warning).toMatch(/set to Full access, but .* started with: Ask/);
    await live.answer(second, 'deny');
    await live.settled();
    const results = record('CHILD').filter(({ kind }) => kind === 'result');
    expect(results.map(({ denied }) => denied)).toEqual([undefined, true]);
  });

  test("a folder's own settings widen nothing until it is trusted", async () => {
    const coppice = await setUp({
      files: { '.coppice/settings.json': JSON.stringify({ permissions: 'full', allow: ['write'] }) },
      agents: { ROOT: [write('a.txt'), 'Tried.'] },
    });
    expect([(await coppice.run('ROOT').exited).code, exists(coppice, 'a.txt')]).toEqual([3, false]);
    expect([(await coppice.run('ROOT', '--trust').exited).code, exists(coppice, 'a.txt')]).toEqual([0, true]);
  });

  test("a provider's key reaches no command", async () => {
    const coppice = await setUp({ agents: { ROOT: [bash('env'), 'Done.'] } });
    await coppice.run('ROOT', ...FULL).exited;
    expect(news(lastOf(coppice, 'ROOT'))).toContain('PATH=');
    expect(news(lastOf(coppice, 'ROOT'))).not.toContain(coppice.env.ANTHROPIC_API_KEY);
  });

  test('a write based on a stale read is refused, naming the sibling that changed the file', async () => {
    const late = holding(write('a.txt', 'late'));
    const read = call('read', { path: 'a.txt' });
    const coppice = await setUp({
      files: { 'a.txt': 'old' },
      agents: {
        ROOT: [delegate(['EARLY', 'LATE']), 'Done.'],
        EARLY: [read, () => late.reached.then(() => write('a.txt', 'early')), 'Wrote.'],
        LATE: [read, late.reply, 'Tried.'],
      },
    });
    const run = coppice.run('ROOT', ...FULL);
    await run.event({ name: 'EARLY', state: 'completed' });
    late.release();
    await run.exited;
    expect([coppice.read('a.txt'), news(lastOf(coppice, 'LATE'))]).toEqual([
      'early',
      expect.stringContaining('alder (EARLY)'),
    ]);
  });
});

describe('approvals', () => {
  const append = (line) => bash(`echo ${line} >> log`);
  const WAITING = ['--wait-for-approvals', ...UNSANDBOXED];

  test.each([false, true])(
    'one from two levels down names its path and command (background: %s)',
    async (background) => {
      const coppice = await setUp({
        agents: {
          ROOT: ({ step }) => (step ? 'Done.' : delegate('CHILD', { background })),
          CHILD: [delegate('LEAF'), 'Child.'],
          LEAF: [append('leaf'), 'Leaf.'],
        },
      });
      const run = coppice.run('ROOT', ...WAITING);
      const question = await run.event({ type: 'approval' });
      expect(question).toMatchObject({
        path: ['Chat', 'CHILD (alder)', 'LEAF (birch)'],
        question: { intent: { subject: 'echo leaf >> log' } },
      });
      expect((await coppice.cli('approve', question.id)).code).toBe(0);
      expect([(await run.exited).code, coppice.read('log')]).toEqual([0, 'leaf\n']);
    },
  );

  test('twin calls with the same id are two questions, and answering one repeats nothing else', async () => {
    const twin = (request) => ({ toolCalls: [{ ...append(news(request)).toolCalls[0], id: 'same' }] });
    const coppice = await setUp({
      agents: {
        ROOT: [together(write('own.txt'), delegate(['TWIN-1', 'TWIN-2', 'OTHER'])), 'Done.'],
        TWIN: [twin, 'Twin.'],
        OTHER: ['Other.'],
      },
    });
    const live = openApp(coppice);
    await live.start({ permissions: 'workspace', 'sandbox.enabled': false });
    const [first, second] = await live.asked(2);
    await live.answer(first, 'once');
    await live.until(() => live.store.agents.get(first.agentId).state === 'completed');
    expect(live.store.approvals.pending()).toEqual([second]);
    await expect(live.answer(first, 'deny')).rejects.toThrow('no longer waiting');
    await live.answer(second, 'once');
    await live.settled();

    expect(coppice.read('log').split('\n').sort()).toEqual(['', 'TWIN-1', 'TWIN-2']);
    expect(coppice.requests).toHaveLength(7);
  });

  test.each([
    ['approve', [], 'once\n', 'exit'],
    ['deny', ['--reason', 'Not on Fridays.'], '', 'Not on Fridays.'],
  ])('%s after a crash settles exactly the stored call', async (verb, flags, log, told) => {
    const coppice = await setUp({
      files: { log: '' },
      agents: { ROOT: [delegate('CHILD'), 'Done.'], CHILD: [bash('echo once >> log; echo exit'), 'Child.'] },
    });
    const run = coppice.run('ROOT', ...WAITING);
    const { id } = await run.event({ type: 'approval' });
    await crash(run);
    expect((await coppice.cli(verb, id, ...flags)).code).toBe(0);
    expect((await coppice.resume().exited).code).toBe(0);

    expect(coppice.read('log')).toBe(log);
    expect(coppice.requestsOf('CHILD').map(news)).toEqual(['CHILD', expect.stringContaining(told)]);
  });

  test('a question from before a crash is taken back once its call no longer needs it', async () => {
    const after = holding({ text: 'Done.' });
    const coppice = await setUp({ agents: { ROOT: [write('a.txt'), after.reply] } });
    const run = coppice.run('ROOT', ...WAITING);
    await run.event({ type: 'approval' });
    await crash(run);
    coppice.resume(...FULL);
    await after.reached;
    expect((await coppice.show()).approvals).toEqual([]);
  });

  test('allowing for the chat also answers the others that it covers, and later ones', async () => {
    const coppice = await setUp({
      agents: {
        ROOT: [delegate(['KID-1', 'KID-2']), write('out/later.txt'), 'Done.'],
        KID: [(request) => write(`out/${news(request)}`), 'Wrote.'],
      },
    });
    const live = openApp(coppice);
    await live.start();
    await live.answer((await live.asked(2))[0], 'chat');
    await live.settled();
    expect(['KID-1', 'KID-2', 'later.txt'].map((name) => exists(coppice, `out/${name}`))).toEqual([true, true, true]);
  });

  test('an approval does not follow a path that has become a link meanwhile', async () => {
    const coppice = await setUp({ agents: { ROOT: [write('sub/a.txt'), 'Done.'] } });
    const live = openApp(coppice);
    await live.start();
    const [inside] = await live.asked();
    mkdirSync(join(coppice.root, 'outside'));
    symlinkSync(join(coppice.root, 'outside'), join(coppice.workspace, 'sub'));
    await live.answer(inside, 'once');
    const [outside] = await live.asked();
    expect(outside.question.intent.effect).toBe('outside');
    await live.answer(outside, 'deny');
    await live.settled();
    expect([exists(coppice, 'sub/a.txt'), heard(lastOf(coppice, 'ROOT'))]).toEqual([
      false,
      expect.stringContaining('denied'),
    ]);
  });
});
