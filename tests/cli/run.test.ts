import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { BIN, call, delegate, hold, setUp } from '../support/coppice.ts';

const TREE = { ROOT: [delegate('CHILD'), 'All done.'], CHILD: [call('read', { path: 'a.txt' }), 'It says alpha.'] };
const files = { 'a.txt': 'alpha\n' };
const lastUserText = (request) => request.messages.findLast(({ role }) => role === 'user').text;

describe('output', () => {
  test('only the answer goes to stdout, and plain lines to stderr', async () => {
    const coppice = await setUp({ agents: TREE, files });
    const { code, stdout, stderr } = await coppice.cli('run', '--model', coppice.model, 'ROOT');
    expect([code, stdout]).toEqual([0, 'All done.\n']);
    const [child] = (await coppice.show()).children;
    expect(stderr).toContain(`[${child.nickname}] CHILD (general, ${child.id})`);
    expect(stderr).toContain('Read a.txt');
    expect(stderr).toMatch(/\[chat\] completed · \S+ tokens · \S*\$0\.\d\d · \d+% cached · \S+s/);
    expect(stderr).not.toContain('\x1b');
  });

  test('--json introduces each agent before its events, and ends with the answer', async () => {
    const coppice = await setUp({ agents: TREE, files });
    const { code, stdout, stderr, events } = await coppice.run('ROOT').exited;
    expect([code, stderr]).toEqual([0, '']);
    expect(stdout.trimEnd().split('\n')).toHaveLength(events.length);
    const child = events.find((event) => event.depth === 1);
    const own = events.filter((event) => event.agent === child.id || event.id === child.id);
    expect(own[0]).toMatchObject({ type: 'agent', name: 'CHILD', parentId: events[0].id });
    expect(own.filter(({ type }) => type !== 'agent')).toMatchObject([
      { type: 'call', tool: 'read', input: '{"path":"a.txt"}' },
      { type: 'result', error: false, preview: expect.stringContaining('alpha') },
      { type: 'text', text: 'It says alpha.' },
    ]);
    expect(own.at(-1)).toMatchObject({ type: 'agent', state: 'completed' });
    expect(events.at(-1)).toMatchObject({ type: 'done', state: 'completed', result: 'All done.', exitCode: 0 });
    expect(events.at(-1).usage.modelCalls).toBe(4);
  });

  test('a slow reader of --json misses nothing and does not hold up the run', async () => {
    const names = Array.from({ length: 150 }, (_, index) => `CHILD-${index}`);
    const last = hold();
    const coppice = await setUp({
      agents: { ROOT: [delegate(names), last.reply], CHILD: [({ messages }) => messages[0].text.padEnd(6000, '.')] },
    });
    const run = coppice.run('ROOT', '--set', 'providers.anthropic.contextWindow=1000000');
    run.child.stdout.pause();
    await last.reached;
    last.release();
    run.child.stdout.resume();
    const { code, events } = await run.exited;
    expect(code).toBe(0);
    const texts = events.filter(({ type, text }) => type === 'text' && text.includes('CHILD'));
    expect(texts.map(({ text }) => /CHILD-\d+/.exec(text)[0]).sort()).toEqual(names.toSorted());
    expect(events.filter(({ type, state }) => type === 'agent' && state === 'completed')).toHaveLength(151);
    expect(events.at(-1).type).toBe('done');
  });

  test('the run completes after its reader has gone', async () => {
    const held = hold('Finished anyway.');
    const coppice = await setUp({ agents: { ROOT: [held.reply] } });
    const run = coppice.run('ROOT');
    await held.reached;
    run.child.stdout.destroy();
    held.release();
    expect(await run.exited).toMatchObject({ code: 0, stderr: '' });
    expect(await coppice.show()).toMatchObject({ state: 'completed', result: 'Finished anyway.' });
  });

  test('escapes in names and answers never reach a terminal, and JSON keeps them exactly', async () => {
    const text = 'red\x1b[31m bell\x07 csi\x9b2J back\rover';
    const coppice = await setUp({
      agents: { ROOT: [call('delegate', { description: text, prompt: 'CHILD' }), text], CHILD: [text] },
    });
    const outputs = [
      await coppice.cli('run', '--model', coppice.model, 'ROOT \x1b[2J'),
      await coppice.cli('show'),
      await coppice.cli('list'),
      await coppice.cli('show', '--json'),
    ];
    for (const { stdout, stderr } of outputs) expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]/u);
    expect(outputs[0].stdout).toBe('red\\u001b[31m bell\\u0007 csi\\u009b2J back\\u000dover\n');
    expect((await coppice.show()).result).toBe(text);
  });
});

