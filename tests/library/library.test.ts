import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { createCoppice } from '../../src/app/library/index.ts';
import { withAgent } from '../engines/fake-acp.ts';
import { call, delegate, hold, setUp } from '../support/coppice.ts';

const project = fileURLToPath(new URL('../..', import.meta.url));

async function open(agents, options) {
  const bench = await setUp({ agents });
  const coppice = createCoppice({ folder: bench.workspace, env: bench.env, ...options });
  onTestFinished(() => coppice.close());
  return { bench, coppice, run: (prompt) => coppice.run(prompt, { model: bench.model }) };
}

test('the example answers an approval for its own tool, which a sub-agent calls', async () => {
  const check = call('service_health', { service: 'billing' });
  const echo = ({ toolResults }) => toolResults[0].text;
  const bench = await setUp({ agents: { ROOT: [delegate('CHILD'), echo], CHILD: [check, echo] } });
  const command = [process.execPath, join(project, 'examples/library.mjs')];
  const { code, stdout, stderr } = await bench.start(['ROOT', bench.model], { command }).exited;
  expect(code, stderr).toBe(0);
  expect(stdout).toContain('unhealthy: 40% of requests time out');
  expect(stderr).toContain('alder: completed');
});

test('a late reader still gets every event, with done last', async () => {
  const { run } = await open({ ROOT: [delegate('CHILD'), 'Over.'], CHILD: ['Found.'] });
  const chat = await run('ROOT');
  expect(await chat.done).toMatchObject({ state: 'completed', result: 'Over.', usage: { modelCalls: 3 } });
  const events = [];
  for await (const event of chat) events.push(event.text ?? event.type);
  expect(events).toEqual(['agent', 'agent', 'call', 'Found.', 'result', 'Over.', 'done']);
});

test('text comes as it is written to a reader who asks, in deltas that add up to each block', async () => {
  const held = hold('one two three four five six');
  const { run } = await open({ ROOT: [delegate('CHILD'), 'Over.'], CHILD: [held.reply] });
  const chat = await run('ROOT');
  const drafts = {};
  const blocks = [];
  for await (const { type, agent, offset, text } of chat.events({ deltas: true })) {
    if (type === 'text') blocks.push([drafts[agent], text]);
    if (type !== 'delta') continue;
    drafts[agent] = (drafts[agent] ?? '').slice(0, offset) + text;
    held.release();
  }
  expect(blocks).toEqual([Array(2).fill('one two three four five six'), ['Over.', 'Over.']]);
});

test('a reader answers the approvals of a chat that its agent has started', async () => {
  const { coppice, bench } = await open(
    {
      ROOT: [
        call('agent_chat', { action: 'start', text: 'OTHER' }),
        ({ toolResults }) =>
          call('agent_chat', { action: 'read', chat: /\b[a-z\d]{10}\b/.exec(toolResults[0].text)[0] }),
        'Over.',
      ],
      OTHER: [call('write', { path: 'a.txt', content: 'written' }), 'Wrote.'],
    },
    { answersApprovals: true },
  );
  const chat = await coppice.run('ROOT', { model: bench.model, 'agentChats.enabled': true, allow: ['agent_chat'] });
  for await (const event of chat) if (event.type === 'approval' && !event.answer) await chat.approve(event.id);
  expect(bench.read('a.txt')).toBe('written');
});

test('a stopped chat resumes with its sub-agent', async () => {
  const held = hold();
  let tries = 0;
  const { run, coppice } = await open({
    ROOT: [delegate('CHILD'), 'Over.'],
    CHILD: () => (tries++ ? 'Found.' : held.reply),
  });
  const chat = await run('ROOT');
  await held.reached;
  await chat.stop();
  expect((await chat.done).state).toBe('stopped');
  expect(await (await coppice.resume(chat.id)).done).toMatchObject({ state: 'completed', result: 'Over.' });
});

test('closing ends the events of a live chat, which another instance resumes', async () => {
  const held = hold();
  let tries = 0;
  const { run, coppice, bench } = await open({ ROOT: () => (tries++ ? 'Over.' : held.reply) });
  const chat = await run('ROOT');
  const lastEvent = (async () => {
    let last = {};
    for await (const event of chat) last = event;
    return last;
  })();
  await held.reached;
  await coppice.close();
  expect(await chat.done).toMatchObject({ state: 'interrupted' });
  expect(await lastEvent).toEqual(await chat.done);
  const again = createCoppice({ folder: bench.workspace, env: bench.env });
  onTestFinished(() => again.close());
  expect(await (await again.resume(chat.id)).done).toMatchObject({ state: 'completed', result: 'Over.' });
});

