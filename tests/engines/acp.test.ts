import { expect, test } from 'vitest';
import { withAgent } from './fake-acp.ts';
import { outline, recordOf } from './support.ts';

test('standard sub-agent updates make a tree, and what is not reported is left out', async () => {
  const coppice = await withAgent(async ({ update, say, prompt }) => {
    if (prompt.includes('<result')) return void say('top', 'Heard it.');
    update('top', { sessionUpdate: 'subagent_update', sessionId: 'a', title: 'Review', state: { state: 'running' } });
    update('a', {
      sessionUpdate: 'session_message',
      messageId: 'm',
      recipientSessionId: 'a',
      content: [{ type: 'text', text: 'Look.' }],
    });
    update('a', { sessionUpdate: 'subagent_update', sessionId: 'b', title: 'Detail' });
    update('b', { sessionUpdate: 'tool_call', toolCallId: 'c', title: 'Reading', kind: 'read', status: 'pending' });
    update('b', {
      sessionUpdate: 'tool_call_update',
      toolCallId: 'c',
      locations: [{ path: 'a.txt' }],
      status: 'completed',
      rawOutput: 'alpha',
    });
    say('b', 'It says ');
    say('b', 'alpha.');
    update('a', { sessionUpdate: 'subagent_update', sessionId: 'b', state: { state: 'idle', stopReason: 'end_turn' } });
    say('a', 'Reviewed.');
    update('top', {
      sessionUpdate: 'subagent_update',
      sessionId: 'a',
      state: { state: 'idle', stopReason: 'max_tokens' },
    });
    say('top', 'Done.');
  });
  const { events, done } = await coppice.go().exited;
  const chat = await coppice.show();
  const detail = { name: 'Detail', state: 'completed', result: 'It says alpha.', children: [] };
  expect(outline(chat).children).toEqual([
    { name: 'Review', state: 'failed', result: 'Reviewed.', children: [detail] },
  ]);
  const [review] = chat.children;
  expect(review).toMatchObject({ reason: 'output_limit', model: 'acp' });
  expect(recordOf(coppice, review.id)[0]).toMatchObject({ from: 'parent', text: 'Look.' });
  expect(recordOf(coppice, review.children[0].id).slice(0, 2)).toMatchObject([
    { tool: 'read', input: expect.stringContaining('a.txt') },
    { text: 'alpha' },
  ]);
  expect([chat, review, done, ...events].filter(({ usage }) => usage)).toEqual([]);
  expect((await coppice.cli('show')).stdout).not.toMatch(/ tokens|\$/);
});

const twoChildren = async ({ update, say, cancelled }) => {
  update('top', { sessionUpdate: 'subagent_update', sessionId: 'a', title: 'Offers', capabilities: { cancel: {} } });
  update('top', { sessionUpdate: 'subagent_update', sessionId: 'b', title: 'Does not offer' });
  update('top', { sessionUpdate: 'subagent_update', sessionId: 'c', title: 'Ignores', capabilities: { cancel: {} } });
  say('a', 'Half.');
  await cancelled('a');
  update('top', {
    sessionUpdate: 'subagent_update',
    sessionId: 'a',
    state: { state: 'idle', stopReason: 'cancelled' },
  });
  await cancelled('top');
  return 'cancelled';
};

test('Stop works where it is offered, offers the turn where it is not, and leaves a note after silence', async () => {
  const coppice = await withAgent(twoChildren);
  const run = coppice.go();
  const [offers, not, ignores] = await Promise.all(
    ['Offers', 'Does not offer', 'Ignores'].map((name) => run.event({ type: 'agent', name })),
  );
  expect((await coppice.cli('stop', offers.id)).code).toBe(0);
  const refused = await coppice.cli('stop', not.id);
  expect(refused.stderr).toContain(
    `cannot stop this sub-agent alone. To stop its whole turn: coppice stop ${not.parentId}`,
  );
  expect((await coppice.cli('send', not.id, 'Hello')).stderr).toContain('belongs to an outside engine');
  expect((await coppice.cli('stop', ignores.id)).code).toBe(1);
  expect((await run.event({ type: 'note', agent: ignores.id })).text).toContain('15 seconds');
  await coppice.cli('stop', not.parentId);
  await run.exited;
  expect((await coppice.show()).children).toMatchObject([
    { state: 'stopped', reason: 'user', result: 'Half.' },
    { state: 'stopped', reason: 'ancestor' },
    { state: 'stopped', reason: 'ancestor' },
  ]);
});

test('an agent that cannot load a session is handed the conversation for a follow-up', async () => {
  const coppice = await withAgent(
    async ({ say, prompt }) => void say('top', prompt.includes('assistant: Seven.') ? 'I remember.' : 'Seven.'),
  );
  await coppice.go().exited;
  expect((await coppice.resume('--', 'Which number?').exited).result).toBe('I remember.');
});

test("Cursor's tasks become records whichever comes first, and its own questions are answered", async () => {
  const coppice = await withAgent(async ({ update, say, request }) => {
    const task = (toolCallId) =>
      request('cursor/task', {
        toolCallId,
        description: toolCallId,
        prompt: 'Look.',
        subagentType: { custom: 'scout' },
        model: 'small',
      });
    const finish = (toolCallId, status) =>
      update('top', {
        sessionUpdate: 'tool_call_update',
        toolCallId,
        status,
        content: [{ type: 'content', content: { type: 'text', text: `From ${toolCallId}.` } }],
      });
    for (const toolCallId of ['one', 'two'])
      update('top', { sessionUpdate: 'tool_call', toolCallId, title: 'Task', status: 'in_progress' });
    await task('one');
    finish('one', 'completed');
    finish('two', 'failed');
    await task('two');
    const answers = [
      await request('cursor/ask_question', { toolCallId: 'q', questions: [] }),
      await request('cursor/create_plan', { toolCallId: 'p', plan: '', todos: [] }),
    ];
    say('top', JSON.stringify(answers));
  });
  const { result } = await coppice.on('cursor').exited;
  expect(JSON.parse(result).map(({ outcome }) => outcome.outcome)).toEqual(['cancelled', 'accepted']);
  expect((await coppice.show()).children).toMatchObject([
    { name: 'one', role: 'scout', model: 'cursor/small', state: 'completed', result: 'From one.' },
    { name: 'two', state: 'failed', result: 'From two.' },
  ]);
});

test('a sub-agent past the limit on depth is stopped', async () => {
  const coppice = await withAgent(async ({ update, say, cancelled }) => {
    update('top', { sessionUpdate: 'subagent_update', sessionId: 'a', title: 'Deep', capabilities: { cancel: {} } });
    await cancelled('a');
    const state = { state: 'idle', stopReason: 'cancelled' };
    update('top', { sessionUpdate: 'subagent_update', sessionId: 'a', state });
    say('top', 'Done.');
  });
  await coppice.go('--set', 'subagents.depth=0').exited;
  const [child] = (await coppice.show()).children;
  expect(child.state).toBe('stopped');
  expect(recordOf(coppice, child.id)[0].text).toContain('over the limit on depth');
});
