// One suite for every real engine, against the scripted model. `npm run test:engines` runs it.
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFailed, test, vi } from 'vitest';
import { createApp } from '../../src/app/app.ts';
import { ENGINES } from '../../src/protocol/engines.ts';
import { hold, setUp } from '../support/coppice.ts';
import { saveRecording } from './recording.ts';
import { CHECKS } from './scenarios.ts';
import { processesLeft, recordOf, turnOf } from './support.ts';
import { VENDORS } from './vendors.ts';

const { ENGINE: engine, ENGINES_CACHE: cache, RECORD } = process.env;
const { spawn, shell, grep, read, write, other = shell, patch = write, model, env } = VENDORS[engine];
const calls = (...toolCalls) => ({ toolCalls });

/** An agent's script is chosen by the first marker that it was sent. Past its end, the last reply is repeated. */
async function start(scripts, files = {}) {
  const asked = [];
  const coppice = await setUp({
    strict: false,
    files,
    script(request) {
      // Engines make calls of their own, for titles and summaries.
      if (request.tools.length < 3) return 'An aside.';
      const said = request.messages.filter(({ role }) => role === 'user').map(({ text }) => text);
      const marker = /M_[A-Z]+/.exec(said.join(' '))[0];
      asked.push({ ...request, marker });
      const script = scripts(coppice.workspace)[marker];
      const reply = script[request.step] ?? script.at(-1);
      return typeof reply === 'function' ? reply(request) : reply;
    },
  });
  const trace = join(coppice.root, 'trace.jsonl');
  Object.assign(coppice.env, env(coppice.server.origin), { COPPICE_ENGINE_TRACE: trace });
  mkdirSync(join(coppice.home, 'engines', 'grok'), { recursive: true });
  mkdirSync(join(cache, 'grok-bin'), { recursive: true });
  mkdirSync(join(coppice.home, 'add-ons'));
  // Codex's sandbox must work with the program inside the home, which is closed to commands.
  const addOn = [cache, coppice.home].map((home) => join(home, 'add-ons', engine));
  if (engine !== 'codex') symlinkSync(...addOn);
  else if (spawnSync('cp', ['-al', ...addOn]).status !== 0) cpSync(...addOn, { recursive: true, force: false });
  symlinkSync(join(cache, 'grok-bin'), join(coppice.home, 'engines', 'grok', 'bin'));
  const runs = [];
  onTestFailed(() =>
    console.error(
      runs
        .map(({ events }) =>
          events
            .map((event) => JSON.stringify(event).slice(0, 400))
            .slice(-8)
            .join('\n'),
        )
        .join('\n'),
    ),
  );
  return {
    ...coppice,
    asked,
    run(prompt, ...flags) {
      runs.push(coppice.start(['run', '--json', '--engine', engine, '--model', model, ...flags, '--', prompt]));
      return runs.at(-1);
    },
    async finish(run, code = 0, recordAs?) {
      const outcome = await run.exited;
      expect(outcome.code, outcome.done?.detail ?? outcome.stderr).toBe(code);
      expect(processesLeft(coppice)).toEqual([]);
      if (RECORD && recordAs) saveRecording(engine, recordAs, readFileSync(trace, 'utf8'), coppice);
      return outcome;
    },
  };
}

