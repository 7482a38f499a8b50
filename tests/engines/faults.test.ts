import { expect, test, vi } from 'vitest';
import { withAgent } from './fake-acp.ts';
import { agentOf, outline, processesLeft, recordOf } from './support.ts';

test('a crash fails the run, leaves its sub-agents unknown, keeps what came, and ends what it started', async () => {
  const coppice = await withAgent(async ({ update, say }) => {
    process.getBuiltinModule('node:child_process').spawn('sleep', ['600'], { detached: true, stdio: 'ignore' });
    update('top', { sessionUpdate: 'subagent_update', sessionId: 'a', title: 'Child' });
    say('a', 'Half a report');
    say('top', 'Half an answer');
    update('top', { sessionUpdate: 'tool_call', toolCallId: 'c', title: 'Build', status: 'in_progress' });
    console.error('Out of memory');
    process.exit(7);
  });
  const { code, done } = await coppice.go().exited;
  expect([code, done.detail]).toEqual([1, 'ACP agent failed. Its process exited with code 7. Out of memory']);
  const child = { name: 'Child', state: 'unknown', result: 'Half a report', children: [] };
  expect(outline(await coppice.show())).toMatchObject({ state: 'failed', result: 'Half an answer', children: [child] });
  expect(recordOf(coppice, done.id).findLast(({ kind }) => kind === 'result').text).toContain('Outcome unknown');
  expect(processesLeft(coppice)).toEqual([]);
});

const deaf = async ({ say, update }) => {
  process.on('SIGTERM', () => {});
  setInterval(() => {}, 1000);
  process.getBuiltinModule('node:child_process').spawn('sleep', ['600'], { detached: true, stdio: 'ignore' });
  say('top', 'So far');
  update('top', { sessionUpdate: 'subagent_update', sessionId: 'a', title: 'Child' });
  return new Promise(() => {});
};

test('one that hangs is ended by force', async () => {
  const coppice = await withAgent(deaf);
  const { done } = await coppice.go('--set', 'providers.acp.progressSeconds=5').exited;
  expect(done).toMatchObject({ state: 'failed', reason: 'stalled', result: 'So far' });
  expect((await coppice.show()).children).toMatchObject([{ state: 'unknown' }]);
  expect(processesLeft(coppice)).toEqual([]);
});

test('when Coppice is killed, the engine and what it started end too', async () => {
  const coppice = await withAgent(deaf);
  const run = coppice.go();
  const { parentId } = await run.event({ type: 'agent', name: 'Child' });
  run.signal('SIGKILL');
  await run.exited;
  await vi.waitFor(() => expect(processesLeft(coppice)).toEqual([]), 30_000);
  await coppice.cli('stop', parentId);
  expect(await coppice.show()).toMatchObject({
    state: 'stopped',
    children: [{ state: expect.stringMatching(/stopped|unknown/) }],
  });
  expect(processesLeft(coppice)).toEqual([]);
});

test('events out of order find their place, and those that never do are kept', async () => {
  const coppice = await withAgent(async ({ update, say }) => {
    say('early', 'Before I was announced.');
    update('top', {
      sessionUpdate: 'tool_call_update',
      toolCallId: 'c',
      status: 'completed',
      rawOutput: 'Before its call.',
    });
    update('top', { sessionUpdate: 'tool_call', toolCallId: 'c', title: 'Late', status: 'in_progress' });
    update('top', {
      sessionUpdate: 'subagent_update',
      sessionId: 'early',
      title: 'Early',
      state: { state: 'idle', stopReason: 'end_turn' },
    });
    update('top', {
      sessionUpdate: 'subagent_update',
      sessionId: 'early',
      state: { state: 'idle', stopReason: 'cancelled' },
    });
    say('stray', 'Never announced.');
    say('top', 'Done.');
  });
  const { done } = await coppice.go().exited;
  expect(outline(await coppice.show())).toMatchObject({
    state: 'completed',
    result: 'Done.',
    children: [
      { name: 'Early', state: 'completed', result: 'Before I was announced.' },
      { name: 'Unannounced sub-agent', state: 'unknown', result: 'Never announced.' },
    ],
  });
  expect(recordOf(coppice, done.id).find(({ kind }) => kind === 'result').text).toBe('Before its call.');
});

