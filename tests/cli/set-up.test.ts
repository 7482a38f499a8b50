import { appendFileSync, cpSync, lstatSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BIN, hold, setUp } from '../support/coppice.ts';

const PROJECT = join(import.meta.dirname, '../..');

/** A copy of the sources that has never been built, with the packages linked in. */
function checkOut(coppice) {
  const clone = join(coppice.root, 'clone');
  mkdirSync(clone);
  for (const path of ['src', 'scripts', 'package.json', 'package-lock.json']) {
    cpSync(join(PROJECT, path), join(clone, path), { recursive: true });
  }
  symlinkSync(realpathSync(join(PROJECT, 'node_modules')), join(clone, 'node_modules'));
  const command = ['npm', 'start', '--silent', '--no-update-notifier', '--prefix', clone, '--'];
  return { clone, npmStart: (...args) => coppice.start(args, { command }) };
}

/** Without the code cache, which other tests are writing. */
function copyBuild(folder) {
  cpSync(join(BIN, '..'), join(folder, 'dist'), { recursive: true, filter: (path) => !/(web|\.cache)$/.test(path) });
}

test('npm start builds when the sources have changed, off stdout, and works where it was typed', async () => {
  const coppice = await setUp({ agents: { ROOT: ['Yes.'] } });
  const { clone, npmStart } = checkOut(coppice);
  const first = await npmStart('run', '--model', coppice.model, 'ROOT').exited;
  expect(first).toMatchObject({ code: 0, stdout: 'Yes.\n', stderr: expect.stringContaining('Building') });
  expect(await coppice.json('list')).toHaveLength(1);

  expect(await npmStart('config', 'get', 'permissions').exited).toMatchObject({ stdout: 'ask\n', stderr: '' });
  appendFileSync(join(clone, 'src/cli/main.ts'), '// Changed.\n');
  expect(await npmStart('show', 'nobody').exited).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Building'),
  });
  expect(lstatSync(join(clone, 'node_modules')).isSymbolicLink()).toBe(true);
});

test('npm is kept from linking a global package to its temporary clone', async () => {
  const coppice = await setUp();
  const { clone } = checkOut(coppice);
  mkdirSync(join(coppice.root, 'lib/node_modules'), { recursive: true });
  symlinkSync(clone, join(coppice.root, 'lib/node_modules/coppice'));
  const env = { npm_config_global_prefix: coppice.root, _PACOTE_NO_PREPARE_: 'git+file:///coppice' };
  const prepare = coppice.start([], { env, command: [process.execPath, join(clone, 'scripts/setup.mjs')] });
  expect(await prepare.exited).toMatchObject({ code: 1, stderr: expect.stringContaining('add --install-links') });
});

test.each([
  ['18.20.5', '12.11.1', /needs Node 20.19 or later, and this is 18.20.5/],
  ['20.18.3', '12.11.1', /needs Node 20.19/],
  ['20.19.0', '13.2.0', /installed for Node 22 or later/],
])('Node %s with better-sqlite3 %s is refused in words', async (node, version, pattern) => {
  const coppice = await setUp({
    files: {
      'node_modules/better-sqlite3/package.json': JSON.stringify({ version }),
      'pretend.cjs': `Object.defineProperty(process.versions, 'node', { value: '${node}' });`,
    },
  });
  copyBuild(coppice.workspace);
  const command = [process.execPath, '--require', './pretend.cjs', 'dist/coppice.cjs'];
  expect(await coppice.start(['list'], { command }).exited).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(pattern),
  });
});

test('a signal to npm start stops the run, which says how to resume through npm', async () => {
  const held = hold();
  const coppice = await setUp({ agents: { ROOT: [held.reply] } });
  const { clone, npmStart } = checkOut(coppice);
  copyBuild(clone);
  const run = npmStart('run', '--model', coppice.model, 'ROOT');
  await held.reached;
  run.signal('SIGTERM');
  await run.printed(/Stopped\. To go on: npm start -- run --resume \w+/);
  expect((await run.exited).code).toBe(143);
});
