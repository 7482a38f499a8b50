// The other direction: a vendor's real program is the MCP client, set up by the line in docs/embedding.md.
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { BIN, call, setUp } from '../support/coppice.ts';
import { processesLeft } from './support.ts';
import { VENDORS } from './vendors.ts';

const { ENGINE: engine, ENGINES_CACHE: cache } = process.env;
const TASK = { description: 'Reader', prompt: 'Read it.' };
const CLIENTS = {
  claude: {
    program: `@anthropic-ai/claude-agent-sdk-${process.platform}-${process.arch}/claude`,
    delegate: { name: 'mcp__coppice__delegate', input: TASK },
    flags: () => ['-p', '--model', 'claude-sonnet-4-5', '--allowedTools=mcp__coppice__delegate'],
  },
  codex: {
    program: '.bin/codex',
    delegate: { name: 'delegate', namespace: 'mcp__coppice', input: TASK },
    flags: (origin) => [
      ...['exec', '--skip-git-repo-check', '--model', 'mock'],
      ...[
        'model_provider="mock"',
        `model_providers.mock={name="Mock",base_url="${origin}/v1",wire_api="responses"}`,
        'mcp_servers.coppice.default_tools_approval_mode="approve"',
        'mcp_servers.coppice.required=true',
        'mcp_servers.coppice.tool_timeout_sec=3600',
      ].flatMap((setting) => ['-c', setting]),
    ],
  },
};

test.runIf(CLIENTS[engine])(`${engine} delegates to \`coppice mcp\` and gets the result`, async () => {
  const { program, delegate, flags } = CLIENTS[engine];
  const coppice = await setUp({
    strict: false,
    files: { 'a.txt': 'alpha' },
    script({ tools, step, wire, toolResults }) {
      if (tools.length === 0) return 'An aside.';
      if (step > 0) return `Heard: ${toolResults[0].text}`;
      return wire === 'chat' ? call('read', { path: 'a.txt' }) : { toolCalls: [delegate] };
    },
  });
  const { origin } = coppice.server;
  // A client need not pass its variables on.
  const own = `COPPICE_HOME='${coppice.home}' COPPICE_FIND_LOCAL=0 CUSTOM_BASE_URL=${origin}/v1`;
  coppice.write('../bin/coppice', `#!/bin/sh\n${own} exec '${process.execPath}' '${BIN}' "$@"\n`);
  chmodSync(join(coppice.root, 'bin/coppice'), 0o755);
  await coppice.cli('config', 'set', 'model', 'custom/mock');
  const env = {
    ...VENDORS[engine].env(origin),
    PATH: `${join(coppice.root, 'bin')}:${process.env.PATH}`,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  };
  const client = (args) =>
    coppice.start(args, { env, command: [join(cache, 'add-ons', engine, 'node_modules', program)] }).exited;

  const manual = readFileSync(new URL('../../docs/embedding.md', import.meta.url), 'utf8');
  const added = await client(new RegExp(`\`${engine} (mcp add .*?)\``).exec(manual)[1].split(' '));
  expect(added.code, added.stderr).toBe(0);
  const { stdout, stderr } = await client([...flags(origin), 'Hand it over.']);

  expect(stdout, stderr).toMatch(/^Heard: .*<result .*state=\\?"completed.*Heard: .*alpha/s);
  await vi.waitFor(() => expect(processesLeft(coppice)).toEqual([]), 30_000);
  expect(await coppice.show()).toMatchObject({
    state: 'completed',
    children: [{ name: 'Reader', state: 'completed' }],
  });
});
