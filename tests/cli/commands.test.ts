import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { version } from '../../package.json';
import { call, delegate, hold, setUp } from '../support/coppice.ts';

test('--version and --help succeed', async () => {
  const coppice = await setUp();
  expect(await coppice.cli('--version')).toMatchObject({ code: 0, stdout: `${version}\n` });
  expect(await coppice.cli('run', '--help')).toMatchObject({ code: 0, stdout: expect.stringContaining('--resume') });
});

test('with no command it serves the folder, until it is told to end', async () => {
  const coppice = await setUp();
  const server = coppice.start(['--port', '0', '--no-open']);
  const [, folder] = await server.printed(/serving (\S+) at\s+http:\/\/\S+:\d+\//);
  expect(folder).toBe(coppice.workspace);
  server.signal('SIGTERM');
  expect((await server.exited).code).toBe(0);
});

test('list gives the chats of the folder, newest first', async () => {
  const coppice = await setUp({ script: () => 'Yes.' });
  const first = await coppice.run('The first task').exited;
  const second = await coppice.run('The second task').exited;
  expect(await coppice.json('list')).toMatchObject([
    { id: second.done.id, title: 'The second task', state: 'completed', folder: coppice.workspace },
    { id: first.done.id },
  ]);
  const { stdout } = await coppice.cli('list', '--limit', '1');
  expect(stdout).toMatch(new RegExp(`^ID .*\n${second.done.id} +completed +[\\d-]+ [\\d:]+ +The second task\n$`));
});

test('show gives the tree in call order with whole results, or the subtree of any agent', async () => {
  const long = 'A long finding. '.repeat(1000).trim();
  const chain = ['BROKEN', 'NEVER'].map((marker) => ({ description: marker, prompt: marker }));
  const coppice = await setUp({
    agents: {
      ROOT: [delegate('MIDDLE'), call('delegate', { chain }), 'All done.'],
      MIDDLE: [delegate('LEAF'), 'Passed on.'],
      LEAF: [{ text: long, usage: { input: 11, output: 22, cacheRead: 33, cacheWrite: 44 } }],
      BROKEN: () => ({ status: 400 }),
    },
  });
  await coppice.run('ROOT').exited;
  const tree = await coppice.show();
  const usage = { modelCalls: 1, inputTokens: 11, outputTokens: 22, cacheReadTokens: 33, cacheWriteTokens: 44 };
  expect(tree).toMatchObject({ depth: 0, state: 'completed', reason: null, model: coppice.model, result: 'All done.' });
  expect(tree.children).toMatchObject([
    { name: 'MIDDLE', depth: 1, children: [{ name: 'LEAF', depth: 2, result: long, usage, children: [] }] },
    { name: 'BROKEN', state: 'failed', reason: 'error' },
    { name: 'NEVER', state: 'not_started' },
  ]);

  const [middle] = tree.children;
  expect(await coppice.show(middle.id)).toEqual(middle);
  const { stdout } = await coppice.cli('show', middle.nickname.toUpperCase());
  expect(stdout).toMatch(new RegExp(`^${middle.id} +✓ .*MIDDLE.*\n${middle.children[0].id} +└ ✓ .*LEAF`));
  expect(stdout).toMatch(/\n\nPassed on\.\n$/);
  expect(stdout).not.toContain('BROKEN');
});

test('agents gives the definitions and their problems', async () => {
  const coppice = await setUp({
    files: {
      '.claude/agents/scout.md': '---\nname: scout\ndescription: Looks around.\ntools: Read, Grep\n---\nLook.\n',
      '.claude/agents/typo.md': '---\nname: typo\ndescription: Has a typo.\ntools: Raed\n---\nLook.\n',
    },
  });
  const { agents, problems } = await coppice.json('agents');
  expect(agents.map(({ name }) => name)).toEqual(expect.arrayContaining(['general', 'explore', 'review']));
  expect(agents).toContainEqual({
    name: 'scout',
    description: 'Looks around.',
    model: null,
    source: join(coppice.workspace, '.claude/agents/scout.md'),
    tools: ['read', 'grep'],
    delegable: true,
  });
  expect(problems).toMatchObject([
    { source: expect.stringContaining('typo.md'), message: expect.stringContaining('Raed') },
  ]);
  const { stdout, stderr } = await coppice.cli('agents');
  expect(stdout).toMatch(/scout +- +\.claude\/agents\/scout\.md +Looks around\./);
  expect(stderr).toMatch(/typo\.md:4: .*Raed/);
});

describe('send', () => {
  test('steers a sub-agent that another process runs, by its nickname', async () => {
    const held = hold('Before.');
    const coppice = await setUp({ agents: { ROOT: [delegate('CHILD'), 'All done.'], CHILD: [held.reply, 'After.'] } });
    const run = coppice.run('ROOT');
    await held.reached;
    const { nickname } = await run.event({ type: 'agent', depth: 1 });
    const sent = await coppice.cli('send', nickname, 'Use', 'tabs.');
    expect(sent).toMatchObject({ code: 0, stdout: '', stderr: expect.stringContaining(`Sent to ${nickname}`) });
    held.release();
    expect((await run.exited).code).toBe(0);
    expect(coppice.requestsOf('CHILD')[1].messages.at(-1).text).toContain('Use tabs.');
  });

  test('runs a stored sub-agent itself when no process holds its chat', async () => {
    const coppice = await setUp({
      agents: {
        ROOT: [delegate('CHILD', { continuable: true }), 'All done.', 'Heard it.'],
        CHILD: ['First.', 'Second.'],
      },
    });
    await coppice.run('ROOT').exited;
    const [child] = (await coppice.show()).children;
    expect(await coppice.cli('send', child.id, 'More.')).toMatchObject({ code: 0, stdout: 'Heard it.\n' });
    expect((await coppice.show(child.id)).result).toBe('Second.');
  });

  test('is refused by a one-shot sub-agent that has completed', async () => {
    const coppice = await setUp({ agents: { ROOT: [delegate('CHILD'), 'All done.'], CHILD: ['First.'] } });
    await coppice.run('ROOT').exited;
    const [child] = (await coppice.show()).children;
    expect(await coppice.cli('send', child.id, 'More.')).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/^.+\n$/),
    });
  });
});

