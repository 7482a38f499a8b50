import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Stay } from '../../src/workers/stay.ts';
import { Task } from '../../src/workers/worker/task.ts';
import { remoteWorkspace } from '../../src/workers/workspace.ts';

/** Both ends of one link, with real git and no Temporal. */
async function linked() {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'coppice-stay-')));
  const env = { PATH: process.env.PATH, HOME: folder };
  const top = join(folder, 'project');
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@localhost', ...args], { cwd: top, env })
      .toString()
      .trim();
  fs.mkdirSync(top);
  fs.writeFileSync(join(top, 'a.txt'), 'old\n');
  git('init', '-q');
  git('add', '.');
  git('commit', '-qm', 'First');
  const source = { top, root: top, repository: join(top, '.git'), index: join(top, '.git/index') };
  const home = {
    host: { home: join(folder, 'home'), env, secrets: () => [] },
    checkout: { ...source, base: git('rev-parse', 'HEAD'), ref: 'refs/coppice/test', parent: source },
    ...{ scratch: join(folder, 'scratch'), merges: () => '', isOurs: () => true },
  };
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const near = connect(server.address().port, '127.0.0.1');
  const [far] = await once(server, 'connection');
  const task = new Task({ ...home.host, home: join(folder, 'far'), id: 'w', name: 'w', denyRead: [] }, 'task', far);
  const stay = new Stay(near, undefined, home);
  onTestFinished(async () => {
    await task.close();
    server.close();
    fs.rmSync(folder, { recursive: true });
  });
  await stay.open();
  return { home, top, stay, task, remote: await stay.link.ask('keep', false) };
}

test("a command's change to a file that was just edited survives the edit's checkpoint", async () => {
  const { home, top, stay, remote } = await linked();
  const checkpoint = stay.checkpoint.bind(stay);
  stay.checkpoint = () => {
    fs.appendFileSync(join(remote, 'a.txt'), 'appended\n');
    return checkpoint();
  };
  const workspace = remoteWorkspace(home, undefined, { stay: async () => stay });
  await workspace.replace(join(top, 'a.txt'), Buffer.from('old\n'), Buffer.from('edited\n'));
  await checkpoint();
  expect(fs.readFileSync(join(top, 'a.txt'), 'utf8')).toBe('edited\nappended\n');
});

test('a file whose name is not UTF-8 is kept on the worker, and named', async () => {
  const { stay, remote } = await linked();
  fs.writeFileSync(Buffer.from(`${remote}/caf\xe9.txt`, 'latin1'), 'work');
  await stay.checkpoint();
  expect(stay.leftBehind).toMatch(/lacks caf.\.txt/);
});

test('a worker is served the opening tree only, whatever its checkpoints name', async () => {
  const { stay, task, remote } = await linked();
  const opening = await task.link.ask('files', undefined);
  fs.writeFileSync(join(remote, 'b.txt'), 'new');
  await stay.checkpoint();
  expect(await task.link.ask('files', undefined)).toEqual(opening);
});
