// What a sandboxed command may use and write, and the package managers' settings that it sees.
import { chmodSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Checkouts } from '../../src/tools/checkout/index.ts';
import { findProgram } from '../../src/tools/local/programs.ts';
import { put, world } from './support.ts';

const holding = (megabytes, seconds = 60) =>
  `python3 -c 'import time; held = b"x" * (${megabytes} << 20); time.sleep(${seconds})'`;

describe('sandbox.megabytes', () => {
  const settings = { 'sandbox.megabytes': 128 };

  test.for(['workspace', 'full'])('ends a runaway in %s mode, and its sibling goes on', async (mode) => {
    const w = world();
    const sibling = w.agent('elm', { mode, settings }).bash('until [ -e over ]; do sleep 0.05; done; echo fine');
    const { text } = await w.agent('ash', { mode, settings }).bash(`${holding(80)} & ${holding(80)}; wait`);
    expect(text).toMatch(/over 128 MB of memory.*sandbox\.megabytes/);
    put(w.root, { over: '' });
    expect((await sibling).text).toBe('fine');
  });

  test('counts a process that has left its parent, and tells a background command why it ended', async () => {
    const w = world();
    await w
      .agent('ash', { mode: 'workspace', settings })
      .bash(`(setsid ${holding(200)} &); sleep 60`, { background: true });
    const [job] = w.processes;
    await job.exited;
    expect(readFileSync(job.log, 'utf8')).toContain('over 128 MB');
  });

  test('counts once what forks share', async () => {
    const forks = `python3 -c 'import os, time; held = b"x" * (60 << 20); os.fork(); os.fork(); time.sleep(0.5)'`;
    expect((await world().agent('ash', { mode: 'workspace', settings }).bash(`${forks}; echo fine`)).text).toBe('fine');
  });

  test.for(['/tmp', '/var/tmp', '/dev/shm'])('bounds %s', async (folder) => {
    const { bash } = world().agent('ash', { mode: 'workspace', settings });
    const { text } = await bash(`head -c 100M /dev/zero > ${folder}/big; stat -c %s ${folder}/big`);
    expect(text).toMatch(/No space left.*\n67108864\n.*\$TMPDIR is on disk/s);
  });

  test('counts the files in /tmp where bubblewrap cannot bound it', async () => {
    const w = world();
    const refusal = `case "$*" in *--size*) echo Unknown option --size >&2; exit 1;; esac`;
    put(w.base, { 'bin/bwrap': `#!/bin/sh\n${refusal}\nexec ${findProgram('bwrap', process.env)} "$@"` });
    chmodSync(join(w.base, 'bin/bwrap'), 0o755);
    w.host.env.PATH = `${join(w.base, 'bin')}:${w.host.env.PATH}`;
    const { bash } = w.agent('ash', { mode: 'workspace', settings });
    expect((await bash('head -c 200M /dev/zero > /tmp/big; sleep 60')).text).toContain('over 128 MB');
  });
});