describe('stop', () => {
  test('ends one sub-agent of another process, and the chat goes on', async () => {
    const held = hold();
    const coppice = await setUp({ agents: { ROOT: [delegate('CHILD'), 'Went on.'], CHILD: [held.reply] } });
    const run = coppice.run('ROOT');
    await held.reached;
    const { id } = await run.event({ type: 'agent', depth: 1 });
    expect(await coppice.cli('stop', id)).toMatchObject({ code: 0, stderr: expect.stringMatching(/^Stopped .*CHILD/) });
    expect(await run.exited).toMatchObject({ code: 0, result: 'Went on.' });
    expect(await coppice.cli('stop', id)).toMatchObject({ code: 0, stderr: expect.stringContaining('already ended') });
  });

  test.each([
    ['running', false],
    ['interrupted', true],
  ])('ends a chat that is %s, with no further model call', async (_, killed) => {
    const held = hold();
    const coppice = await setUp({ agents: { ROOT: [delegate('CHILD')], CHILD: [held.reply] } });
    const run = coppice.run('ROOT');
    await held.reached;
    await run.event({ type: 'agent', state: 'waiting' });
    if (killed) run.signal('SIGKILL');
    if (killed) await run.exited;
    expect((await coppice.cli('stop', run.events[0].id)).code).toBe(0);
    expect((await run.exited).code).toBe(killed ? null : 1);
    expect(await coppice.show()).toMatchObject({ state: 'stopped', children: [{ state: 'stopped' }] });
    expect(coppice.requests).toHaveLength(2);
  });
});

describe('config', () => {
  test('sets, reads and unsets each scope, and names the source', async () => {
    const coppice = await setUp();
    const depth = () => coppice.json('config', 'get', 'subagents.depth');
    await coppice.cli('config', 'set', 'subagents.depth', '3');
    expect(await depth()).toMatchObject({ value: 3, source: 'global' });
    await coppice.cli('config', 'set', 'subagents.depth=1', '--project');
    expect((await coppice.cli('config')).stdout).toMatch(/^subagents\.depth +project +1$/m);
    expect((await coppice.cli('config', 'get', 'subagents.depth')).stdout).toBe('1\n');
    expect((await coppice.cli('config', 'unset', 'subagents.depth')).stderr).toContain('1 here (project)');
    await coppice.cli('config', 'unset', 'subagents.depth', '--project');
    expect(await coppice.json('config')).toContainEqual({ ...(await depth()), value: 2, source: 'default' });
  });

  test("trust turns a folder's wider settings on and off", async () => {
    const coppice = await setUp();
    await coppice.cli('config', 'set', 'permissions', 'full', '--project', '--trust');
    expect(await coppice.cli('config', 'get', 'permissions')).toMatchObject({ stdout: 'full\n', stderr: '' });
    await coppice.cli('config', 'trust', '--revoke');
    const stderr = expect.stringContaining('coppice config trust');
    expect(await coppice.cli('config', 'get', 'permissions')).toMatchObject({ stdout: 'ask\n', stderr });
  });

  test('a saved model is used when no flag names one', async () => {
    const coppice = await setUp({ script: () => 'Yes.' });
    await coppice.cli('config', 'set', 'model', 'anthropic/made-up-1');
    await coppice.cli('run', 'hello');
    expect(coppice.requests[0].model).toBe('made-up-1');
  });
});

describe('doctor', () => {
  test('passes a working set-up without printing the key', async () => {
    const coppice = await setUp();
    const { code, stdout } = await coppice.cli('doctor');
    expect(code, stdout).toBe(0);
    for (const name of ['node', 'ripgrep', 'data', 'provider anthropic', 'model'])
      expect(stdout).toMatch(new RegExp(`^ok +${name} `, 'm'));
    expect(stdout).not.toContain(coppice.env.ANTHROPIC_API_KEY);
  });

  test('names a provider that refuses the key, and a broken settings file', async () => {
    const coppice = await setUp();
    const refusing = createServer((_, response) => response.writeHead(401).end()).listen(0, '127.0.0.1');
    onTestFinished(() => void refusing.close());
    await once(refusing, 'listening');
    const env = { ANTHROPIC_BASE_URL: `http://127.0.0.1:${refusing.address().port}` };
    const stdout = expect.stringMatching(/^failed +provider anthropic/m);
    expect(await coppice.start(['doctor'], { env }).exited).toMatchObject({ code: 1, stdout });
    coppice.write('.coppice/settings.json', '{');
    const { checks } = JSON.parse((await coppice.cli('doctor', '--json')).stdout);
    expect(checks).toContainEqual({
      name: 'settings',
      status: 'failed',
      detail: expect.stringContaining('settings.json'),
    });
  });
});
