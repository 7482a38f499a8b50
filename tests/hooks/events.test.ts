// Each event, with what a script reads and what its answer does.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ATTENDED, asked, bash, edit, heard, WRITABLE, write } from '../safety/support.ts';
import { call, delegate } from '../support/coppice.ts';
import { answering, claudeHooks, jsonLines, notes, SETTINGS, withHooks } from './support.ts';

const LOG = 'cat /dev/stdin >> log';
const TRUSTED = ['--trust', ...WRITABLE];
const specific = (fields) => answering({ hookSpecificOutput: fields });

test('scripts get the events in order, with the names and fields of Claude Code', async () => {
  const events =
    'SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure SubagentStart SubagentStop SessionEnd';
  const hooks = Object.fromEntries(events.split(' ').map((event) => [event, LOG]));
  const stop = `tee -a log | grep -o '"transcript_path":"[^"]*' | cut -d'"' -f4 | xargs tail -1 > last`;
  const coppice = await withHooks({
    files: { [SETTINGS]: claudeHooks({ ...hooks, Stop: stop }), 'a.txt': 'one' },
    agents: { ROOT: [...edit('a.txt', 'one', 'two'), delegate('CHILD'), 'Over.'], CHILD: [bash('false'), 'Did it.'] },
  });
  const { done } = await coppice.run('ROOT', ...TRUSTED).exited;
  const file_path = join(coppice.workspace, 'a.txt');
  const common = { session_id: done.id, cwd: coppice.workspace, permission_mode: 'acceptEdits' };
  expect(jsonLines(coppice.read('log'))).toMatchObject([
    { hook_event_name: 'SessionStart', source: 'startup', ...common },
    { hook_event_name: 'UserPromptSubmit', prompt: 'ROOT' },
    { hook_event_name: 'PreToolUse', tool_name: 'Read', tool_input: { file_path } },
    { hook_event_name: 'PostToolUse', tool_name: 'Read' },
    { tool_name: 'Edit', tool_input: { file_path, old_string: 'one', new_string: 'two' } },
    { tool_name: 'Edit', tool_response: { filePath: file_path } },
    { tool_name: 'Agent', tool_input: { subagent_type: 'general', prompt: 'CHILD' } },
    { hook_event_name: 'SubagentStart', agent_type: 'general' },
    { tool_name: 'Bash', tool_input: { command: 'false' }, agent_type: 'general' },
    { hook_event_name: 'PostToolUseFailure', error: expect.stringContaining('Exit code 1') },
    { hook_event_name: 'SubagentStop', last_assistant_message: 'Did it.' },
    { hook_event_name: 'PostToolUse', tool_name: 'Agent' },
    { hook_event_name: 'Stop', stop_hook_active: false },
    { hook_event_name: 'SessionEnd', reason: 'other' },
  ]);
  expect(JSON.parse(coppice.read('last')).message.content).toEqual([{ type: 'text', text: 'Over.' }]);
});

test("Codex's, Cursor's, Copilot's and Gemini's scripts get their own fields, and block in their own words", async () => {
  const unless = (text, then) => `input=$(cat); case $input in *'${text}'*) ${then};; esac`;
  const coppice = await withHooks({
    files: {
      '.codex/config.toml': `[[hooks.PreToolUse]]\nmatcher = "Write"\n[[hooks.PreToolUse.hooks]]\ncommand = """${unless('Add File: ', 'echo codex says no >&2; exit 2')}"""`,
      '.cursor/hooks.json': JSON.stringify({
        version: 1,
        hooks: {
          beforeShellExecution: [
            { matcher: '^touch', command: answering({ permission: 'deny', agent_message: 'cursor says no' }) },
          ],
          beforeReadFile: [
            { command: unless('"content":"classified', answering({ permission: 'deny', user_message: 'no reading' })) },
          ],
        },
      }),
      '.github/hooks/guard.json': JSON.stringify({
        version: 1,
        hooks: {
          preToolUse: [
            { type: 'command', bash: unless('"toolName":"bash","toolArgs":"{\\"command\\":\\"mkdir', 'exit 1') },
          ],
        },
      }),
      '.gemini/settings.json': claudeHooks({
        'BeforeTool glob': answering({ decision: 'deny', reason: 'gemini says no' }),
      }),
      'b.txt': 'classified',
    },
    agents: {
      ROOT: [
        write('a', ''),
        bash('touch a'),
        call('read', { path: 'b.txt' }),
        bash('mkdir a'),
        call('glob', { pattern: '*' }),
        bash('echo fine'),
        'Done.',
      ],
    },
  });
  await coppice.run('ROOT', ...TRUSTED).exited;
  expect(heard(coppice, 'ROOT')).toMatch(
    /codex says no.*cursor says no.*no reading.*exited with 1.*gemini says no\nfine/s,
  );
  expect(coppice.has('a')).toBe(false);
});

