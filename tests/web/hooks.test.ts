import { expect, test } from 'vitest';
import { claudeHooks } from '../hooks/support.ts';
import { describeBrowser, expectAccessible, openPage, shows } from '../support/browser.ts';
import { call } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';
import { button, send, transcript } from './parts.ts';

describeBrowser('hooks', () => {
  test('each run that objects or prints is a line among the calls', async () => {
    const bench = await startWorkbench({
      files: {
        '../user/.claude/settings.json': claudeHooks({
          SessionStart: 'echo On the branch main.',
          'PreToolUse Read': ['true', 'echo "Looked at $((6 * 7)) rules."'],
          'PreToolUse Write': 'echo Not on main. >&2; exit 2',
        }),
        'a.txt': 'one',
      },
      agents: {
        ROOT: [
          call('read', { path: 'a.txt' }),
          call('glob', { pattern: '*' }),
          call('write', { path: 'b', content: '' }),
          'Over.',
        ],
      },
    });
    const page = await openPage(bench.url);
    await bench.cli('config', 'set', 'permissions', 'workspace');
    await send(page, 'ROOT');
    await shows(transcript(page), 'Over.');
    await shows(button(page, /^Activity 3 steps/));
    await shows(button(page, /^PreToolUse hook echo Not on main.*objected/));
    await button(page, /^PreToolUse hook echo "Looked/).click();
    await shows(transcript(page), 'Looked at 42 rules.');
    expect(await button(page, /^PreToolUse hook true/).count()).toBe(0);
    await expectAccessible(page);
  });

  test("a hook's line and its objection stand beneath the call that it ran for", async () => {
    const hooks = claudeHooks({ 'PostToolUse Write': 'echo Too $((1 + 1)) long. >&2; exit 2' });
    const toolCalls = [
      { name: 'write', input: { path: 'first.txt', content: '' } },
      { name: 'bash', input: { command: 'echo last' } },
    ];
    const bench = await startWorkbench({
      files: { '../user/.claude/settings.json': hooks },
      agents: { ROOT: [{ toolCalls }, 'Over.'] },
    });
    const page = await openPage(bench.url);
    await bench.cli('config', 'set', 'permissions', 'workspace');
    await send(page, 'ROOT');
    await shows(transcript(page), /first\.txt.*objected.*objects: Too 2 long.*echo last.*Over/s);
  });
});