test("a tool's arguments are checked, and one that never returns does not hold up a stop", async () => {
  let entered;
  const inside = new Promise((resolve) => {
    entered = resolve;
  });
  const schema = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] };
  const stuck = { name: 'stuck', description: 'Hangs.', schema, effect: 'read', run: () => new Promise(entered) };
  const { run, bench } = await open(
    { ROOT: [call('stuck', { n: 'one' }), call('stuck', { n: 1 })] },
    { tools: [stuck] },
  );
  const chat = await run('ROOT');
  await inside;
  await chat.stop();
  expect((await chat.done).state).toBe('stopped');
  expect(bench.requests[1].toolResults[0].text).toContain('do not match the schema');
});

test('a tool cannot take the name of another', async () => {
  const { env } = await setUp();
  const tools = [{ name: 'bash', description: 'Mine.', schema: { type: 'object' }, run: () => '' }];
  expect(() => createCoppice({ env, tools })).toThrow('already a tool named "bash"');
});

test("a tool with the name of an optional one takes that one's place", async () => {
  const chart = {
    name: 'chart',
    description: 'Mine.',
    schema: { type: 'object' },
    effect: 'read',
    run: () => 'Drawn.',
  };
  const echo = ({ toolResults }) => toolResults[0].text;
  const agents = { ROOT: [delegate('CHILD'), 'Done.'], CHILD: [call('chart', {}), echo] };
  const { bench, coppice } = await open(agents, { tools: [chart] });
  const chat = await coppice.run('ROOT', { model: bench.model, tools: ['chart'] });
  expect((await chat.done).state).toBe('completed');
  for (const { tools } of bench.requests) {
    expect(tools.filter(({ name }) => name === 'chart')).toMatchObject([{ description: 'Mine.' }]);
  }
  expect(bench.requests.at(-1).raw).toContain('Drawn.');
});

test('a program that imports the package gets its types', async () => {
  const source = `import { createCoppice } from 'coppice';
    const tools = [{ name: 'count', description: 'Returns data', schema: {}, run: async () => ({ n: 1 }) }];
    for await (const event of await createCoppice({ tools }).run('x', { permissions: 'ask' })) {
      if (event.type === 'done') event.usage?.modelCalls.toFixed();
      // @ts-expect-error Only some events have a result.
      event.result;
    }`;
  const { workspace } = await setUp({ files: { 'main.mts': source } });
  mkdirSync(join(workspace, 'node_modules'));
  symlinkSync(project, join(workspace, 'node_modules/coppice'));
  const args = [
    join(project, 'node_modules/typescript/bin/tsc'),
    '--noEmit',
    '--strict',
    '--module',
    'nodenext',
    '--listFiles',
    'main.mts',
  ];
  const files = execFileSync(process.execPath, args, { cwd: workspace, encoding: 'utf8' }).trim().split('\n');
  // The package has no dependency with types, so its own must need none.
  expect(files.filter((file) => !/main\.mts$|dist\/types\/|node_modules\/typescript\//.test(file))).toEqual([]);
});

test('a tool with an unknown effect is refused, and data from a tool reaches the model as JSON', async () => {
  const tool = { name: 'count', description: 'Counts.', schema: { type: 'object' }, run: () => ({ n: 1 }) };
  const { run, bench } = await open({ ROOT: [call('count', {}), 'Over.'] }, { tools: [{ ...tool, effect: 'read' }] });
  await (await run('ROOT')).done;
  expect(bench.requests[1].toolResults[0].text).toBe('{"n":1}');
  expect(() => createCoppice({ env: bench.env, tools: [{ ...tool, effect: 'write' }] })).toThrow(
    'must be one of: read',
  );
});

test('a run with no prompt is refused with the cause', async () => {
  const { run } = await open({});
  await expect(run(undefined)).rejects.toThrow('needs the prompt as text');
});

test("a tree's usage is marked as a lower bound where an engine reports none", async () => {
  const bench = await withAgent(async ({ say }) => void say('top', 'Looked.'), {
    files: { '../home/agents/outside.md': '---\nname: outside\ndescription: Another\nmodel: acp/fake\n---\nLook.' },
    agents: { ROOT: [delegate('PART', { agent: 'outside' }), 'Over.'] },
  });
  const coppice = createCoppice({ folder: bench.workspace, env: bench.env });
  onTestFinished(() => coppice.close());
  const consent = { 'otherProviders.enabled': true, 'otherProviders.allowed': ['acp'] };
  const chat = await coppice.run('ROOT', { model: bench.model, permissions: 'full', ...consent });
  expect((await chat.done).usage).toMatchObject({ modelCalls: 2, costUsd: null, atLeast: true });
});
