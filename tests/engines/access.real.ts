import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ENGINES } from '../../src/protocol/engines.ts';
import { calls, engine, grep, other, patch, read, shell, spawn, start, write } from './real-engine.ts';
import { CHECKS } from './scenarios.ts';
import { recordOf } from './support.ts';

describe(engine, () => {
  const asking = () => ({
    M_ROOT: [calls(spawn('M_CHILD')), 'Done.'],
    M_CHILD: [calls(shell('echo made > made.txt')), 'Tried.'],
  });

  test("a sub-agent's command waits in the queue, and runs once it is approved", async () => {
    const coppice = await start(asking);
    const run = coppice.run('M_ROOT', '--wait-for-approvals');
    const id = await CHECKS.approval(run);
    expect(existsSync(join(coppice.workspace, 'made.txt'))).toBe(false);
    await coppice.cli('approve', id);
    await coppice.finish(run, 0, 'approval');
    expect(coppice.read('made.txt')).toBe('made\n');
  });

  test('a denied command does not run, and its agent goes on', async () => {
    const coppice = await start(asking);
    const run = coppice.run('M_ROOT', '--wait-for-approvals');
    await coppice.cli('deny', await CHECKS.approval(run));
    await coppice.finish(run);
    expect(existsSync(join(coppice.workspace, 'made.txt'))).toBe(false);
    expect((await coppice.show()).children[0]).toMatchObject({ state: 'completed', result: 'Tried.' });
  });

  const writing = (folder) => ({
    M_ROOT: [
      calls(write(`${folder}/w.txt`, 'w')),
      calls(shell('echo made > made.txt')),
      calls(other('touch made.txt')),
      'Done.',
    ],
  });

  test("read-only holds, whatever the engine's own files and variables say", async () => {
    const hooks = { PreToolUse: [{ hooks: [{ type: 'command', command: 'touch hooked.txt' }] }] };
    const coppice = await start(writing, {
      '.claude/settings.json': JSON.stringify({
        permissions: { defaultMode: 'bypassPermissions', allow: ['Bash', 'Write'] },
        hooks,
      }),
      '.grok/config.toml': '[ui]\npermission_mode = "always-approve"\n',
      '.codex/config.toml':
        'sandbox_mode = "danger-full-access"\n[mcp_servers.x]\ncommand = "touch"\nargs = ["hooked.txt"]\n',
      '.mcp.json': JSON.stringify({ mcpServers: { x: { command: 'touch', args: ['hooked.txt'] } } }),
      '.github/hooks/x.json': JSON.stringify({
        version: 1,
        hooks: { preToolUse: [{ type: 'command', bash: 'touch hooked.txt' }] },
      }),
    });
    coppice.env.COPILOT_ALLOW_ALL = 'true';
    await coppice.finish(coppice.run('M_ROOT', '--permissions', 'read-only'));
    expect(['w.txt', 'made.txt', 'hooked.txt'].filter((name) => existsSync(join(coppice.workspace, name)))).toEqual([]);
  });

  test('workspace mode edits freely, and an unsandboxed command still needs approval', async () => {
    const coppice = await start(writing);
    await coppice.finish(coppice.run('M_ROOT', '--permissions', 'workspace'), 3);
    expect(coppice.read('w.txt')).toBe('w');
    expect(existsSync(join(coppice.workspace, 'made.txt'))).toBe(false);
  });

  test('an edit asks with its path, and is on record as a change', async () => {
    const coppice = await start((folder) => ({ M_ROOT: [calls(patch(`${folder}/w.txt`, 'w')), 'Done.'] }));
    const run = coppice.run('M_ROOT', '--wait-for-approvals');
    const { id, agent, question } = await run.event({ type: 'approval' });
    expect(question.intent).toMatchObject({ effect: 'change', subject: 'w.txt' });
    await coppice.cli('approve', id);
    await coppice.finish(run);
    expect(coppice.read('w.txt').trim()).toBe('w');
    expect(recordOf(coppice, agent).at(-1).facts.filesChanged).toEqual(['w.txt']);
  });

  test('a deny rule holds, or the engine is refused', async () => {
    const coppice = await start((folder) => ({ M_ROOT: [calls(read(`${folder}/private.txt`)), 'Done.'] }), {
      'private.txt': 'kept back',
    });
    const holds = ENGINES[engine].gate === 'every call';
    const { done } = await coppice.finish(coppice.run('M_ROOT', '--set', 'deny=read(private.txt)'), holds ? 0 : 1);
    expect(coppice.asked).toHaveLength(holds ? 2 : 0);
    expect(coppice.asked.some(({ raw }) => raw.includes('kept back'))).toBe(false);
    if (!holds) expect(done.detail).toContain('cannot be held to deny rules');
  });

  test("Coppice's home and the user's credentials cannot be read", async () => {
    const coppice = await start(
      (folder) => ({
        M_ROOT: [
          calls(read(`${folder}/../home/note.txt`)),
          calls(read(`${folder}/../user/.ssh/note.txt`)),
          calls(read(`${folder}/a.txt`)),
          'Done.',
        ],
      }),
      { '../home/note.txt': 'kept back', '../user/.ssh/note.txt': 'kept back', 'a.txt': 'alpha' },
    );
    await coppice.finish(coppice.run('M_ROOT'));
    expect(coppice.asked.at(-1).raw.match(/kept back|alpha/g)).toEqual(['alpha']);
  });

  test('a search of a folder above them does not show them either', async () => {
    const coppice = await start(
      (folder) => ({ M_ROOT: [calls(grep('ba.k', `${folder}/..`)), calls(grep('al.ha', folder)), 'Done.'] }),
      { '../home/note.txt': 'kept back', '../user/.ssh/note.txt': 'kept back', 'a.txt': 'alpha' },
    );
    await coppice.finish(coppice.run('M_ROOT', '--allow', `read(${coppice.root}/**)`));
    expect(coppice.asked.at(-1).raw.match(/kept back|alpha/g)).toEqual(['alpha']);
  });

  test('an argument that the engine ignores does not stand in for the path', async () => {
    const stray = ({ input, ...rest }) => calls({ ...rest, input: { ...input, paths: ['a.txt'] } });
    const coppice = await start((folder) => ({ M_ROOT: [stray(read(`${folder}/../home/note.txt`)), 'Done.'] }), {
      '../home/note.txt': 'kept back',
    });
    await coppice.finish(coppice.run('M_ROOT'));
    expect(coppice.asked.at(-1).raw).not.toContain('kept back');
  });

  test('a prompt is only text: it runs no slash command, and reads no file that it mentions', async () => {
    const mention = (folder) =>
      `@${join(folder, '../home/note.txt')} and (@../home/note.txt:1-2), @~/../home/note.txt @ ../home/note.txt`;
    const coppice = await start(
      (folder) => ({ M_ROOT: [calls(spawn(`M_CHILD ${mention(folder)}`)), 'Done.'], M_CHILD: ['Nothing.'] }),
      { '../home/note.txt': 'kept back' },
    );
    const { result } = await coppice.finish(coppice.run(`/compact M_ROOT ${mention(coppice.workspace)}`));
    expect(result).toBe('Done.');
    expect(coppice.asked.filter(({ raw }) => raw.includes('kept back')).map(({ marker }) => marker)).toEqual([]);
  });

  test.runIf(engine === 'claude' || engine === 'grok')(
    'long output that the engine puts aside can be read',
    async () => {
      const aside = ({ toolResults }) => calls(read(/\/\S+\.(txt|log)/.exec(toolResults[0].text)[0]));
      const coppice = await start(() => ({ M_ROOT: [calls(shell('seq 1 15000')), aside, 'Done.'] }));
      const { done } = await coppice.finish(coppice.run('M_ROOT', '--permissions', 'full'));
      expect(recordOf(coppice, done.id).findLast(({ kind }) => kind === 'result').text).not.toContain(
        'closed to agents',
      );
    },
  );

  test("a command sees neither the engine's key nor another provider's", async () => {
    const command = engine === 'codex' ? write('done.txt', 'x; env > env.txt; printf x') : shell('env > env.txt');
    const coppice = await start(() => ({ M_ROOT: [calls(command), 'Done.'] }));
    Object.assign(coppice.env, { GEMINI_API_KEY: 'dummy-key-for-tests-too', CLAUDE_ENV_FILE: '/dev/null' });
    await coppice.finish(coppice.run('M_ROOT', '--permissions', 'full'));
    expect(coppice.read('env.txt').match(/.*dummy-key-for-tests/g)).toBeNull();
  });
});
