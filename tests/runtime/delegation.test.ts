import { describe, expect, test } from 'vitest';
import { call, delegate, hold, setUp } from '../support/coppice.ts';
import {
  bash,
  everyone,
  exists,
  FULL,
  holding,
  inTurn,
  lastOf,
  look,
  news,
  openApp,
  refusal,
  reportsIn,
  task,
  together,
  toolsOf,
  write,
} from './driving.ts';

const BROKEN = refusal(400, 'invalid_request_error', 'No such thing.');

describe('tasks and chains', () => {
  test('parallel results keep task order, and survive a sibling that fails and one that is stopped', async () => {
    const [slow, never] = [hold('Slow answer.'), hold('Half an answer.')];
    const coppice = await setUp({
      agents: {
        ROOT: [call('delegate', { tasks: ['SLOW', 'FAILS', 'STOPPED', 'FAST'].map((name) => task(name)) }), 'Done.'],
        SLOW: [slow.reply],
        FAILS: [BROKEN],
        STOPPED: [never.reply],
        FAST: ['Fast answer.'],
      },
    });
    const run = coppice.run('ROOT');
    await Promise.all([run.event({ name: 'FAST', state: 'completed' }), never.reached]);
    expect((await coppice.cli('stop', (await run.event({ name: 'STOPPED' })).id)).code).toBe(0);
    slow.release();

    expect(await run.exited).toMatchObject({ code: 0, result: 'Done.' });
    expect(reportsIn(lastOf(coppice, 'ROOT'))).toMatchObject([
      { task: 'SLOW', state: 'completed', text: 'Slow answer.' },
      { task: 'FAILS', state: 'failed', note: expect.stringContaining('No such thing') },
      { task: 'STOPPED', state: 'stopped', partial: 'true', note: expect.stringContaining('The user stopped it') },
      { task: 'FAST', state: 'completed', text: 'Fast answer.' },
    ]);
  });

  test('a chain hands each result on literally, and steps after a failure never start', async () => {
    const awkward = "$& $1 $' {previous}";
    const chain = [task('ONE'), task('TWO', { prompt: 'TWO [{previous}] [{previous}]' }), task('THREE'), task('FOUR')];
    const coppice = await setUp({
      agents: { ROOT: [call('delegate', { chain }), 'Done.'], ONE: [awkward], TWO: [BROKEN] },
    });
    await coppice.run('ROOT').exited;

    expect(news(lastOf(coppice, 'TWO'))).toBe(`TWO [${awkward}] [${awkward}]`);
    const states = ['completed', 'failed', 'not_started', 'not_started'];
    expect(reportsIn(lastOf(coppice, 'ROOT')).map(({ state }) => state)).toEqual(states);
    expect((await coppice.show()).children.map(({ state }) => state)).toEqual(states);
  });

  test("a task's own value beats the call's, and each child has a name, a role and its own nickname", async () => {
    const tasks = [task('KID-1'), task('KID-2', { agent: 'review' }), ...Array.from({ length: 40 }, () => task('KID'))];
    const coppice = await setUp({
      agents: { ROOT: [call('delegate', { agent: 'explore', tasks }), 'Done.'], KID: ['Seen.'] },
    });
    await coppice.run('ROOT').exited;

    const { children } = await coppice.show();
    expect(children.slice(0, 2)).toMatchObject([
      { name: 'KID-1', role: 'explore' },
      { name: 'KID-2', role: 'review' },
    ]);
    expect(new Set(children.map(({ nickname }) => nickname)).size).toBe(42);
  });

  test('one bad task starts none of them', async () => {
    const tasks = [task('FINE'), task('LOST', { agent: 'nobody' })];
    const coppice = await setUp({ agents: { ROOT: [call('delegate', { tasks }), 'Done.'] } });
    await coppice.run('ROOT').exited;

    expect(news(lastOf(coppice, 'ROOT'))).toMatch(/no agent "nobody".*explore/);
    expect((await coppice.show()).children).toEqual([]);
  });
});

