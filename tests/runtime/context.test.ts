import { statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { call, delegate, hold, setUp } from '../support/coppice.ts';
import {
  bash,
  expectGrowth,
  FULL,
  heard,
  inTurn,
  lastOf,
  look,
  news,
  openApp,
  refusal,
  reportsIn,
  set,
  task,
  together,
  toolsOf,
} from './driving.ts';

const WINDOW = 16_000;
const SMALL = set({ 'providers.anthropic.contextWindow': WINDOW });
const thinking = 'Let me think.';
const isFork = (request) => heard(request).includes('forked from the conversation');
const wantsNotes = (request) => news(request).includes('Write notes');
const wasCompacted = (request) => request.messages[0].text.includes('replaced by your notes');
const filler = (request) => ({ thinking, text: 'word '.repeat(2500), ...look(`*.${request.entry.id}`) });
/** Fills the window, writes notes that leave out all that matters, and then goes on with `after`. */
const forgetful = (after) => (request) =>
  wantsNotes(request) ? 'Some notes.' : wasCompacted(request) ? after(request) : filler(request);
const sizeOf = ({ entry: { usage } }) => usage.input + usage.cacheRead + usage.cacheWrite;

describe('prompts', () => {
  test.each(['AGENTS.md', 'CLAUDE.md'])('%s is part of every prompt, and a child starts fresh', async (name) => {
    const coppice = await setUp({
      files: { [name]: 'Always use tabs.' },
      agents: { ROOT: [delegate('CHILD'), 'Done.'], CHILD: ['Seen.'] },
    });
    await coppice.run('ROOT, with a secret').exited;
    expect(coppice.requests.map(({ system }) => system)).toEqual(
      Array(3).fill(expect.stringContaining('Always use tabs.')),
    );
    expect(lastOf(coppice, 'CHILD').messages).toMatchObject([{ role: 'user', text: 'CHILD' }]);
  });

  test.each(['anthropic', 'chat'])('requests only grow, and siblings share a prefix, on the %s wire', async (wire) => {
    const kid = [
      { thinking, text: 'Looking.', ...together(look(), bash('echo $TMPDIR')) },
      { text: 'Cut ', finish: 'length' },
      'short.',
    ];
    const coppice = await setUp({
      wire,
      agents: {
        ROOT: [{ thinking, ...delegate(['KID-1', 'KID-2']) }, 'Done.', delegate('KID-3'), 'Again.'],
        'KID-1': kid,
        'KID-2': kid,
        'KID-3': kid,
      },
    });
    await coppice.run('ROOT', ...FULL).exited;
    expect((await coppice.resume('--', 'Once more.').exited).result).toBe('Again.');

    for (const name of ['ROOT', 'KID-1', 'KID-2', 'KID-3']) expectGrowth(coppice.requestsOf(name));
    const kids = ['KID-1', 'KID-2', 'KID-3'].map((name) => lastOf(coppice, name));
    expect(new Set(kids.map(({ system, tools }) => JSON.stringify([system, tools]))).size).toBe(1);
    expect(new Set(kids.map(({ toolResults }) => toolResults[1].text)).size).toBe(3);
  });

  test('new instructions and another model each shed signed reasoning, and keep the rest', async () => {
    const coppice = await setUp({ agents: { ROOT: ({ step }) => ({ thinking, text: `Answer ${step}.` }) } });
    await coppice.run('ROOT').exited;
    coppice.write('AGENTS.md', 'Always use tabs.');
    await coppice.resume('--', 'Two.').exited;
    const { result } = await coppice.resume('--model', 'anthropic/claude-haiku-4-5', '--', 'Three.').exited;

    expect(result).toBe('Answer 2.');
    expect(lastOf(coppice, 'ROOT')).toMatchObject({
      model: 'claude-haiku-4-5',
      system: expect.stringContaining('tabs'),
    });
  });
});

describe('the window', () => {
  test('a summary keeps the task and the children, whose results still arrive, and the record keeps all', async () => {
    const child = hold('Child result.');
    const work = forgetful((request) => (reportsIn(request).length === 3 ? 'Done.' : 'Waiting.'));
    const coppice = await setUp({
      // The summary names the children, so the chat is told from them by its prompt.
      script: (request) => (request.system.includes('You are Coppice') ? root(request) : child.reply),
    });
    const root = inTurn(delegate(['KID-1', 'KID-2', 'KID-3'], { background: true }), work);
    const live = openApp(coppice);
    await live.start({ 'providers.anthropic.contextWindow': WINDOW }, 'ROOT, and mind the gap');
    await live.until(() => live.agent('ROOT').latest === 'Waiting.');
    child.release();
    await live.settled();

    expect(live.result('ROOT')).toContain('Done.');
    expect(coppice.requests.at(-1).messages[0].text).toMatch(
      /alder: KID-1 \(running\)\nbirch: KID-2.*\ncedar: KID-3[\s\S]*mind the gap$/,
    );
    expect(Math.max(...coppice.requests.map(sizeOf))).toBeLessThan(WINDOW);
    const written = coppice.requests.filter(
      (request) => request.system.includes('You are Coppice') && !wantsNotes(request) && !wasCompacted(request),
    );
    expect(live.store.records.page(live.chat().id).filter(({ text }) => text?.startsWith('word '))).toHaveLength(
      written.length - 1,
    );
  });

  test('what was asked along the way survives a summary together with the task', async () => {
    const first = hold('Working.');
    const coppice = await setUp({
      script: (request) => (request.system.includes('You are Coppice') ? root(request) : child(request)),
    });
    const followUp = call('message_agent', { id: 'alder', message: 'Now the lexer.' });
    const root = inTurn(
      first.reply,
      delegate('CHILD', { continuable: true }),
      together(followUp, call('wait_agents', {})),
      forgetful(() => 'Done.'),
    );
    const child = inTurn(
      'The parser is fine.',
      forgetful(() => 'The lexer too.'),
    );
    const live = openApp(coppice);
    await live.start({ 'providers.anthropic.contextWindow': WINDOW }, 'Review it all.');
    await first.reached;
    await live.send('ROOT', 'Use tabs.');
    first.release();
    await live.settled();

    const [ofChild, ofRoot] = coppice.requests.filter(wasCompacted).map(({ messages }) => messages[0].text);
    expect(ofChild).toMatch(/CHILD[\s\S]*Now the lexer/);
    expect(ofRoot).toMatch(/Review it all[\s\S]*Use tabs/);
  });

  test('requests go on growing from a summary, across a restart too', async () => {
    const coppice = await setUp({ agents: { ROOT: forgetful(inTurn({ thinking, ...look() }, 'Done.')) } });
    await coppice.run('ROOT', ...SMALL).exited;
    await coppice.resume('--', 'More.').exited;
    expectGrowth(coppice.requests.filter(wasCompacted));
    expectGrowth(coppice.requests.filter((request) => !wasCompacted(request) && !wantsNotes(request)));
  });

  describe('where the provider counts far fewer tokens than the text suggests', () => {
    const long = 'слово '.repeat(6000);
    const counted = (input, reply) => ({ ...reply, usage: { input, output: 500, cacheRead: 0, cacheWrite: 0 } });

    test.each([
      ['new instructions', (coppice) => void coppice.write('AGENTS.md', 'Always use tabs.')],
      ['another model', () => ['--model', 'anthropic/claude-haiku-4-5']],
    ])('no summary is made after %s', async (_, change) => {
      const coppice = await setUp({
        agents: { ROOT: [counted(4000, { text: long, ...look() }), counted(4600, { text: 'Done.' }), 'Again.'] },
      });
      await coppice.run('ROOT', ...SMALL).exited;
      await coppice.resume(...(change(coppice) ?? []), '--', 'More.').exited;
      expect(coppice.requests.map(wantsNotes)).toEqual([false, false, false]);
      expect(lastOf(coppice, 'ROOT').messages[1].text).toBe(long);
    });

    test.each([
      [WINDOW, 12_500, 2800],
      [1_000_000, 967_800, 16_000],
    ])('the notes for a window of %i are written from the whole history, with room', async (window, input, room) => {
      const replies = [counted(4000, { text: long, ...look() }), counted(input, look('*.md')), 'Some notes.', 'Done.'];
      const coppice = await setUp({ script: inTurn(...replies) });
      await coppice.run('ROOT', ...set({ 'providers.anthropic.contextWindow': window })).exited;
      const notes = coppice.requests.find(wantsNotes);
      expect(notes.messages[1].text).toBe(long);
      expect(notes.body.max_tokens).toBeGreaterThan(room * 0.95);
    });
  });

  test('results that do not fit become excerpts, whose whole text the agent may read', async () => {
    const names = ['a', 'b', 'c'];
    const readOn = (request) =>
      together(
        ...['a', /all is in (\S+)\]/.exec(news(request))[1]].map((path) =>
          call('read', { path, offset: 990, limit: 20 }),
        ),
      );
    const coppice = await setUp({
      files: Object.fromEntries(
        names.map((name) => [name, `${`${name} is a long line of text\n`.repeat(999)}THE END`]),
      ),
      agents: {
        ROOT: [together(...names.map((path) => call('read', { path })), bash('cat b')), readOn, 'Done.', 'Again.'],
      },
    });
    expect((await coppice.run('ROOT', ...SMALL, ...FULL).exited).code).toBe(0);
    expect(news(coppice.requests[1])).not.toContain('THE END');
    expect(news(coppice.requests[1])).toContain('read on with offset and limit');
    expect(news(coppice.requests[2]).match(/^1000\tTHE END/gm)).toHaveLength(2);
    await coppice.resume('--', 'More.').exited;
    expectGrowth(coppice.requests);
    expect(Math.max(...coppice.requests.map(sizeOf))).toBeLessThan(WINDOW);
  });

  test("a provider's own word that a request is too long leads to a summary, and then to a clear failure", async () => {
    const tooLong = refusal(400, 'invalid_request_error', 'prompt is too long: 9000 tokens > 8000 maximum');
    const coppice = await setUp({
      agents: {
        ROOT: (request) =>
          wantsNotes(request) ? 'Some notes.' : wasCompacted(request) || request.step ? tooLong : look(),
      },
    });
    const { code, done } = await coppice.run('ROOT').exited;
    expect([code, done.reason, coppice.requests.length]).toEqual([1, 'overflow', 4]);
    expect(done.detail).toMatch(/provider.*contextWindow/s);
    expect(done.detail).not.toMatch(/does not fit .* window of|If its window is larger/);
  });

  test('a request that cannot fit fails before it is sent, with its sizes', async () => {
    const coppice = await setUp();
    const { code, done } = await coppice.run('ROOT', ...set({ 'providers.anthropic.contextWindow': 1000 })).exited;
    expect([code, done.reason, coppice.requests]).toEqual([1, 'overflow', []]);
    expect(done.detail).toMatch(/of prompt and tools, \d+ of messages.*window of 1(\.0)?k/i);
  });
});

