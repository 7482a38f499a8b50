import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { withoutCredentials } from '../../src/settings/credentials.ts';
import { parseOverrides } from '../../src/settings/index.ts';
import { call, setUp } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';

test.each([
  ['https://me:hunter2@host/v1', 'https://***@host/v1'],
  ['HTTP://me:hun@ter2@host:8080', 'HTTP://***@host:8080'],
  ['https://hunter2@host/v1', 'https://***@host/v1'],
  ['https://host/v1?api-version=2&api-key=hunter2', 'https://host/v1?api-version=2&api-key=***'],
  ['https://host/hooks/a@b/c', 'https://host/hooks/a@b/c'],
])('%s is shown as %s', (address, shown) => {
  expect(withoutCredentials(address)).toBe(shown);
});

test.each(['me:hunter2@host/v1', 'https://me:hunter2/x@host', 'ftp://me:hunter2@host', 'host/v1?key=hunter2'])(
  'the refusal of %s leaves out its password',
  (address) => {
    expect(() => parseOverrides([`providers.mine.baseUrl=${address}`])).toThrow(/must be a URL(?!.*hunter2)/);
  },
);

test("an address's password reaches its server, and no output, command, record or model", async () => {
  const look = call('bash', { command: 'env; cat notes.txt' });
  const coppice = await setUp({ wire: 'chat', agents: { ROOT: [look, 'Done.'] } });
  const withUser = (user) => `${coppice.server.origin.replace('//', `//${user}:hunter2@`)}/v1`;
  coppice.env.CUSTOM_BASE_URL = withUser('other');
  coppice.write('notes.txt', withUser('me'));
  const results = [
    await coppice.cli('config', 'set', 'providers.mine.baseUrl', withUser('me')),
    await coppice.cli('config', '--json'),
    await coppice.cli('doctor'),
    await coppice.run('ROOT', '--model', 'mine/mock', '--permissions', 'full').exited,
    await coppice.run('ROOT', '--set', `providers.third.baseUrl=${withUser('third')}`).exited,
  ];
  expect(results.map(({ code }) => code)).toEqual([0, 0, 0, 0, 2]);
  expect(coppice.requests[0].headers.authorization).toBe(`Basic ${btoa('me:hunter2')}`);
  expect(coppice.requests[1].toolResults[0].text).toContain('[provider key]/v1');
  const seen = [JSON.stringify(results), readFileSync(`${coppice.home}/coppice.db`), coppice.requests[1].raw];
  expect(seen.map((each) => each.includes('hunter2'))).toEqual([false, false, false]);
});

test.each([
  ['administrator', 'administrator'],
  ['administrator7', '[provider key]'],
  ['qwhzkvnrtplxmbsd', '[provider key]'],
])('the password %s is masked in its address, and by itself is read as %s', async (password, alone) => {
  const coppice = await setUp({ wire: 'chat', agents: { ROOT: [call('read', { path: 'notes.txt' }), 'Done.'] } });
  coppice.env.CUSTOM_BASE_URL = `${coppice.server.origin.replace('//', `//me:${password}@`)}/v1`;
  coppice.write('notes.txt', `Ask your ${password} about ${coppice.env.CUSTOM_BASE_URL}`);
  await coppice.run('ROOT').exited;
  expect(coppice.requests[1].toolResults[0].text).toBe(`1\tAsk your ${alone} about [provider key]/v1`);
});

test('the workbench gets no password, and cannot save the mask over one', async () => {
  const bench = await startWorkbench();
  const address = 'http://me:hunter2@127.0.0.1:1/v1';
  const keys = ['providers.mine.baseUrl', 'notify.webhook', 'traces.endpoint'];
  await bench.api('PATCH /settings', { set: Object.fromEntries(keys.map((key) => [key, address])) });
  for (const query of ['', `?folder=${bench.workspace}`]) {
    const view = await bench.api(`GET /settings${query}`);
    expect(keys.map((key) => view.values[key].value)).toEqual(Array(3).fill('http://***@127.0.0.1:1/v1'));
    expect(JSON.stringify(view)).not.toContain('hunter2');
  }
  const edited = bench.api('PATCH /settings', { set: { 'notify.webhook': 'http://***@127.0.0.1:1/v2' } });
  await expect(edited).rejects.toThrow(/only hides/);
  const masked = bench.api('PATCH /settings', { set: { 'checkout.setup': 'login [provider key]' } });
  await expect(masked).rejects.toThrow(/only hides/);
});
