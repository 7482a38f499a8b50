// The other direction: a vendor's real agent is the MCP client, and Coppice its server.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { BIN, call, setUp } from '../support/coppice.ts';
import { processesLeft } from './support.ts';

const { ENGINE: engine, ENGINES_CACHE: cache } = process.env;
const DELEGATE = 'mcp__coppice__delegate';

test.runIf(engine === 'claude')('the Claude Agent SDK delegates to `coppice mcp` and gets the result', async () => {
  const echo = ({ toolResults }) => `Heard: ${toolResults[0].text}`;
  const coppice = await setUp({
    strict: false,
    files: { 'a.txt': 'alpha' },
    script({ tools, step, ...request }) {
      if (tools.length === 0) return 'An aside.';
      if (step > 0) return echo(request);
      const isClient = request.raw.includes(DELEGATE);
      return isClient ? call(DELEGATE, { description: 'Reader', prompt: 'Read it.' }) : call('read', { path: 'a.txt' });
    },
  });
  const { query } = createRequire(join(cache, 'add-ons', 'claude', 'package.json'))('@anthropic-ai/claude-agent-sdk');
  const server = { command: process.execPath, args: [BIN, 'mcp', '--model', coppice.model], env: coppice.env };
  const options = {
    cwd: coppice.workspace,
    env: { ...coppice.env, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1', DISABLE_TELEMETRY: '1' },
    ...{ model: 'claude-sonnet-4-5', settingSources: [], tools: [], allowedTools: [DELEGATE] },
    mcpServers: { coppice: server },
  };
  const messages = [];
  for await (const message of query({ prompt: 'Hand it over.', options })) messages.push(message);

  const { result } = messages.find(({ type }) => type === 'result');
  expect(result).toMatch(/^Heard: <result .*state="completed".*\nHeard: .*alpha/);
  await vi.waitFor(() => expect(processesLeft(coppice)).toEqual([]), 30_000);
  expect(await coppice.show()).toMatchObject({
    state: 'completed',
    children: [{ name: 'Reader', state: 'completed' }],
  });
});