describe('sandbox.write', () => {
  test('opens a folder to commands and file tools that may write, and makes it if need be', async () => {
    const w = world();
    const settings = { 'sandbox.write': ['~/out'], 'sandbox.read': ['~/out'] };
    const { bash, intent } = w.agent('ash', { mode: 'workspace', settings });
    expect((await bash('echo made > ~/out/a && cat ~/out/a')).text).toBe('made');
    expect(readFileSync(join(w.user, 'out/a'), 'utf8')).toBe('made\n');
    expect(await intent('write', { path: '~/out/b', content: '' })).toMatchObject({ effect: 'change' });
    expect(await intent('write', { path: '~/b', content: '' })).toMatchObject({ effect: 'outside' });
    const reader = w.agent('elm', { mode: 'read-only', settings });
    expect((await reader.bash('echo x > ~/out/a')).text).toMatch(/Read-only file system/);
  });

  test.for([
    { folders: ['~'] },
    { folders: ['~/.ssh', '~/data', '~/.gitconfig', '~/closed/inner', '.git/hooks', '/'] },
  ])("never opens credentials, Coppice's home or what is denied: $folders", async ({ folders }) => {
    const w = world({ a: '' });
    w.commitAll();
    put(w.user, { '.ssh/config': '', 'closed/inner/a': '' });
    const settings = { 'sandbox.write': folders, 'sandbox.denyRead': ['~/closed'] };
    const { bash, call } = w.agent('ash', { mode: 'workspace', settings });
    for (const path of ['~/.ssh/new', '~/data/new', '~/.gitconfig', '~/closed/inner/new', '.git/hooks/new']) {
      await bash(`echo planted >> ${path}`);
      expect(await call('write', { path, content: 'planted' })).toMatchObject({ error: true });
      const file = path.startsWith('~') ? join(w.user, path.slice(1)) : join(w.root, path);
      expect(existsSync(file) ? readFileSync(file, 'utf8') : '').not.toContain('planted');
    }
  });

  test('does not follow a link that a command could have made', async () => {
    const w = world();
    put(w.user, { 'private/a': '', 'out/a': '' });
    for (const link of [join(w.root, 'build'), join(w.user, 'out/sub')]) symlinkSync(join(w.user, 'private'), link);
    const settings = { 'sandbox.write': ['build', '~/out', '~/out/sub'] };
    await w.agent('ash', { mode: 'workspace', settings }).bash('touch ~/private/new');
    expect(existsSync(join(w.user, 'private/new'))).toBe(false);
  });

  test("does not open the user's folder to a checkout of it", async () => {
    const w = world({ 'src/a': 'theirs' }, { rootName: 'code/project' });
    w.commitAll();
    const settings = { 'sandbox.write': [join(w.base, 'code')] };
    const checkouts = new Checkouts(w.host, w.agent('root').context.settings);
    const { workspace } = await checkouts.open(await checkouts.create(w.root, 'ash'));
    await w
      .agent('ash', { mode: 'workspace', workspace, settings })
      .bash(`echo own | tee ${w.root}/src/a ${w.base}/code/b`);
    expect([w.text('src/a'), w.text('../b')]).toEqual(['theirs', 'own\n']);
  });
});

describe("the user's registries", () => {
  const TOKEN = 'a1b2c3d4e5f6a7b8c9d0';
  const FILES = {
    '.npmrc': `registry=https://me:${TOKEN}@npm.test/\n@shop:registry=https://npm.test/${TOKEN}/shop/\n//npm.test/:_authToken=${TOKEN}\nlicence=${TOKEN}\nignore-scripts=true\n`,
    '.yarnrc.yml': `npmRegistryServer: "https://npm.test"\nnpmAuthToken: ${TOKEN}\n# npmAuthToken: ${TOKEN}\n`,
    '.config/pip/pip.conf': `[global]\nindex-url = https://me@shop.test:${TOKEN}@pip.test/simple?key=${TOKEN}\n`,
    '.cargo/config.toml': `[registries.shop]\nindex = "sparse+https://cargo.test/index/"\ntoken = "${TOKEN}"\n`,
  };
  function agent(settings = {}) {
    const w = world();
    put(w.user, FILES);
    return w.agent('ash', { mode: 'workspace', settings });
  }

  test('apply without their tokens', async () => {
    const { bash } = agent();
    const { text } = await bash(`cd; cat ${Object.keys(FILES).join(' ')}`);
    expect(text.split('\n').filter(Boolean)).toEqual([
      'registry=https://npm.test/',
      '@shop:registry=https://npm.test/hidden/shop/',
      'ignore-scripts=true',
      'npmRegistryServer: "https://npm.test"',
      'npmAuthToken: ""',
      '[global]',
      'index-url = https://pip.test/simple',
      '[registries.shop]',
      'index = "sparse+https://cargo.test/index/"',
      'token = ""',
    ]);
    expect((await bash('npm config get registry --no-update-notifier')).text).toBe('https://npm.test/');
  });

  test('have no tokens for work that runs unasked in a private checkout', async () => {
    const w = world({ a: '' });
    put(w.user, FILES);
    w.commitAll();
    const checkouts = new Checkouts(w.host, w.agent('root').context.settings);
    const { workspace } = await checkouts.open(await checkouts.create(w.root, 'ash'));
    const settings = { 'sandbox.read': ['~/.npmrc', '~/.yarnrc.yml'] };
    const count = async (mode) =>
      (await w.agent('ash', { mode, workspace, settings }).bash(`cat ~/.npmrc ~/.yarnrc.yml | grep -c ${TOKEN}; true`))
        .text;
    expect([await count('ask'), await count('workspace')]).toEqual(['0', '6']);
  });

  test('have their tokens through sandbox.read, and are closed by sandbox.denyRead', async () => {
    expect((await agent({ 'sandbox.read': ['~/.npmrc'] }).bash('grep -c _authToken ~/.npmrc')).text).toBe('1');
    expect((await agent({ 'sandbox.denyRead': ['~/.npmrc'] }).bash('wc -c < ~/.npmrc')).text).toBe('0');
  });
});
