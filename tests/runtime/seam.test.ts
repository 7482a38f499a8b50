// What the runtime promises a feature, and what a feature cannot do to the runtime.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import * as z from 'zod/mini';
import { withAgent } from '../engines/fake-acp.ts';
import { latch } from '../safety/support.ts';
import { call, delegate, setUp } from '../support/coppice.ts';
import { heard, lastOf, look, openApp, reportsIn, write } from './driving.ts';

const fail = () => {
  throw new Error('The hook broke.');
};

const tool = (name, execute, changes = false) => ({
  name,
  description: name,
  input: z.object({}),
  changes,
  prepare: () => ({ intent: { tool: name, effect: 'read', subject: '', rules: [] }, execute }),
});

test('the example of the architecture page works as it is printed', async () => {
  const page = readFileSync(join(import.meta.dirname, '../../docs/architecture.md'), 'utf8');
  const [, code] = /```ts\n(\/\/ src\/features\/valid-json\/index\.ts\n.*?)```/s.exec(page);
  const coppice = await setUp({ agents: { ROOT: [write('a.json', '{}'), write('b.json', '{,}'), 'Done.'] } });
  coppice.write('../feature.ts', code);
  const { validJson } = await import(join(coppice.root, 'feature.ts'));
  const live = openApp(coppice, { features: [validJson] });
  await live.start({ permissions: 'workspace' });
  await live.settled();
  expect(heard(lastOf(coppice, 'ROOT')).match(/\S+ is not valid JSON:/g)).toEqual(['b.json is not valid JSON:']);
});

test('a task is refused if it has an option that no feature gives, as after that feature was removed', async () => {
  const coppice = await setUp({ agents: { ROOT: [delegate('KID'), 'Done.'] } });
  const needing = { plan: ({ options }) => Object.assign(options, { shelter: true }) };
  const live = openApp(coppice, { features: [needing] });
  await live.start();
  await live.settled();
  expect(heard(lastOf(coppice, 'ROOT'))).toContain('No feature gives tasks the option "shelter".');
  expect(live.agents()).toHaveLength(1);
});

test.for([
  ['a file tool', write('made.txt', 'made')],
  ['a command', call('bash', { command: 'touch made.txt' })],
])('%s does not begin if a stop comes during the snapshot before it', async ([, step]) => {
  const coppice = await setUp({ agents: { ROOT: [step] } });
  const stopping = ({ tools }) => ({
    start() {
      const begin = tools.beginWrite.bind(tools);
      tools.beginWrite = (write) => live.command('stop', 'ROOT').then(() => begin(write));
    },
  });
  const live = openApp(coppice, { features: [{ attach: stopping }] });
  const { id } = await live.start({ permissions: 'workspace' });
  expect((await live.settled()).state).toBe('stopped');
  const results = live.store.records.page(id).filter(({ kind }) => kind === 'start' || kind === 'result');
  expect(results).toMatchObject([{ text: expect.stringContaining('Not run') }]);
  expect(existsSync(join(coppice.workspace, 'made.txt'))).toBe(false);
});

describe('an error in a hook stays in its run', () => {
  test.for([
    ['attach', 'failed'],
    ['start', 'failed'],
    ['beforeCall', 'completed'],
    ['afterCall', 'completed'],
    ['afterStep', 'failed'],
    ['review', 'failed'],
    ['end', 'completed'],
  ])('%s: the run ends %s, with the cause told', async ([hook, state]) => {
    const coppice = await setUp({
      agents: {
        ROOT: [delegate(['VICTIM', 'SIBLING']), 'Done.'],
        VICTIM: [look(), 'Seen.'],
        SIBLING: [look(), 'Seen.'],
      },
    });
    const hooks = () => (hook === 'attach' ? fail() : { [hook]: fail });
    const feature = { attach: ({ agent }) => (agent.name === 'VICTIM' ? hooks() : undefined) };
    const live = openApp(coppice, { features: [feature], onError() {} });
    await live.start();
    expect((await live.settled()).state).toBe('completed');
    expect(reportsIn(lastOf(coppice, 'ROOT')).map((report) => report.state)).toEqual([state, 'completed']);
    const told = hook.endsWith('Call') ? 'VICTIM' : 'ROOT';
    expect(heard(lastOf(coppice, told))).toContain('The hook broke.');
  });

  test('every finaliser runs, last first, though one throws', async () => {
    const coppice = await setUp({ agents: { ROOT: ['Done.'] } });
    const order = [];
    const finaliser = (name, then) => ({
      attach: () => ({
        end(verdict) {
          order.push(name);
          return then(verdict);
        },
      }),
    });
    const features = [finaliser('first', (verdict) => verdict), finaliser('second', fail)];
    const live = openApp(coppice, { features, onError() {} });
    await live.start();
    expect(await live.settled()).toMatchObject({ state: 'completed', detail: expect.stringMatching(/The hook broke/) });
    expect(order).toEqual(['second', 'first']);
  });
});