describe('forks', () => {
  test("a fork extends its parent's request, without the pending calls, and has its own task last", async () => {
    const fork = together(delegate('Do the part.', { context: 'fork' }), look('pending'));
    const coppice = await setUp({
      agents: {
        ROOT: [
          { thinking, ...look() },
          (request) => (isFork(request) ? delegate('DEEPER') : { thinking, text: 'My own plan.', ...fork }),
          (request) => (isFork(request) ? news(request) : 'Done.'),
        ],
      },
    });
    await coppice.run('ROOT, and then the rest', ...set({ 'subagents.depth': 1 })).exited;

    const [, parent, first, second] = coppice.requests;
    expectGrowth([parent, first, second]);
    expect(news(first)).toMatch(/background only[\s\S]*Do the part\.$/);
    expect(first.raw).not.toMatch(/pending|My own plan/);
    expect([toolsOf(first).includes('delegate'), news(second)]).toEqual([true, expect.stringContaining('last depth')]);
  });

  test('after signed reasoning and a summary, forks run on the same model and on another', async () => {
    const tasks = [task('SAME'), task('OTHER', { model: 'anthropic/claude-haiku-4-5' })];
    const next = inTurn({ thinking, ...look() }, call('delegate', { tasks, context: 'fork' }), 'Done.');
    const coppice = await setUp({
      agents: { ROOT: forgetful((request) => (isFork(request) ? request.model : next(request))) },
    });
    await coppice.run('ROOT', ...SMALL).exited;

    expect((await coppice.show()).children.map(({ result }) => result)).toEqual([
      'claude-sonnet-4-5',
      'claude-haiku-4-5',
    ]);
    const signed = coppice.requests.filter(isFork).map(({ model, raw }) => [model, raw.includes('"signature"')]);
    expect(Object.fromEntries(signed)).toEqual({ 'claude-sonnet-4-5': true, 'claude-haiku-4-5': false });
  });

  test("a fork to another provider carries the history without its parent's signed reasoning", async () => {
    const other = await setUp({ wire: 'chat', script: ({ toolResults }) => `I see ${toolResults[0].text}` });
    const coppice = await setUp({
      env: { CUSTOM_BASE_URL: other.env.CUSTOM_BASE_URL },
      files: { 'a.txt': '' },
      agents: { ROOT: [{ thinking, ...look() }, delegate('FORK', { context: 'fork', model: other.model }), 'Done.'] },
    });
    const consent = set({ 'otherProviders.enabled': true, 'otherProviders.allowed': 'custom' });
    await coppice.run('ROOT, on custom', ...consent).exited;

    expect(reportsIn(lastOf(coppice, 'ROOT'))).toMatchObject([{ state: 'completed', text: 'I see a.txt' }]);
    expect(other.requests[0].raw).not.toMatch(/Let me think|signature/);
  });

  test("a fork's summary ends with its own task, whole", async () => {
    const brief = `Do the part. ${'Mind this. '.repeat(100)}And this.`;
    const root = inTurn(delegate('FORK', { prompt: brief, context: 'fork' }), 'Done.');
    const coppice = await setUp({
      script: (request) => (isFork(request) ? forgetful(() => 'Fork.')(request) : root(request)),
    });
    await coppice.run('ROOT, and then the rest', ...SMALL).exited;

    const summary = coppice.requests.find(wasCompacted).messages[0].text;
    expect(summary.endsWith(brief)).toBe(true);
    expect(summary).not.toContain('and then the rest');
  });

  test('forks store only what is new', async () => {
    const history = 'history '.repeat(50_000);
    const tasks = Array.from({ length: 20 }, (_, index) => task(`Part ${index}`));
    const coppice = await setUp({
      agents: {
        ROOT: [(request) => (isFork(request) ? 'Fork.' : call('delegate', { tasks, context: 'fork' })), 'Done.'],
      },
    });
    expect((await coppice.start(['run', '--model', coppice.model], { stdin: `ROOT ${history}` }).exited).code).toBe(0);

    expect(coppice.requests.filter(({ raw }) => raw.length > history.length)).toHaveLength(22);
    expect(statSync(join(coppice.home, 'coppice.db')).size).toBeLessThan(3 * history.length);
  });

  test('a chat is forked while its provider is disconnected, and the fork runs once it is back', async () => {
    const coppice = await setUp({ agents: { ROOT: ['Done.', 'Forked.'] } });
    const { done } = await coppice.run('ROOT', ...set({ thinking: 'high' })).exited;
    const live = openApp({ ...coppice, env: { ...coppice.env, ANTHROPIC_API_KEY: '' } });
    const { id } = await live.app.fork(done.id);
    expect(live.store.agents.get(id)).toMatchObject({ model: coppice.model, effort: 'high' });
    expect((await coppice.resume(id, 'Go on.').exited).result).toBe('Forked.');
  });

  test('a forked chat carries the history, and outlives the deletion of its source', async () => {
    const coppice = await setUp({
      agents: { ROOT: [{ thinking, ...delegate('CHILD') }, 'Done.', 'Forked.'], CHILD: ['Child.'] },
    });
    const live = openApp(coppice);
    const source = await live.start();
    await live.settled();
    const fork = await live.app.fork(source.id);
    await live.app.delete(source.id);
    await live.send('ROOT', 'Go on.');
    await live.settled();
    expect([live.result('ROOT'), reportsIn(lastOf(coppice, 'ROOT'))]).toMatchObject(['Forked.', [{ text: 'Child.' }]]);

    await live.app.delete(fork.id);
    expect(live.store.db.all('SELECT id FROM entries UNION ALL SELECT id FROM agents')).toEqual([]);
  });
});

test('large output from many children stays on disk, under a small heap', async () => {
  const flood = ({ step }) => (step < 3 ? bash(`yes line ${step} | head -c 5000000`) : 'Kid.');
  const coppice = await setUp({
    env: { NODE_OPTIONS: '--max-old-space-size=64' },
    agents: { ROOT: [delegate(Array(8).fill('KID')), 'Done.'], KID: flood },
  });
  expect((await coppice.run('ROOT', ...FULL).exited).code).toBe(0);
  expect(reportsIn(lastOf(coppice, 'ROOT')).map(({ text }) => text)).toEqual(Array(8).fill('Kid.'));
  expect(statSync(join(coppice.home, 'coppice.db')).size).toBeLessThan(5_000_000);
});
