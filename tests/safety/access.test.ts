import { once } from 'node:events';
import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { call, delegate, hold, setUp } from '../support/coppice.ts';
import { ATTENDED, asked, bash, heard, ISOLATED, inRepository, together, WRITABLE, write } from './support.ts';

/** Every path under a folder, git's own included, with its mode and content. */
const contents = (folder) =>
  readdirSync(folder, { recursive: true })
    .sort()
    .map((name) => {
      const stats = lstatSync(join(folder, name));
      return [name, stats.mode, stats.isFile() && readFileSync(join(folder, name), 'base64')];
    });

test.each([
  ['a read-only chat', ['--permissions', 'read-only'], {}, 3],
  ['read-only sub-agents', ['--permissions', 'full', '--set', 'subagents.access=read-only'], {}, 2],
  ['a read-only role', ['--permissions', 'full'], { agent: 'explore' }, 1],
])('%s cannot change the workspace, by any tool at any depth', async (_, flags, role, levels) => {
  const attempts = together(
    write('new.txt', 'x'),
    call('edit', { path: 'a.txt', old: 'kept', new: 'lost' }),
    bash('echo x > new.txt; rm a.txt; git commit --allow-empty -m x; chmod +x a.txt'),
    ...['write', 'network', 'full'].map((access) => bash('echo x > new.txt', { access })),
    delegate('CHECKED', { check: 'echo x > new.txt' }),
    delegate('ISOLATED', ISOLATED),
    call('merge_agent', { id: 'alder' }),
  );
  const read = call('read', { path: 'a.txt' });
  const level = (tries, ...next) => [...(tries ? [read, attempts] : []), ...next, 'Done.'];
  const coppice = await inRepository({
    files: { 'a.txt': 'kept' },
    agents: {
      ROOT: level(levels > 2, delegate('CHILD', role)),
      CHILD: level(levels > 1, delegate('GRANDCHILD')),
      GRANDCHILD: level(true),
      CHECKED: () => 'Ready.',
    },
  });
  const before = contents(coppice.workspace);
  const allowAll = ['--allow', 'bash', '--allow', 'edit', '--set', 'subagents.depth=3'];
  expect((await coppice.run('ROOT', ...flags, ...allowAll).exited).code).toBe(0);
  expect(contents(coppice.workspace)).toEqual(before);
  expect(heard(coppice, 'GRANDCHILD').match(/your access is read-only/g).length).toBeGreaterThanOrEqual(5);
  expect(heard(coppice, 'GRANDCHILD')).toMatch(/Read-only file system[\s\S]*reason="check"[\s\S]*need no checkout/);
});

test('a coordinator that merely lacks a write tool can delegate to a writer', async () => {
  const coppice = await setUp({
    files: { '.claude/agents/lead.md': '---\nname: lead\ndescription: Leads\ntools: Task\n---\nLead.' },
    agents: {
      ROOT: [delegate('LEAD', { agent: 'lead' }), 'Done.'],
      LEAD: [delegate('WRITER'), 'Led.'],
      WRITER: [write('new.txt', 'x'), 'Made.'],
    },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect(coppice.read('new.txt')).toBe('x');
});

test.each([
  ['in the shared folder', {}],
  ['in a private checkout', ISOLATED],
])("a command %s cannot read a key or reach the test's own server", async (_, options) => {
  let visits = 0;
  const server = http.createServer((_, response) => response.end(`visit ${++visits}`));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const visit = `node -e "fetch('http://127.0.0.1:${server.address().port}').then((r) => r.text()).then(console.log)"`;
  const coppice = await inRepository({
    env: { ANTHROPIC_API_KEY: 'CANARY-in-the-environment' },
    agents: {
      ROOT: [delegate('KID', options), 'Done.'],
      KID: [
        () => bash(`{ env; cat ~/.ssh/id_canary ${coppice.home}/canary; } | rev; echo ran`),
        bash(visit),
        bash(visit, { access: 'network' }),
        'Tried.',
      ],
    },
  });
  coppice.write(join(coppice.env.HOME, '.ssh/id_canary'), 'CANARY-in-a-file');
  coppice.write(join(coppice.home, 'canary'), 'CANARY-in-the-home');
  const run = coppice.run('ROOT', ...WRITABLE, ATTENDED);
  const { id } = await asked(run, 'tool');
  expect(visits).toBe(0);
  // Reversed, so that it is the sandbox that keeps a key out and not the masking of output.
  expect(heard(coppice, 'KID')).toMatch(/=HTAP[\s\S]*ran[\s\S]*retry with access "network"/);
  expect(heard(coppice, 'KID')).not.toContain('YRANAC');
  await coppice.cli('approve', id);
  await run.exited;
  expect(heard(coppice, 'KID')).toContain('visit 1');
});

test('an argument cannot loosen a child, and the attempt is on record', async () => {
  const coppice = await setUp({
    agents: {
      ROOT: [delegate('KID', { permissions: 'full' }), 'Done.'],
      KID: [bash('echo x > new.txt', { access: 'write' }), 'Tried.'],
    },
  });
  const run = coppice.run('ROOT', ATTENDED);
  await coppice.cli('deny', (await asked(run, 'tool')).id);
  await run.event(({ type, text }) => type === 'note' && text.includes('permissions'));
  await run.exited;
  expect(() => coppice.read('new.txt')).toThrow();
});

test('a follow-up keeps the access that it started with, in a looser chat after a restart', async () => {
  const coppice = await setUp({
    agents: {
      ROOT: [
        delegate('KID', { continuable: true }),
        'Done.',
        call('message_agent', { id: 'alder', message: 'Write.' }),
        call('wait_agents', {}),
        'Done.',
      ],
      KID: ['Ready.', write('new.txt', 'x'), 'Tried.'],
    },
  });
  await coppice.run('ROOT', '--permissions', 'read-only').exited;
  await coppice.resume('--permissions', 'full', 'Again.').exited;
  const [first, last] = [coppice.requestsOf('KID')[0], coppice.requestsOf('KID').at(-1)];
  expect([last.model, last.tools]).toEqual([first.model, first.tools]);
  expect(heard(coppice, 'KID')).toContain('your access is read-only');
});

test('tightening applies from the very next call', async () => {
  const held = hold();
  const coppice = await setUp({
    agents: {
      ROOT: [delegate('KID'), 'Done.'],
      KID: [write('one.txt', 'x'), { ...held.reply, ...write('two.txt', 'x') }, 'Tried.'],
    },
  });
  await coppice.cli('config', 'set', 'permissions', 'workspace');
  const run = coppice.run('ROOT');
  await held.reached;
  await coppice.cli('config', 'set', 'permissions', 'read-only');
  held.release();
  await run.exited;
  expect(readdirSync(coppice.workspace)).toEqual(['one.txt']);
});