describe('a durable step', () => {
  /** Runs two steps before the engine. The process is shut down while the second runs, and another takes over. */
  async function acrossRestart(changes) {
    const coppice = await setUp({ agents: { ROOT: ['Done.'] } });
    const runs = [];
    const results = [];
    const midway = latch();
    const step = (run, key, work) => {
      const counted = tool(key, () => work(runs.push(key)), changes);
      return run.once(key, { text: key }, (context) => run.tools.run(counted, {}, context));
    };
    const feature = {
      attach: (run) => ({
        async start() {
          const first = await step(run, 'first', async () => ({ text: 'One.' }));
          const second = await step(run, 'second', async (count) => {
            if (count > 2) return { text: 'Two.' };
            midway.open();
            await run.raceWithAbort(new Promise(() => {}));
            return { text: 'Too late.' };
          });
          results.push(first.text, second.text);
        },
      }),
    };
    const before = openApp(coppice, { features: [feature] });
    await before.start();
    await midway.opened;
    await before.store.db.committed();
    await before.close();
    const after = openApp(coppice, { features: [feature] });
    await after.command('resume', 'ROOT');
    expect((await after.settled()).state).toBe('completed');
    return { runs, results };
  }

  test('that only reads is made again if it had not finished', async () => {
    expect(await acrossRestart(false)).toEqual({ runs: ['first', 'second', 'second'], results: ['One.', 'Two.'] });
  });

  test('with side effects is never made twice', async () => {
    const unknown = expect.stringMatching(/^Outcome unknown/);
    expect(await acrossRestart(true)).toEqual({ runs: ['first', 'second'], results: ['One.', unknown] });
  });
});

test("a hook judges the first call of an engine's own sub-agent, however soon that comes", async () => {
  const coppice = await withAgent(async ({ update, say, request }) => {
    const toolCall = { toolCallId: 'c', title: 'Run', kind: 'execute', rawInput: { command: 'ls' } };
    update('top', { sessionUpdate: 'subagent_update', sessionId: 'a', title: 'Quick' });
    update('a', { sessionUpdate: 'tool_call', ...toolCall });
    const options = ['allow_once', 'reject_once'].map((kind) => ({ optionId: kind, name: kind, kind }));
    const { outcome } = await request('session/request_permission', { sessionId: 'a', toolCall, options });
    update('top', {
      sessionUpdate: 'subagent_update',
      sessionId: 'a',
      state: { state: 'idle', stopReason: 'end_turn' },
    });
    say('top', outcome.optionId);
  });
  // As for a feature that imports its code, the hooks come a little after the run.
  const asked = latch();
  const attach = ({ parent }) => parent && asked.opened.then(() => ({ beforeCall: fail }));
  const live = openApp(coppice, { features: [{ attach }] });
  await live.start({ model: 'acp/fake', permissions: 'full' });
  await live.until(() => live.agent('Quick')?.toolCalls);
  asked.open();
  await live.settled();
  expect(live.store.records.page(live.chat().id).find(({ kind }) => kind === 'text').text).toBe('reject_once');
});

test("a result's image reaches the model, and is still there in a later turn", async () => {
  const coppice = await setUp({ agents: { ROOT: [call('snap', {}), 'A dot.', 'Still a dot.'] } });
  const media = [{ name: 'dot.png', mediaType: 'image/png', content: Buffer.from('image') }];
  const features = [{ tools: () => [tool('snap', async () => ({ text: 'Taken.', media }))] }];
  const live = openApp(coppice, { features });
  await live.start();
  await live.settled();
  await live.send('ROOT', 'And now?');
  await live.settled();
  expect(coppice.requests.map(({ raw }) => raw.includes('"data":"aW1hZ2U="'))).toEqual([false, true, true]);
});

test('a feature cannot write to a chat that this process has let go', async () => {
  const coppice = await setUp({ agents: { ROOT: ['Done.'] } });
  let kept;
  const feature = {
    attach(run) {
      kept = run.chat;
    },
  };
  const live = openApp(coppice, { features: [feature] });
  await live.start();
  await live.settled();
  await live.until(() => !live.chat().holder);
  expect(() => kept.store.records.post(kept.id, { from: 'runtime', text: 'Late.' })).toThrow(/chat/);
  expect(kept.store.records.inbox(kept.id)).toEqual([]);
});
