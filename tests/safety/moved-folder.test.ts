import { existsSync, mkdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { delegate, hold, setUp } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';
import { bash, heard, ISOLATED, WRITABLE, withGit, write } from './support.ts';

/** Where the workspace goes, and ways to work there. */
function newPlace(coppice, folder = `${coppice.workspace}-renamed`) {
  return {
    folder,
    moveThere: () => existsSync(folder) || renameSync(coppice.workspace, folder),
    cli: (...args) => coppice.start(args, { cwd: folder }).exited,
    read: (path) => readFileSync(join(folder, path), 'utf8'),
    has: (path) => existsSync(join(folder, path)),
  };
}

test('a folder that moves stops the whole tree, which goes on in the new place', async () => {
  const moveThenWrite = () => {
    there.moveThere();
    return write('second.txt', '2');
  };
  const kid = [write('first.txt', '1'), moveThenWrite, write('second.txt', '2'), 'Written.'];
  const coppice = await setUp({ agents: { ROOT: [delegate('KID'), 'Done.'], KID: kid } });
  const there = newPlace(coppice);
  const { code, done } = await coppice.run('ROOT', ...WRITABLE).exited;
  const [{ id }] = JSON.parse((await there.cli('list', '--all', '--json')).stdout);

  expect([code, done.state, coppice.requests.length]).toEqual([1, 'failed', 3]);
  expect(done.detail).toContain(`${coppice.workspace}, is gone`);
  expect(await there.cli('undo', id)).toMatchObject({ code: 2, stderr: expect.stringContaining(`move ${id}`) });
  expect(existsSync(coppice.workspace)).toBe(false);

  expect((await there.cli('move', id)).code).toBe(0);
  expect(await there.cli('run', '--resume')).toMatchObject({ code: 0, stdout: 'Done.\n' });
  expect(heard(coppice, 'KID')).toContain(`to ${there.folder}.`);
  expect((await there.cli('diff', id)).stdout).toMatch(/\+\+\+ b\/first\.txt.*\+\+\+ b\/second\.txt/s);
  expect((await there.cli('undo', id)).code).toBe(0);
  expect([there.has('first.txt'), there.has('second.txt'), existsSync(coppice.workspace)]).toEqual([
    false,
    false,
    false,
  ]);
});

test('a checkout that was at work keeps its files and its git, and merges in the new place', async () => {
  const moveThenWrite = () => {
    there.moveThere();
    return write('never.txt', '');
  };
  const kid = [write('a.txt', 'new\n'), moveThenWrite, bash('git log --format=%s && echo b > b.txt'), 'Written.'];
  const coppice = withGit(await setUp({ agents: { ROOT: [delegate('KID', ISOLATED), 'Done.'], KID: kid } }));
  const there = newPlace(coppice);
  await coppice.run('ROOT', ...WRITABLE).exited;
  const [{ id }] = JSON.parse((await there.cli('list', '--all', '--json')).stdout);
  await there.cli('move', id);

  expect((await there.cli('run', '--resume')).code).toBe(0);
  expect(heard(coppice, 'KID')).toContain('First');
  expect((await there.cli('merge', 'alder')).code).toBe(0);
  expect([there.read('a.txt'), there.read('b.txt'), existsSync(coppice.workspace)]).toEqual(['new\n', 'b\n', false]);
});

test('a workspace that is renamed within its repository takes its saved checkout along', async () => {
  const agents = { ROOT: [delegate('KID', ISOLATED), 'Done.'], KID: [write('new.txt', 'new'), 'Written.'] };
  const coppice = withGit(await setUp({ files: { 'old/a.txt': 'a' }, agents }));
  await coppice.run('ROOT', '-C', 'old', ...WRITABLE).exited;
  const [{ id }] = await coppice.json('list', '--all');
  renameSync(join(coppice.workspace, 'old'), join(coppice.workspace, 'new'));

  await coppice.cli('move', id, 'new');
  expect(await coppice.json('-C', 'new', 'merge', 'alder')).toMatchObject({ changed: ['new.txt'] });
  expect([coppice.has('new/new.txt'), coppice.has('old')]).toEqual([true, false]);
});

test('the API moves a chat once it has stopped, and only to a folder', async () => {
  const reply = hold();
  const bench = await startWorkbench({ agents: { ROOT: [reply.reply, write('a.txt', 'a'), 'Done.'] } });
  const there = newPlace(bench);
  const { id } = await bench.startChat('ROOT', { permissions: 'workspace' });
  const move = async (folder) => (await bench.request(`POST /api/chats/${id}/move`, { body: { folder } })).status;
  await reply.reached;
  mkdirSync(there.folder);
  expect(await move(there.folder)).toBe(409);
  reply.release();
  await bench.until(id, 'completed');
  rmSync(bench.workspace, { recursive: true });

  const setting = { body: { set: { 'subagents.depth': 1 } } };
  expect((await bench.request(`PATCH /api/settings?folder=${bench.workspace}`, setting)).status).toBe(404);
  expect([await move(join(bench.root, 'missing')), await move(there.folder)]).toEqual([404, 204]);
  await bench.command(id, { type: 'message', agent: id, text: 'Write it.' });
  await bench.until(id, 'completed');
  expect([there.read('a.txt'), existsSync(bench.workspace)]).toEqual(['a', false]);
});