describe(engine, () => {
  test('nested sub-agents become ordinary records', async () => {
    const usage = { output: 7 };
    const coppice = await start(
      (folder) => ({
        M_ROOT: [calls(spawn('M_CHILD')), 'All done.'],
        M_CHILD: [
          { thinking: 'Look first.', ...calls(read(`${folder}/a.txt`)), usage },
          ...(ENGINES[engine].nesting ? [{ ...calls(spawn('M_GRAND')), usage }] : []),
          { text: 'It says alpha.', usage },
        ],
        M_GRAND: [{ text: 'Grandchild done.', usage: { output: 100 } }],
      }),
      { 'a.txt': 'alpha' },
    );
    await coppice.finish(coppice.run('M_ROOT'), 0, 'nested');
    await CHECKS.nested(coppice, engine);
  });

  test("a background sub-agent's result reaches its parent after the turn", async () => {
    const slow = hold('Slow result.');
    const heard = ({ raw }) => (raw.includes('Slow result.') ? 'Heard it.' : 'Waiting.');
    const coppice = await start(() => ({ M_ROOT: [calls(spawn('M_SLOW', true)), heard], M_SLOW: [slow.reply] }));
    const run = coppice.run('M_ROOT');
    await run.event({ type: 'agent', depth: 0, state: 'waiting', reason: 'children' });
    await slow.reached;
    slow.release();
    await coppice.finish(run, 0, 'background');
    await CHECKS.background(coppice);
  });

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

  test.each([false, true])('stopping one sub-agent spares the rest (background: %s)', async (background) => {
    const [one, two] = [hold(), hold()];
    const coppice = await start(() => ({
      M_ROOT: [calls(spawn('M_ONE', background), spawn('M_TWO', true)), 'Done.'],
      M_ONE: [one.reply],
      M_TWO: [two.reply],
    }));
    const run = coppice.run('M_ROOT');
    const [{ id }] = await Promise.all([run.event({ type: 'agent', name: 'M_ONE' }), one.reached]);
    expect((await coppice.cli('stop', id)).code).toBe(0);
    await two.reached;
    two.release();
    await coppice.finish(run, 0, !background && 'stop-one');
    await CHECKS.stopOne(coppice);
  });

  test("a follow-up resumes the engine's own conversation, and is charged only for itself", async () => {
    const coppice = await start(() => ({
      M_ROOT: [
        { text: 'First answer.', usage: { output: 5000 } },
        { ...calls(spawn('M_CHILD')), usage: { output: 1 } },
        { text: 'Second answer.', usage: { output: 1 } },
      ],
      M_CHILD: [{ text: 'Child done.', usage: { output: 1 } }],
    }));
    await coppice.finish(coppice.run('M_ROOT'));
    const { result } = await coppice.finish(coppice.resume('--', 'And then?'));
    expect(result).toBe('Second answer.');
    const { messages } = coppice.asked[1];
    expect(messages.find(({ role }) => role === 'assistant').text).toBe('First answer.');
    const chat = await coppice.show();
    expect(recordOf(coppice, chat.id).filter(({ text }) => text === 'First answer.')).toHaveLength(1);
    expect(chat.usage.outputTokens).toBeLessThan(5010);
    const billed = coppice.asked
      .slice(1)
      .reduce((sum, { entry: { usage } }) => sum + usage.input + usage.output + usage.cacheRead + usage.cacheWrite, 0);
    expect(turnOf(coppice, chat.id).tokens).toBe(billed);
  });

  test('a stopped chat leaves no process, and can be resumed', async () => {
    const held = hold();
    let isResumed = false;
    const coppice = await start(() => ({
      M_ROOT: [calls(spawn('M_CHILD')), () => (isResumed ? 'Went on.' : 'Waiting.')],
      M_CHILD: [held.reply],
    }));
    const run = coppice.run('M_ROOT');
    await Promise.all([held.reached, run.event({ type: 'agent', name: 'M_CHILD' })]);
    run.signal('SIGTERM');
    await coppice.finish(run, 143);
    expect(await coppice.show()).toMatchObject({ state: 'stopped', children: [{ state: 'stopped' }] });
    isResumed = true;
    held.release();
    expect((await coppice.finish(coppice.resume())).result).toBe('Went on.');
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

  test('an interruption cuts the reply, and a message that waited is answered', async () => {
    const held = hold();
    const coppice = await start(() => ({
      M_ROOT: [({ raw }) => (raw.includes('Change course') ? 'Changed.' : held.reply)],
    }));
    const run = coppice.run('M_ROOT');
    const [{ id }] = await Promise.all([run.event({ type: 'agent' }), held.reached]);
    const app = createApp({ env: coppice.env, kind: 'run', attended: false });
    await app.command(id, { type: 'message', agent: id, text: 'Change course.' });
    await app.command(id, { type: 'interrupt', agent: id });
    await app.close();
    expect((await coppice.finish(run)).result).toBe('Changed.');
  });

  test.runIf(process.platform === 'linux')('a crash fails the run, and leaves its sub-agent unknown', async () => {
    const held = hold();
    const coppice = await start(() => ({ M_ROOT: [calls(spawn('M_CHILD')), 'Waiting.'], M_CHILD: [held.reply] }));
    const run = coppice.run('M_ROOT');
    await Promise.all([held.reached, run.event({ type: 'agent', name: 'M_CHILD' })]);
    for (const { pid } of processesLeft(coppice)) if (pid !== run.child.pid) process.kill(pid, 'SIGKILL');
    await coppice.finish(run, 1);
    expect(await coppice.show()).toMatchObject({ state: 'failed', children: [{ state: 'unknown' }] });
  });

  test.runIf(process.platform === 'linux')('after Coppice is killed, a resume ends what the engine left', async () => {
    let isResumed = false;
    const coppice = await start(() => ({
      M_ROOT: [() => (isResumed ? 'Went on.' : calls(shell('touch began.txt; sleep 600')))],
    }));
    const run = coppice.run('M_ROOT', '--permissions', 'full');
    await run.event({ type: 'call' });
    await vi.waitFor(() => coppice.read('began.txt'), 60_000);
    run.signal('SIGKILL');
    await run.exited;
    isResumed = true;
    expect((await coppice.finish(coppice.resume())).result).toBe('Went on.');
  });

  test("as a sub-agent it takes its role's prompt, and works in its private checkout", async () => {
    const task = { description: 'Part', prompt: 'M_PART', agent: 'outside', isolation: 'checkout' };
    const coppice = await start(
      () => ({
        M_ROOT: [calls({ name: 'delegate', input: task }), 'Done.'],
        M_PART: [calls(shell('echo made > made.txt')), 'Made it.'],
      }),
      {
        '.coppice/agents/outside.md': `---\nname: outside\ndescription: Another agent\nengine: ${engine}\nmodel: ${model}\n---\nBe brief.`,
      },
    );
    spawnSync(
      'sh',
      ['-c', 'git init -q && git add -A && git -c user.name=Test -c user.email=test@example.com commit -qm Start'],
      { cwd: coppice.workspace, env: coppice.env },
    );
    const consent = [
      '--trust',
      '--set',
      'otherProviders.enabled=true',
      '--set',
      `otherProviders.allowed=${engine},custom`,
    ];
    await coppice.finish(
      coppice.start(['run', '--json', '--model', coppice.model, '--permissions', 'full', ...consent, 'M_ROOT']),
    );
    const [child] = (await coppice.show()).children;
    expect(child, child.detail).toMatchObject({ model: `${engine}/${model}`, state: 'completed', result: 'Made it.' });
    expect(coppice.asked.find(({ marker }) => marker === 'M_PART').raw).toContain('Be brief.');
    const app = createApp({ env: coppice.env, kind: 'run', attended: false });
    expect(await app.changes(child.id)).toMatchObject({ files: [{ path: 'made.txt' }], checkout: {} });
    await app.close();
  });

  test("a command sees neither the engine's key nor another provider's", async () => {
    const command = engine === 'codex' ? write('done.txt', 'x; env > env.txt; printf x') : shell('env > env.txt');
    const coppice = await start(() => ({ M_ROOT: [calls(command), 'Done.'] }));
    Object.assign(coppice.env, { GEMINI_API_KEY: 'dummy-key-for-tests-too', CLAUDE_ENV_FILE: '/dev/null' });
    await coppice.finish(coppice.run('M_ROOT', '--permissions', 'full'));
    expect(coppice.read('env.txt').match(/.*dummy-key-for-tests/g)).toBeNull();
  });

  test('where the provider counts no tokens, none are shown', async () => {
    const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
    const coppice = await start(() => ({ M_ROOT: [{ text: 'Done.', usage }] }));
    expect((await coppice.finish(coppice.run('M_ROOT'))).done.usage).toBeUndefined();
  });

  test('the budget stops it on the usage that it reports', async () => {
    const coppice = await start(
      (folder) => ({ M_ROOT: [{ ...calls(read(`${folder}/a.txt`)), usage: { output: 90_000 } }, hold().reply] }),
      { 'a.txt': 'alpha' },
    );
    const { done } = await coppice.finish(coppice.run('M_ROOT', '--set', 'budget.tokens=50000'), 1);
    expect(done).toMatchObject({ state: 'failed', reason: 'budget' });
  });

  test("a provider's refusal fails the run, with its cause", async () => {
    const body = { type: 'error', error: { type: 'invalid_request_error', message: 'No such thing here' } };
    const coppice = await start(() => ({ M_ROOT: [{ status: 400, body }] }));
    const { done } = await coppice.finish(coppice.run('M_ROOT'), 1);
    expect(done).toMatchObject({ state: 'failed', detail: expect.stringContaining('No such thing here') });
  });

  test.runIf(engine === 'claude')(
    'on DeepSeek, a sub-agent asked for as haiku runs on Flash, and shows so',
    async () => {
      const coppice = await start(() => ({
        M_ROOT: [calls(spawn('M_CHILD', false, { model: 'haiku' })), 'Done.'],
        M_CHILD: ['Quick.'],
      }));
      Object.assign(coppice.env, { DEEPSEEK_BASE_URL: coppice.server.origin, DEEPSEEK_API_KEY: 'dummy-deepseek-key' });
      await coppice.finish(coppice.start(['run', '--json', '--engine', 'claude-deepseek', 'M_ROOT']));
      expect(coppice.asked.map(({ model }) => model)).toEqual(['deepseek-v4-pro', 'deepseek-flash', 'deepseek-v4-pro']);
      expect(coppice.asked[0].headers['x-api-key']).toBe('dummy-deepseek-key');
      expect((await coppice.show()).children[0].model).toBe('claude-deepseek/deepseek-flash');
    },
  );
});
