import { join } from 'node:path';
import { expect, test } from 'vitest';
import { setUp } from '../support/coppice.ts';

function expectOneLine({ code, stdout, stderr }, exitCode, pattern) {
  expect(stderr).toMatch(pattern);
  expect(stderr).toMatch(/^.+\n$/);
  expect([code, stdout]).toEqual([exitCode, '']);
}

test.each([
  [['run'], /Give a prompt/],
  [['run', '  '], /Give a prompt/],
  [['run', '--modle', 'demo', 'hi'], /unknown option '--modle'.*--model/],
  [['run', 'hi', '--model'], /--model.*missing/],
  [['run', '--model', 'nobody/thing', 'hi'], /nobody.*anthropic/],
  [['run', '--permissions', 'all', 'hi'], /read-only, ask, workspace, full/],
  [['run', '--thinking', 'hard', 'hi'], /low, medium, high/],
  [['run', '--set', 'subagents.paralel=2', 'hi'], /subagents\.parallel/],
  [['run', '--set', 'subagents.depth=deep', 'hi'], /subagents\.depth.*whole number/],
  [['run', '--set', 'subagents.depth', 'hi'], /KEY=VALUE/],
  [['run', '--set', 'agents.explor.model=haiku', 'hi'], /no agent "explor".*"explore"/],
  [['run', '--set', 'providers.antropic.concurrency=1', 'hi'], /no provider "antropic".*"anthropic"/],
  [['run', '--allow', 'bash(', 'hi'], /tool\(pattern\)/],
  [['mcp', '--set', 'agents.explor.model=haiku'], /no agent "explor"/],
  [['routine', 'add', 'daily', 'hi', '--set', 'agents.explor.model=haiku'], /no agent "explor"/],
  [['run', '- first\n- second'], /^Text that begins with a dash goes last, after --/],
  [['run', '---\ntitle: x\n---\nhi'], /^Text that begins with a dash/],
  [['run', '--plan', '--csv', 'a.txt', 'hi'], /cannot be used with/],
  [['run', '--csv', 'a.txt', '--out', 'b.csv', '--schema', '/dev/zero', 'hi'], /--schema .*More than 1 MB/],
  [['run', '--resume'], /no chat in .*coppice run/],
  [['-C', 'missing', 'list'], /no folder "missing"/],
  [['-C', 'a.txt', 'list'], /no folder "a.txt"/],
  [['lst'], /lst.*list/],
  [['review each package'], /no command "review each package".*run/],
  [['--port', 'eighty'], /whole number/],
  [['list', '--limit', '0'], /whole number/],
  [['show'], /no chat in/],
  [['show', 'nobody'], /no chat or agent "nobody".*coppice list/],
  [['stop', 'nobody'], /no chat or agent "nobody"/],
  [['stop'], /missing required argument 'id'/],
  [['send', 'nobody', 'hi'], /no chat or agent "nobody"/],
  [['send', 'nobody', ' '], /empty/],
  [['approve', 'nothing'], /no approval "nothing"/],
  [['deny', 'nothing'], /no approval "nothing"/],
  [['config', 'get', 'modle'], /"model"/],
  [['config', 'sett', 'model', 'demo'], /sett.*set\b/],
  [['config', 'set', 'model'], /Give a value/],
  [['config', 'set', 'permissions', 'all'], /one of read-only/],
  [['config', 'set', 'permissions', 'full', '--project'], /trust/i],
  [['config', 'unset', 'model', '--project', '--global'], /cannot be used with/],
])('%j is refused in one line', async (args, pattern) => {
  const coppice = await setUp({ files: { 'a.txt': '' } });
  expectOneLine(await coppice.cli(...args), 2, pattern);
});

test('with no provider, the variables to set and the demo model are named, and no chat is left', async () => {
  const coppice = await setUp();
  const env = { ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined };
  expectOneLine(await coppice.start(['run', 'hi'], { env }).exited, 2, /ANTHROPIC_API_KEY.*--model demo/);
  expect(await coppice.json('list')).toEqual([]);
});

test.each([
  ['UTF-16', /not UTF-8/, () => Buffer.from('hello', 'utf16le')],
  ['Latin-1', /not UTF-8/, () => Buffer.from('résumé', 'latin1')],
  ['11 MB', /More than 10 MB/, () => Buffer.alloc(11e6, 'a')],
])('a prompt of %s on stdin is refused', async (_, pattern, bytes) => {
  const coppice = await setUp();
  expectOneLine(await coppice.start(['run'], { stdin: bytes() }).exited, 2, pattern);
});

test('a broken settings file is named', async () => {
  const coppice = await setUp({ files: { '.coppice/settings.json': '{"model": }' } });
  expectOneLine(await coppice.cli('run', 'hi'), 2, /\.coppice\/settings\.json: Not valid JSON/);
});

test('a database that cannot be opened is named, and left as it is', async () => {
  const coppice = await setUp();
  const path = join(coppice.home, 'coppice.db');
  coppice.write(path, 'not a database'.repeat(100));
  for (const args of [['list'], ['run', 'hi']])
    expectOneLine(await coppice.cli(...args), 1, /Cannot open .*coppice\.db/);
  expect(coppice.read(path)).toBe('not a database'.repeat(100));
});
