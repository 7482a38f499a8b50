import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test } from 'vitest';
import { BIN, call, hold, setUp } from '../support/coppice.ts';

async function connect(agents, ...flags) {
  const coppice = await setUp({ agents, files: { 'a.txt': 'alpha' } });
  const client = new Client({ name: 'editor', version: '1' });
  const args = [BIN, 'mcp', '--model', coppice.model, ...flags];
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, env: coppice.env, cwd: coppice.workspace }),
  );
  onTestFinished(() => client.close());
  const use = async (name, input, options) =>
    (await client.callTool({ name, arguments: input }, options)).content[0].text;
  return { coppice, client, use };
}

test('it offers the delegation tools, with the roles', async () => {
  const { tools } = await (await connect({})).client.listTools();
  expect(tools.map(({ name }) => name)).toEqual([
    'delegate',
    'message_agent',
    'wait_agents',
    'stop_agent',
    'read_agent',
    'merge_agent',
  ]);
  expect(tools[0].inputSchema.properties.agent.description).toContain('explore:');
  expect(JSON.stringify(tools)).not.toContain('fork');
});

test('calls that come together run together, in one chat that other processes see', async () => {
  const held = hold('Slow.');
  const quick = [call('read', { path: 'a.txt' }), ({ toolResults }) => toolResults[0].text];
  const { coppice, use } = await connect({ SLOW: [held.reply], QUICK: quick });
  const slow = use('delegate', { prompt: 'SLOW' });
  expect(await use('delegate', { prompt: 'QUICK' })).toMatch(/state="completed".*\n.*alpha/);
  expect(await coppice.show()).toMatchObject({ children: [{ state: 'running' }, { state: 'completed' }] });
  held.release();
  expect(await slow).toContain('Slow.');
});

test('a background result is fetched once, and a follow-up works', async () => {
  const { use } = await connect({ CHILD: ['First.', 'Second.'] });
  expect(await use('delegate', { prompt: 'CHILD', background: true, continuable: true })).toContain('alder');
  expect(await use('wait_agents', {})).toContain('First.');
  expect(await use('wait_agents', {})).not.toContain('First.');
  await use('message_agent', { id: 'alder', message: 'More.' });
  expect(await use('wait_agents', {})).toContain('Second.');
});

test('a call reports progress, and cancelling it stops its sub-agent', async () => {
  const held = hold();
  const { use } = await connect({ CHILD: [held.reply] });
  const cancel = new AbortController();
  const messages = [];
  const onprogress = ({ message }) => {
    messages.push(message);
    if (message.includes('Long job')) cancel.abort();
  };
  await expect(
    use('delegate', { description: 'Long job', prompt: 'CHILD' }, { signal: cancel.signal, onprogress }),
  ).rejects.toThrow();
  expect(messages.at(-1)).toContain('0 of 1 sub-agent done');
  expect(await use('wait_agents', { ids: ['alder'] })).toContain('stopped');
});

test.each(['delegate', 'wait_agents'])('a cancelled %s leaves finished results to be fetched, once', async (tool) => {
  const held = hold();
  const { use } = await connect({ QUICK: ['Quick result.'], SLOW: [held.reply] });
  const tasks = [{ prompt: 'QUICK' }, { prompt: 'SLOW' }];
  if (tool === 'wait_agents') await use('delegate', { tasks, background: true });
  const cancel = new AbortController();
  const onprogress = ({ message }) => message.startsWith('1 of 2') && cancel.abort();
  const input = tool === 'delegate' ? { tasks } : {};
  await expect(use(tool, input, { signal: cancel.signal, onprogress })).rejects.toThrow();
  const texts = [await use('stop_agent', { id: 'birch' }), await use('wait_agents', {}), await use('wait_agents', {})];
  expect(texts.join().match(/Quick result|cancelled/g)).toEqual(['Quick result']);
});

test('the permissions and limits of its flags hold, and each new delegation is a turn of its own', async () => {
  const writer = [call('write', { path: 'b.txt', content: 'x' }), ({ toolResults }) => toolResults[0].text];
  const { use } = await connect({ CHILD: writer }, '--permissions', 'read-only', '--set', 'subagents.total=1');
  expect(await use('delegate', { tasks: [{ prompt: 'CHILD' }, { prompt: 'CHILD' }] })).toContain('Nothing started');
  expect(await use('delegate', { prompt: 'CHILD' })).toContain('read-only');
  expect(await use('delegate', { prompt: 'CHILD' })).toContain('read-only');
});

test("the user's stop answers the call, and the client leaving stops the rest", async () => {
  const [first, second] = [hold(), hold()];
  const { coppice, client, use } = await connect({ FIRST: [first.reply], SECOND: [second.reply] });
  const answer = use('delegate', { prompt: 'FIRST' });
  await first.reached;
  await coppice.cli('stop', (await coppice.show()).id);
  expect(await answer).toContain('The user stopped');
  await use('delegate', { prompt: 'SECOND', background: true });
  await second.reached;
  await client.close();
  expect(await coppice.show()).toMatchObject({
    state: 'stopped',
    children: [{ state: 'stopped' }, { state: 'stopped' }],
  });
});

test('a message past the limit ends the connection with its cause, and stops what was started', async () => {
  const held = hold();
  const coppice = await setUp({ agents: { CHILD: [held.reply] } });
  const server = coppice.start(['mcp', '--model', coppice.model], { stdin: 'open' });
  const send = (id, method, params) =>
    server.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
  send(1, 'initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'x', version: '1' } });
  send(2, 'tools/call', { name: 'delegate', arguments: { prompt: 'CHILD', background: true } });
  await held.reached;
  send(3, 'tools/call', { name: 'delegate', arguments: { prompt: 'x'.repeat(11 << 20) } });
  expect(await server.exited).toMatchObject({ code: 2, stderr: expect.stringContaining('over 10 MiB') });
  expect((await coppice.show()).children).toMatchObject([{ state: 'stopped' }]);
});