describe('starting early', () => {
  test('a child reads while its parent is still writing, and changes nothing until that reply has ended', async () => {
    const reply = holding({ ...delegate(['FIRST', 'SECOND']), holdAfterCall: 1 });
    const coppice = await setUp({
      agents: { ROOT: [reply.reply, 'Done.'], FIRST: [look(), write('a.txt'), 'Wrote.'], SECOND: ['Seen.'] },
    });
    const run = coppice.run('ROOT', ...FULL);
    await run.event({ type: 'call', tool: 'write' });
    expect((await coppice.show()).children).toMatchObject([{ name: 'FIRST' }]);
    expect(exists(coppice, 'a.txt')).toBe(false);
    reply.release();

    expect((await run.exited).code).toBe(0);
    expect(coppice.read('a.txt')).toBe('written');
  });

  test('when the stream breaks, finished calls stand and no child starts twice', async () => {
    const coppice = await setUp({
      agents: {
        ROOT: [{ ...delegate(['FIRST', 'SECOND']), dropAfterCall: 1 }, delegate('SECOND'), 'Done.'],
        FIRST: [write('a.txt'), 'One.'],
        SECOND: ['Two.'],
      },
    });
    expect((await coppice.run('ROOT', ...FULL).exited).code).toBe(0);

    expect(reportsIn(lastOf(coppice, 'ROOT')).map(({ text }) => text)).toEqual(['One.', 'Two.']);
    expect(coppice.requests).toHaveLength(6);
    expect(exists(coppice, 'a.txt')).toBe(true);
  });

  test('a refused reply stops the children that it began, before they change anything', async () => {
    const calls = together(delegate('FRONT'), delegate('BACK', { background: true }), write('own.txt'));
    const reply = holding({ ...calls, finish: 'refusal' });
    const coppice = await setUp({ agents: { ROOT: [reply.reply], FRONT: [write('a.txt')], BACK: [write('b.txt')] } });
    const run = coppice.run('ROOT', ...FULL);
    for (const path of ['a.txt', 'b.txt']) await run.event(({ input }) => input?.includes(path));
    reply.release();

    expect(await run.exited).toMatchObject({ code: 1, done: { reason: 'refused' } });
    expect((await coppice.show()).children).toMatchObject([{ state: 'stopped' }, { state: 'stopped' }]);
    expect(['a.txt', 'b.txt', 'own.txt'].filter((path) => exists(coppice, path))).toEqual([]);
  });

  test('reads and delegations run together, and calls that change things keep their order', async () => {
    const child = hold('Seen.');
    const read = call('read', { path: 'log' });
    const calls = together(
      delegate('CHILD'),
      read,
      bash('sleep 0.1; echo two >> log'),
      bash('echo three >> log'),
      read,
    );
    const coppice = await setUp({ files: { log: 'one\n' }, agents: { ROOT: [calls, 'Done.'], CHILD: [child.reply] } });
    const run = coppice.run('ROOT', ...FULL);
    await Promise.all([child.reached, run.event(({ preview }) => preview?.includes('one'))]);
    child.release();
    await run.exited;

    const results = lastOf(coppice, 'ROOT').toolResults.map(({ text }) => text);
    expect(results[1]).not.toContain('two');
    expect(results[4]).toMatch(/one\n.*two\n.*three/);
  });

  test.each(['sameIndex', 'noIndex', 'noIds'])('three calls streamed with %s start three children', async (quirk) => {
    const coppice = await setUp({
      wire: 'chat',
      agents: { ROOT: [{ ...delegate(['KID-1', 'KID-2', 'KID-3']), quirks: [quirk] }, 'Done.'], KID: news },
    });
    await coppice.run('ROOT').exited;
    expect(reportsIn(lastOf(coppice, 'ROOT')).map(({ text }) => text)).toEqual(['KID-1', 'KID-2', 'KID-3']);
  });

  test.each(['anthropic', 'chat'])('calls that repeat an id each get their own result on the %s wire', async (wire) => {
    const same = (markers) => ({ toolCalls: delegate(markers).toolCalls.map((each) => ({ ...each, id: 'same' })) });
    const coppice = await setUp({
      wire,
      agents: { ROOT: [same(['KID-1', 'KID-2']), same('KID-3'), 'Done.'], KID: news },
    });
    await coppice.run('ROOT').exited;
    expect(reportsIn(lastOf(coppice, 'ROOT')).map(({ text }) => text)).toEqual(['KID-1', 'KID-2', 'KID-3']);
  });
});