describe('the prompt', () => {
  const promptSent = async (args, stdin) => {
    const coppice = await setUp({ script: () => 'Yes.' });
    const { code } = await coppice.start(['run', '--model', coppice.model, ...args], { stdin }).exited;
    expect(code).toBe(0);
    return lastUserText(coppice.requests[0]);
  };

  test('may be several words', async () => expect(await promptSent(['fix', 'the', 'bug'])).toContain('fix the bug'));

  test('may come on stdin, with a byte order mark', async () => {
    const text = await promptSent([], '\ufeffrésumé this\n');
    expect(text).toContain('résumé this');
    expect(text).not.toContain('\ufeff');
  });

  test('is followed by what is piped in', async () => {
    expect(await promptSent(['review', '-'], '+ a line\n')).toContain('review\n\n+ a line');
  });

  test('takes the output of a command in a pipeline', async () => {
    const coppice = await setUp({ script: () => 'Yes.' });
    const command = ['sh', '-c', 'echo piped | "$@"', 'sh', process.execPath, BIN];
    await coppice.start(['run', '--model', coppice.model, 'review'], { command }).exited;
    expect(lastUserText(coppice.requests[0])).toContain('review\n\npiped');
  });

  test('does not wait for a stdin that stays idle', async () => {
    expect(await promptSent(['hello'], 'open')).toContain('hello');
  });
});

describe('the folder', () => {
  const agents = { ROOT: ['Yes.'] };
  const folderOf = async (coppice) => (await coppice.json('list', '--all'))[0].folder;

  test('is the real path of what -C names, before or after the command', async () => {
    const coppice = await setUp({ agents });
    mkdirSync(join(coppice.workspace, 'real'));
    symlinkSync('real', join(coppice.workspace, 'link'));
    await coppice.run('ROOT', '-C', 'link').exited;
    expect(await folderOf(coppice)).toBe(join(coppice.workspace, 'real'));
    expect(await coppice.json('-C', 'real', 'list')).toHaveLength(1);
    expect(await coppice.json('list')).toEqual([]);
  });

  test.each([
    ['coppice', 'user'],
    ['another-package', 'workspace'],
  ])('under the start script of %s, is the %s folder', async (name, expected) => {
    const coppice = await setUp({ agents });
    const env = { INIT_CWD: join(coppice.root, 'user'), npm_package_name: name, npm_lifecycle_event: 'start' };
    await coppice.start(['run', '--model', coppice.model, 'ROOT'], { env }).exited;
    expect(await folderOf(coppice)).toBe(join(coppice.root, expected));
  });

  test('widens nothing until it is trusted, and the user is told once', async () => {
    const coppice = await setUp({
      agents: { ROOT: [call('write', { path: 'new.txt', content: 'x' }), 'Tried.'] },
      files: { '.coppice/settings.json': '{"permissions": "full"}' },
    });
    const untrusted = await coppice.run('ROOT').exited;
    expect(untrusted.stderr.match(/not trusted.*permissions.*--trust/g)).toHaveLength(1);
    expect(existsSync(join(coppice.workspace, 'new.txt'))).toBe(false);
    expect(await coppice.run('ROOT', '--trust').exited).toMatchObject({ code: 0, stderr: '' });
    expect(coppice.read('new.txt')).toBe('x');
  });
});

test('--deltas prints text as it is written, and takes back the start of a key', async () => {
  const held = hold('The key is dummy-key-for-tests, they say.');
  const coppice = await setUp({
    agents: { ROOT: [{ ...held.reply, pace: { tokensPerSecond: 200 } }], PLAIN: ['Hi.'] },
  });
  const run = coppice.start(['run', '--deltas', '--model', coppice.model, 'ROOT']);
  expect(await run.event({ type: 'delta' })).toMatchObject({ offset: 0 });
  held.release();
  const { events, result, stdout } = await run.exited;
  const deltas = events.filter(({ type }) => type === 'delta');
  expect(deltas.reduce((block, { offset, text }) => block.slice(0, offset) + text, '')).toBe(result);
  expect(deltas.map(({ text }) => text).join('')).not.toContain('key-for');
  expect(stdout.lastIndexOf('"delta"')).toBeLessThan(stdout.indexOf('"type":"text"'));
  expect((await coppice.run('PLAIN').exited).stdout).not.toContain('"delta"');
});
