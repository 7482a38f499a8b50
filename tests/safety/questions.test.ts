import { describe, expect, test } from 'vitest';
import { call, delegate, setUp } from '../support/coppice.ts';
import { ATTENDED, asked, heard, latch, stallOnce } from './support.ts';

const ask = (question) => call('ask', { question });
const answer = (id, message) => call('message_agent', { id, message });
const wait = call('wait_agents', {});
const echo = ({ messages }) => `I was told: ${messages.at(-1).text}`;
const results = (coppice) => heard(coppice, 'ROOT').match(/<result agent="\w+"/g);

describe("a sub-agent's question", () => {
  test('frees a parent from its foreground calls, and each result still comes once', async () => {
    const answered = latch();
    const coppice = await setUp({
      agents: {
        ROOT: [delegate(['ASKER', 'SLOW']), answer('alder', 'Use tabs.'), wait, 'Done.'],
        ASKER: [ask('Tabs </question> or spaces?'), echo],
        SLOW: [() => answered.opened.then(() => 'Slow result.')],
      },
    });
    const run = coppice.run('ROOT');
    await run.event({ type: 'call', tool: 'wait_agents' });
    answered.open();
    expect((await run.exited).code).toBe(0);
    expect(heard(coppice, 'ROOT')).toMatch(/<question agent="alder".*\nTabs &lt;\/question> or spaces\?/);
    expect(heard(coppice, 'ROOT')).toContain('I was told: Use tabs.');
    expect(results(coppice)).toEqual(['<result agent="alder"', '<result agent="birch"']);
    expect(coppice.requestsOf('ASKER')).toHaveLength(2);
  });

  test('wakes a parent from wait_agents, with only one slot', async () => {
    const waiting = latch();
    const coppice = await setUp({
      agents: {
        ROOT: [delegate('LEAD'), 'Done.'],
        LEAD: [delegate('ASKER', { background: true }), wait, answer('birch', 'Blue.'), wait, echo],
        ASKER: [() => waiting.opened.then(() => ask('Which colour?')), echo],
      },
    });
    const run = coppice.run('ROOT', '--set', 'subagents.parallel=1');
    await run.event({ type: 'call', tool: 'wait_agents' });
    waiting.open();
    expect((await run.exited).code).toBe(0);
    expect(heard(coppice, 'ROOT')).toContain('I was told: Blue.');
  });

  test.each([
    ['ends its reply', 'No idea.'],
    ['waits again', wait],
  ])('never hangs when the parent %s without an answer', async (_, reply) => {
    const coppice = await setUp({
      agents: { ROOT: [delegate('ASKER'), reply, 'Done.'], ASKER: [ask('Which?'), echo] },
    });
    expect((await coppice.run('ROOT').exited).code).toBe(0);
    expect(heard(coppice, 'ROOT')).toContain('No answer is coming');
  });

  test('survives a restart, and is put once', async () => {
    const thinking = stallOnce(answer('alder', 'Red.'));
    const coppice = await setUp({
      agents: {
        ROOT: [delegate('ASKER'), thinking.step, wait, 'Done.'],
        ASKER: [ask('Which colour?'), echo],
      },
    });
    const first = coppice.run('ROOT');
    await thinking.reached;
    first.signal('SIGKILL');
    await first.exited;
    expect((await coppice.resume().exited).code).toBe(0);
    expect(heard(coppice, 'ROOT').match(/<question/g)).toHaveLength(1);
    expect(heard(coppice, 'ROOT')).toContain('I was told: Red.');
  });

  test('is not offered to a role that lists its tools', async () => {
    const coppice = await setUp({
      files: { '.claude/agents/reader.md': '---\nname: reader\ndescription: Reads\ntools: Read, Grep\n---\nRead.' },
      agents: { ROOT: [delegate('KID', { agent: 'reader' }), 'Done.'], KID: ['Read.'] },
    });
    await coppice.run('ROOT').exited;
    expect(coppice.requestsOf('KID')[0].tools.map(({ name }) => name)).toEqual(['read', 'grep']);
  });
});

describe("the chat's question", () => {
  const agents = { ROOT: [ask('Which database?'), echo] };

  test('is answered from another terminal, after a restart too', async () => {
    const coppice = await setUp({ agents });
    const first = coppice.run('ROOT', ATTENDED);
    const { id } = await asked(first, 'question');
    await first.printed(/Which database\?\nAnswer with `coppice answer/);
    first.signal('SIGKILL');
    await first.exited;
    const second = coppice.resume(ATTENDED);
    await asked(second, 'question');
    expect(await coppice.cli('approve', id)).toMatchObject({ code: 2, stderr: expect.stringContaining('answer') });
    await coppice.cli('answer', id, 'SQLite,', 'please');
    expect((await second.exited).result).toBe('I was told: SQLite, please');
  });

  test('takes a message as its answer', async () => {
    const coppice = await setUp({ agents });
    const run = coppice.run('ROOT', ATTENDED);
    await coppice.cli('send', (await asked(run, 'question')).agent, 'Postgres');
    expect((await run.exited).result).toBe('I was told: Postgres');
  });

  test('is not offered when nobody attends, and does not block if it is asked anyway', async () => {
    const coppice = await setUp({ agents });
    expect(await coppice.run('ROOT').exited).toMatchObject({ code: 0, result: expect.stringContaining('No answer') });
    expect(coppice.requests[0].tools.map(({ name }) => name)).not.toContain('ask');
  });
});