describe('what a result must pass', () => {
  const schema = { type: 'object', properties: { count: { type: 'integer' } }, required: ['count'] };

  test('a result is repaired until it matches its schema, and fails if it never does', async () => {
    const coppice = await setUp({
      agents: {
        ROOT: [delegate(['LEARNS', 'STUBBORN'], { schema }), 'Done.'],
        LEARNS: ['Three.', '{"count":"3"}', '```json\n{"count":3}\n```'],
        STUBBORN: () => 'Three, I said.',
      },
    });
    await coppice.run('ROOT').exited;

    expect(news(coppice.requestsOf('LEARNS')[0])).toContain(JSON.stringify(schema));
    expect(news(lastOf(coppice, 'LEARNS'))).toMatch(/count.*integer/);
    expect(coppice.requestsOf('STUBBORN')).toHaveLength(3);
    expect(reportsIn(lastOf(coppice, 'ROOT'))).toMatchObject([
      { state: 'completed', text: '{"count":3}' },
      { state: 'failed', reason: 'schema', text: 'Three, I said.' },
    ]);
  });

  test('words around a fenced result cost no repair', async () => {
    const KID = ['Here it is:\n```json\n{"count":3}\n```\nThat is all.'];
    const coppice = await setUp({ agents: { ROOT: [delegate('KID', { schema }), 'Done.'], KID } });
    await coppice.run('ROOT').exited;
    expect(reportsIn(lastOf(coppice, 'ROOT'))).toMatchObject([{ state: 'completed', text: '{"count":3}' }]);
  });

  test('a schema whose pattern never finishes fails its task alone', async () => {
    const endless = { type: 'string', pattern: '^(a+)+$' };
    const KID = [`"${'a'.repeat(60)}!"`];
    const coppice = await setUp({ agents: { ROOT: [delegate('KID', { schema: endless }), 'Done.'], KID } });
    expect((await coppice.run('ROOT').exited).result).toBe('Done.');
    expect(reportsIn(lastOf(coppice, 'ROOT'))).toMatchObject([{ reason: 'schema', text: KID[0] }]);
  });

  test('a check decides acceptance, whatever the child claims', async () => {
    const tasks = [task('MENDS', { check: 'cat a.txt' }), task('BOASTS', { check: 'cat b.txt' })];
    const coppice = await setUp({
      agents: {
        ROOT: [call('delegate', { tasks }), 'Done.'],
        MENDS: ['I wrote it.', write('a.txt'), 'Now I really wrote it.'],
        BOASTS: () => 'All tests pass.',
      },
    });
    await coppice.run('ROOT', ...FULL).exited;

    expect(news(coppice.requestsOf('MENDS')[1])).toContain('No such file');
    expect(reportsIn(lastOf(coppice, 'ROOT'))).toMatchObject([
      { state: 'completed', text: 'Now I really wrote it.', saw: expect.stringMatching(/^its check passed, /) },
      { state: 'failed', reason: 'check', saw: expect.not.stringContaining('passed') },
    ]);
  });

  test('a check goes through the gate', async () => {
    const coppice = await setUp({
      agents: { ROOT: [delegate('CHILD', { check: 'touch ran' }), 'Done.'], CHILD: ['Finished.'] },
    });
    const { code, events } = await coppice.run('ROOT', '--set', 'sandbox.enabled=false').exited;

    const { input } = events.find(({ type }) => type === 'approval').question;
    expect([code, JSON.parse(input).command]).toEqual([3, 'touch ran']);
    expect(exists(coppice, 'ran')).toBe(false);
    expect(reportsIn(lastOf(coppice, 'ROOT'))).toMatchObject([{ state: 'failed', reason: 'check', text: 'Finished.' }]);
  });

  test('a follow-up that reaches a grandchild during the check is not cut off', async () => {
    const again = hold('Second answer.');
    const check = 'while [ ! -e go ]; do sleep 0.02; done';
    const coppice = await setUp({
      agents: {
        ROOT: [delegate('CHILD', { check }), 'Done.'],
        CHILD: [delegate('LEAF', { continuable: true }), 'First report.', 'Second report.'],
        LEAF: ['First answer.', again.reply],
      },
    });
    const live = openApp(coppice);
    const kinds = () =>
      (live.agent('CHILD') ? live.store.records.page(live.agent('CHILD').id) : []).map(({ kind }) => kind);
    await live.start({ permissions: 'full' });
    await live.until(() => kinds().includes('start'));
    await live.send('LEAF', 'And another thing.');
    coppice.write('go', '');
    await live.until(() => kinds().includes('note'));
    again.release();
    await live.settled();

    expect([live.result('LEAF'), live.result('CHILD')]).toEqual(['Second answer.', 'Second report.']);
  });
});

