import assert from 'node:assert';
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startTree } from '../agents/process-tree.mjs';
import { BIN, withServer } from '../home.mjs';

/** Each command whose cost may grow with the home. Memory is that of its whole process tree. */
export async function commands(time, { site, chats }) {
  const { cwd, env } = site;
  async function coppice(...args) {
    const tree = startTree({ command: process.execPath, args: [BIN, ...args], cwd, env });
    await tree.exited;
    assert.equal(tree.exit, 0, `${args.join(' ')}: ${tree.output}`);
    return tree;
  }
  /** `prepare` gives what stands for `…`. */
  function command(line, prepare) {
    const words = line.replace('CHAT', chats.wide).replace('CHILD', chats.child).split(' ');
    return time(`coppice ${line}`, (value) => coppice(...words.map((word) => word.replace('…', value))), prepare);
  }
  const run = 'run --model custom/mock --permissions workspace';

  for (const line of [
    ...['--help', 'list', 'list --all --limit 100000', 'show CHAT', 'show CHAT --json', 'show CHILD', 'agents', 'add'],
    ...['doctor', 'diff CHAT', 'trace CHAT', 'config', 'config get permissions', 'config set subagents.depth 2'],
    ...['config unset subagents.depth', 'config trust --revoke', 'routine', 'run --model demo survey'],
    ...['setup', 'history CHAT', 'show CHAT --transcript', 'blame a.txt'],
    ...['Hello', 'COMMAND', 'COMMANDS', 'CHECKOUT'].map((prompt) => `${run} ${prompt}`),
  ])
    await command(line);
  await command('send … Again', async () => chats.settled(await chats.start('Hello')));
  await command('stop …', () => chats.start('HOLD'));
  await command('approve …', () => chats.approval('WRITE'));
  await command('deny …', () => chats.approval('WRITE'));
  await command('answer … Both', () => chats.approval('ASK'));
  await command('merge …', chats.checkout);
  await command('undo …', chats.merged);

  writeFileSync(join(cwd, 'rows.csv'), `name,size\n${'ash,1\n'.repeat(10)}`);
  await command(`${run} --csv rows.csv --out ….csv Describe`, randomUUID);
  const addRoutine = async (name = randomUUID()) =>
    (await coppice('routine', 'add', name, 'Hello', '--cron', '0 9 29 2 *')) && name;
  await command('routine add … Hello', randomUUID);
  for (const rest of ['edit … Again', 'run …', 'history …', 'pause …', 'resume …', 'remove …'])
    await command(`routine ${rest}`, addRoutine);

  const copy = join(site.home, '../copy');
  await command('backup …', () => rmSync(copy, { recursive: true, force: true }) ?? copy);
  rmSync(copy, { recursive: true, force: true });
  await time('coppice serve, to its first answer and its end', () =>
    withServer(site, ({ request }) => request('/chats')),
  );
  await time('coppice mcp, to its first answer', async () => {
    const server = spawn(process.execPath, [BIN, 'mcp'], { cwd, env, stdio: ['pipe', 'pipe', 2] });
    const params = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'bench', version: '0' } };
    server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params })}\n`);
    await once(server.stdout, 'data');
    server.stdin.end();
  });
}
