import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { setUp } from '../support/coppice.ts';
import { serve, startWorkbench } from '../support/server.ts';

const logOf = ({ home }) => readFileSync(join(home, 'server.log'), 'utf8');

test('the log has the start, failed runs and requests, and the exit, and no key or token', async () => {
  const bench = await startWorkbench({ agents: { ROOT: [{ status: 400 }] } });
  const chat = await bench.startChat('ROOT');
  await bench.until(chat.id, 'failed');
  const key = bench.env.ANTHROPIC_API_KEY;
  await bench.request(`GET /api/chats/${key}%0Aforged%1B${bench.token}?note=in-the-query`);
  await bench.request('GET /api/by-a-stranger', { headers: { authorization: undefined } });
  writeFileSync(join(bench.home, 'devices', 'a'.repeat(64)), '{');
  expect((await bench.request('GET /api/devices')).status).toBe(500);
  bench.process.signal('SIGTERM');
  await bench.process.exited;

  const log = logOf(bench);
  const lines = log.split('\n').filter((line) => /^\S/.test(line));
  expect(lines.map((line) => line.replace(/^\S+Z \[\d+\] /, ''))).toEqual([
    expect.stringMatching(`^info Coppice .+ is serving ${bench.workspace} at ${bench.origin}`),
    expect.stringMatching(`^warn Agent ${chat.id} of chat ${chat.id} failed \\(error\\): .*400`),
    'warn GET /api/chats/[secret]',
    expect.stringMatching('^error GET /api/devices failed with 500: SyntaxError'),
    'info Stopping on SIGTERM.',
    'info Exited with code 0.',
  ]);
  expect(log).toMatch(/SyntaxError.*\n {4}at /);
  for (const hidden of [key, bench.token, 'in-the-query', '\x1b']) expect(log).not.toContain(hidden);
  expect(statSync(join(bench.home, 'server.log')).mode & 0o777).toBe(0o600);
});

test('a lost promise is logged and the server goes on; an uncaught exception is logged as it ends', async () => {
  const faults = `
    process.on('SIGUSR2', () => { Promise.reject(new Error('lost', { cause: new Error('beneath') })); });
    process.on('SIGALRM', () => { throw new Error('thrown'); });`;
  const coppice = await setUp({ files: { 'faults.cjs': faults } });
  await coppice.cli('list');
  writeFileSync(join(coppice.home, 'server.log'), 'old\n'.repeat(600_000));
  const server = await serve(coppice, { env: { NODE_OPTIONS: '--require ./faults.cjs' } });
  server.process.signal('SIGUSR2');
  await server.process.printed(/Unhandled rejection: lost/);
  expect(await server.api('GET /chats')).toEqual([]);
  server.process.signal('SIGALRM');
  expect((await server.process.exited).code).toBe(1);

  expect(logOf(coppice)).toMatch(/^\S+ \S+ info Coppice.*Error: lost.*Caused by: Error: beneath.*fatal Error: thrown/s);
  expect(statSync(join(coppice.home, 'server.log.1')).size).toBe(2_400_000);
});
