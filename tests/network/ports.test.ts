import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { bash, ISOLATED, WRITABLE, withGit } from '../safety/support.ts';
import { delegate, hold, setUp } from '../support/coppice.ts';
import { AWAIT_DEV_SERVER, devServer, listen } from './support.ts';

const serving = (command, held) => [bash(command, { background: true }), bash(AWAIT_DEV_SERVER), held.reply];

test("two agents' port 3000 is listed and forwarded from another process, until its command ends", async () => {
  const [one, two] = [hold(), hold()];
  const agents = {
    ROOT: [delegate(['ONE', 'TWO'], ISOLATED), 'Done.'],
    ONE: serving(devServer('first'), one),
    TWO: serving(devServer('second', '0.0.0.0'), two),
  };
  const coppice = withGit(await setUp({ agents }));
  const run = coppice.run('ROOT', ...WRITABLE);
  await Promise.all([one.reached, two.reached]);

  const listed = await coppice.json('ports');
  expect(listed.map(({ port }) => port)).toEqual([3000, 3000]);
  expect((await coppice.cli('forward', '3000')).stderr).toContain('Several agents listen on port 3000');
  expect((await coppice.cli('forward', '3001')).stderr).toContain('No background command listens on port 3001');

  const forwards = [];
  for (const page of ['first', 'second']) {
    const { nickname } = listed.find(({ command }) => command.includes(page));
    const forward = coppice.start(['forward', '3000', nickname]);
    const [url, port] = await forward.printed(/http:\/\/127\.0\.0\.1:(\d+)\//);
    const pages = await Promise.all(Array.from({ length: 12 }, async () => (await fetch(url)).text()));
    expect(new Set(pages)).toEqual(new Set([page]));
    const table = readFileSync('/proc/net/tcp', 'utf8');
    expect(table).toContain(`0100007F:${Number(port).toString(16).toUpperCase().padStart(4, '0')} 00000000:0000 0A`);
    forwards.push(forward);
  }
  const taken = await listen(createServer());
  const clash = await coppice.cli('forward', '3000', listed[0].agent, '--to', String(taken));
  expect(clash.stderr).toContain(`Cannot listen on port ${taken}`);

  one.release();
  two.release();
  await run.exited;
  for (const { exited } of forwards) expect(await exited).toMatchObject({ code: 0 });
  expect(await coppice.json('ports')).toEqual([]);
});

test('a server that speaks first is heard from its first byte', async () => {
  const held = hold();
  const greeter = `node -e "net.createServer((s) => s.on('error', () => {}).end('Welcome')).listen(3000)"`;
  const awaited = 'until cat < /dev/tcp/127.0.0.1/3000; do sleep 0.05; done';
  const coppice = await setUp({ agents: { ROOT: [bash(greeter, { background: true }), bash(awaited), held.reply] } });
  coppice.run('ROOT', ...WRITABLE);
  await held.reached;
  const [, port] = await coppice.start(['forward', '3000', '--to', '0']).printed(/127\.0\.0\.1:(\d+)\//);
  const greetings = await Promise.all(Array.from({ length: 12 }, () => text(connect(port, '127.0.0.1'))));
  expect(new Set(greetings)).toEqual(new Set(['Welcome']));
});

test("a server with full access is on the user's loopback already", async () => {
  const held = hold();
  const server = `node -e "s = http.createServer((_, r) => r.end('open')).listen(0, '127.0.0.1', () => fs.writeFileSync('up', ''))"`;
  const steps = [bash(server, { background: true }), bash('until [ -e up ]; do sleep 0.05; done'), held.reply];
  const coppice = await setUp({ agents: { ROOT: steps } });
  coppice.run('ROOT', '--permissions', 'full');
  await held.reached;
  const [{ port }] = await coppice.json('ports');
  expect(await coppice.cli('forward', String(port))).toMatchObject({ code: 0, stdout: `http://127.0.0.1:${port}/\n` });
});