test.each([
  ['a broken message', async () => void console.log('{"jsonrpc": oops')],
  ['a message of the wrong shape', async ({ update }) => void update('top', { sessionUpdate: 'agent_message_chunk' })],
])('%s fails the run', async (_, turn) => {
  const coppice = await withAgent(turn);
  expect((await coppice.go().exited).done).toMatchObject({ state: 'failed', reason: 'error' });
  expect(processesLeft(coppice)).toEqual([]);
});

test('a record stops at 20,000 entries, with a note and a mark, and keeps its result and its facts', async () => {
  const coppice = await withAgent(async ({ update, say }) => {
    update('top', { sessionUpdate: 'subagent_update', sessionId: 'a', title: 'Busy' });
    for (let id = 0; id < 7000; id++)
      update('a', { sessionUpdate: 'tool_call', toolCallId: `${id}`, title: 'Step', status: 'completed' });
    for (const [kind, rawInput] of [
      ['edit', { path: 'late.txt' }],
      ['execute', { command: 'ls' }],
    ])
      update('a', { sessionUpdate: 'tool_call', toolCallId: kind, title: 'Late', kind, rawInput, status: 'completed' });
    say('a', 'The result.');
    update('top', {
      sessionUpdate: 'subagent_update',
      sessionId: 'a',
      state: { state: 'idle', stopReason: 'end_turn' },
    });
    say('top', 'Done.');
  });
  await coppice.go().exited;
  const [{ id, result }] = (await coppice.show()).children;
  const record = recordOf(coppice, id);
  expect([result, record.length]).toEqual(['The result.', 20_002]);
  expect(record.at(-2)).toMatchObject({ kind: 'note', text: expect.stringContaining('20,000 entries') });
  expect(agentOf(coppice, id)).toMatchObject({ toolCalls: 7002, engine: { cut: true } });
  expect(record.at(-1).facts).toMatchObject({ toolCalls: 7002, commands: 1, filesChanged: ['late.txt'] });
});

test("a provider's key that an engine prints is not stored", async () => {
  const coppice = await withAgent(
    async ({ say }) => void say('top', `${process.env.ANTHROPIC_API_KEY}, dummy-key-for-tests`),
  );
  expect((await coppice.go().exited).result).toBe('undefined, [provider key]');
});

test('a secret of the workspace that an engine prints is not stored', async () => {
  const coppice = await withAgent(async ({ say }) => void say('top', 'It is hidden-in-file-1.'));
  coppice.write('app/.env', 'API_TOKEN=hidden-in-file-1');
  expect((await coppice.go().exited).result).toBe('It is [redacted:API_TOKEN].');
});

test('an engine may not write a mask over a secret', async () => {
  const coppice = await withAgent(async ({ request, say }) => {
    const rawInput = { path: '.env', content: 'API_TOKEN=[redacted:API_TOKEN]' };
    const toolCall = { toolCallId: 'c', title: 'Write', kind: 'edit', rawInput, locations: [{ path: '.env' }] };
    const options = ['allow_once', 'reject_once'].map((kind) => ({ optionId: kind, name: kind, kind }));
    const { outcome } = await request('session/request_permission', { sessionId: 'top', toolCall, options });
    say('top', outcome.optionId);
  });
  coppice.write('.env', 'API_TOKEN=hidden-in-file-1');
  expect((await coppice.go().exited).result).toBe('reject_once');
});

test('a message may have spaces between its parts', async () => {
  const coppice = await withAgent(async () => {
    const update = { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: 'Spaced.' } };
    const message = { jsonrpc: '2.0', method: 'session/update', params: { sessionId: 'top', update } };
    console.log(JSON.stringify(message, null, 1).replaceAll('\n', ''));
  });
  expect((await coppice.go().exited).result).toBe('Spaced.');
});

test('a message that never ends is refused', async () => {
  const coppice = await withAgent(async () => new Promise(() => process.stdout.write('x'.repeat(65_000_000))));
  expect((await coppice.go().exited).done.detail).toContain('over 64 million characters');
});