describe('roles', () => {
  const definition = (marker, tools) =>
    `---\nname: scout\ndescription: Looks around\ntools: ${tools}\n---\n${marker}\n`;

  test.each(['.coppice/agents', '.claude/agents'])(
    'a file in %s sets prompt and tools, and edits apply',
    async (folder) => {
      const coppice = await setUp({
        files: { [`${folder}/scout.md`]: definition('First marker.', 'Read, Grep') },
        agents: {
          ROOT: [delegate('KID-1', { agent: 'scout' }), delegate('KID-2', { agent: 'scout' }), 'Done.'],
          'KID-1': [
            write('a.txt'),
            () => {
              coppice.write(`${folder}/scout.md`, definition('The second marker.', 'Glob'));
              return 'Seen.';
            },
          ],
          'KID-2': ['Seen.'],
        },
      });
      await coppice.run('ROOT', ...FULL).exited;

      const [first, second] = [lastOf(coppice, 'KID-1'), lastOf(coppice, 'KID-2')];
      expect([first.system, toolsOf(first)]).toEqual([expect.stringContaining('First marker.'), ['read', 'grep']]);
      expect(news(first)).toContain('You have no tool "write". Your tools: read, grep.');
      expect([second.system, toolsOf(second)]).toEqual([expect.stringContaining('The second marker.'), ['glob']]);
    },
  );

  test("a definition's model is what goes on the wire and in the ledger, and a refusal of it reaches the parent", async () => {
    const role = (name, model) => `---\nname: ${name}\ndescription: Thinks\nmodel: custom/${model}\n---\nThink.\n`;
    const tasks = [task('KID-1', { agent: 'strong' }), task('KID-2', { agent: 'absent' })];
    const coppice = await setUp({
      wire: 'chat',
      files: {
        '.coppice/agents/strong.md': role('strong', 'large'),
        '.coppice/agents/absent.md': role('absent', 'gone'),
      },
      agents: {
        ROOT: [call('delegate', { tasks }), 'Done.'],
        KID: ({ model }) => (model === 'gone' ? refusal(404, 'not_found_error', 'model: gone') : model),
      },
    });
    await coppice.run('ROOT').exited;

    expect(everyone(await coppice.show()).map(({ model }) => model)).toEqual([
      'custom/mock',
      'custom/large',
      'custom/gone',
    ]);
    expect(reportsIn(lastOf(coppice, 'ROOT'))).toMatchObject([
      { state: 'completed', text: 'large' },
      { state: 'failed', note: expect.stringContaining('gone') },
    ]);
  });

  test('a model that nobody has is answered with the valid ones', async () => {
    const coppice = await setUp({ agents: { ROOT: inTurn(delegate('CHILD', { model: 'nonesuch' }), 'Done.') } });
    await coppice.run('ROOT').exited;
    expect(news(lastOf(coppice, 'ROOT'))).toMatch(/"nonesuch" cannot be used.*Valid: inherit, anthropic\//);
  });
});