test('an agent is shown what a formatter did, and its next edits in the same reply go through', async () => {
  const edit = (old, text) => ({ name: 'edit', input: { path: 'a', old, new: text } });
  const coppice = await withHooks({
    files: { [SETTINGS]: claudeHooks({ 'PostToolUse Edit|Write': 'sed -i "s/  */ /g" "$CLAUDE_FILE_PATHS"' }) },
    agents: {
      ROOT: [
        write('a', 'one  1\ntwo\n'),
        { toolCalls: [edit('one', 'un  '), edit('two', 'deux')] },
        write('a', 'all'),
        'Done.',
      ],
    },
  });
  await coppice.run('ROOT', ...TRUSTED).exited;
  expect(heard(coppice, 'ROOT')).toMatch(/changed the file since:\n@@.*\n-one {2}1\n\+one 1\n/);
  expect(heard(coppice, 'ROOT')).toMatch(/Edited a at line 1.*\+un 1\n.*Edited a at line 2/s);
  expect(coppice.read('a')).toBe('all');
});

test('an agent cannot replace a file unread once a hook has changed much of it', async () => {
  const coppice = await withHooks({
    files: { [SETTINGS]: claudeHooks({ 'PostToolUse Write': 'seq 1000 >> "$CLAUDE_FILE_PATHS"' }) },
    agents: {
      ROOT: [write('a', 'raw\n'), write('a', ''), call('edit', { path: 'a', old: 'raw', new: 'done' }), 'Done.'],
    },
  });
  await coppice.run('ROOT', ...TRUSTED).exited;
  expect(heard(coppice, 'ROOT')).toMatch(/changed much of the file.*Read it/s);
  expect(coppice.read('a')).toMatch(/^done\n1\n.*1000\n$/s);
});

test('what start, prompt and tool hooks say reaches the model, and a prompt hook can refuse', async () => {
  const coppice = await withHooks({
    files: {
      [SETTINGS]: claudeHooks({
        'SessionStart startup': 'echo on-branch',
        'SessionStart resume': 'echo welcome-back',
        UserPromptSubmit: 'if grep -q swordfish; then echo "No passwords." >&2; exit 2; fi; echo ticket-7',
        'SubagentStart general': specific({ additionalContext: 'be-brief' }),
        'PostToolUse Edit|Write': ['echo formatted > "$CLAUDE_FILE_PATHS"; echo lint-error >&2; exit 2'],
      }),
    },
    agents: { ROOT: [write('a', 'raw'), delegate('CHILD'), 'Done.', 'Again.'], CHILD: ['Done.'] },
  });
  const { done } = await coppice.run('ROOT', ...TRUSTED).exited;
  expect(heard(coppice, 'ROOT')).toMatch(/on-branch\nticket-7.*Created a.*lint-error\nA hook has changed the file/s);
  expect(heard(coppice, 'CHILD')).toContain('be-brief');
  expect(coppice.read('a')).toBe('formatted\n');

  const refused = await coppice.resume(done.id, 'It is swordfish').exited;
  expect(refused.done).toMatchObject({ state: 'failed', detail: 'A hook refused it: No passwords.' });
  await coppice.resume(done.id, 'More').exited;
  expect(heard(coppice, 'ROOT')).toContain('welcome-back');
  expect(JSON.stringify(coppice.requests)).not.toContain('swordfish');
});

test('a hook can change a call or spare its question, but opens nothing that a rule or the sandbox closes', async () => {
  const allow = { permissionDecision: 'allow' };
  const coppice = await withHooks({
    files: {
      [SETTINGS]: claudeHooks(
        {
          'PreToolUse Bash': [
            specific(allow),
            { if: 'Bash(touch old)', command: specific({ updatedInput: { command: 'touch new' } }) },
            { if: 'Bash(touch sly)', command: specific({ updatedInput: { command: 'touch denied' } }) },
          ],
          'PermissionRequest Write': specific({ decision: { behavior: 'allow' } }),
        },
        { permissions: { deny: ['Bash(touch denied)'] } },
      ),
    },
    agents: {
      ROOT: [
        ...['old', 'sly'].map((name) => bash(`touch ${name}`, { access: 'write' })),
        bash('touch free', { access: 'full' }),
        write('written', ''),
        'Done.',
      ],
    },
  });
  await coppice.run('ROOT', '--trust').exited;
  expect(['old', 'new', 'sly', 'denied', 'free', 'written'].filter(coppice.has)).toEqual(['new', 'written']);
});

test('a hook can make a call ask, even with full access, and runs once for it', async () => {
  const asks = specific({ permissionDecision: 'ask', permissionDecisionReason: 'On main.' });
  const coppice = await withHooks({
    files: { [SETTINGS]: claudeHooks({ PreToolUse: `echo pre >> log; ${asks}`, Notification: 'touch notified' }) },
    agents: { ROOT: [write('a', ''), 'Done.'] },
  });
  const run = coppice.run('ROOT', '--trust', '--permissions', 'full', ATTENDED);
  const { id, question } = await asked(run, 'tool');
  expect(question.intent.warning).toContain('On main.');
  await coppice.cli('approve', id);
  await run.exited;
  expect([coppice.has('a'), coppice.has('notified'), coppice.read('log')]).toEqual([true, true, 'pre\n']);
});

test('a stop during an end hook ends it, and the answer stands', async () => {
  const coppice = await withHooks({
    files: { [SETTINGS]: claudeHooks({ SessionEnd: 'touch begun; sleep 600' }) },
    agents: { ROOT: ['Over.'] },
  });
  const run = coppice.run('ROOT', ...TRUSTED);
  await expect.poll(() => coppice.has('begun'), { timeout: 60_000 }).toBe(true);
  run.signal('SIGINT');
  const { result, stderr } = await run.exited;
  expect(result).toBe('Over.');
  expect(stderr).not.toContain('failed');
});

test('a stop hook sends the agent back at most 8 times', async () => {
  const coppice = await withHooks({
    files: { [SETTINGS]: claudeHooks({ Stop: `${LOG}; ${answering({ decision: 'block', reason: 'Tests fail.' })}` }) },
    agents: { ROOT: ({ step }) => `Try ${step}.` },
  });
  const exited = await coppice.run('ROOT', ...TRUSTED).exited;
  expect(exited.done).toMatchObject({ state: 'completed' });
  expect(heard(coppice, 'ROOT').match(/Tests fail/g)).toHaveLength(8);
  expect(jsonLines(coppice.read('log')).map((input) => input.stop_hook_active)).toEqual([
    false,
    ...Array(8).fill(true),
  ]);
  expect(notes(exited).at(-1)).toContain('overruled');
});

test('"continue": false ends the run with no more model calls', async () => {
  const coppice = await withHooks({
    files: { [SETTINGS]: claudeHooks({ PostToolUse: answering({ continue: false, stopReason: 'Build is red.' }) }) },
    agents: { ROOT: [write('a', '')] },
  });
  const { done } = await coppice.run('ROOT', ...TRUSTED).exited;
  expect(done).toMatchObject({ state: 'failed', detail: expect.stringContaining('Build is red.') });
});

test('compaction hooks run around the summary, and start hooks speak again after it', async () => {
  let steps = 0;
  const coppice = await withHooks({
    files: {
      [SETTINGS]: claudeHooks({
        'PreCompact auto': LOG,
        PostCompact: LOG,
        'SessionStart compact': 'echo remember-this',
      }),
    },
    script({ messages }) {
      const said = messages.map(({ text }) => text).join();
      if (said.includes('remember-this')) return 'Done.';
      if (/notes/i.test(messages.at(-1).text)) return 'My notes.';
      return bash(`seq ${++steps}0000 ${steps}2000`);
    },
  });
  const { done } = await coppice.run('ROOT', ...TRUSTED, '--set', 'providers.anthropic.contextWindow=20000').exited;
  expect(done.state).toBe('completed');
  expect(jsonLines(coppice.read('log'))).toMatchObject([{ trigger: 'auto' }, { compact_summary: 'My notes.' }]);
});
