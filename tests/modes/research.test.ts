import { once } from 'node:events';
import http from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { checkCitations } from '../../src/features/modes/research/citations.ts';
import { heard, together, WRITABLE, write } from '../safety/support.ts';
import { call, hold, setUp } from '../support/coppice.ts';
import { crash, heldOnce, phasesOf, threads } from './support.ts';

const files = { 'a.md': 'alpha', 'b.md': 'beta' };

test('researchers fill the ledger across a crash, and only a report that cites it is accepted', async () => {
  const site = http.createServer((req, res) => res.writeHead(req.url === '/page' ? 200 : 404).end('gamma'));
  await once(site.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void site.close());
  const host = `127.0.0.1:${site.address().port}`;
  const fetches = together(...['page', 'gone'].map((path) => call('web_fetch', { url: `http://${host}/${path}` })));
  const held = hold();
  const report = `See [one](a.md) and [the page](http://${host}/page).`;
  const coppice = await setUp({
    files,
    agents: {
      ROOT: [threads('FILES', 'PAGES'), `See [b](b.md) and http://${host}/gone.`, report],
      FILES: [
        together(call('read', { path: 'a.md' }), call('grep', { pattern: 'beta' }), write('c.md', 'c')),
        'Found.',
      ],
      PAGES: [fetches, heldOnce(held, 'Fetched.')],
    },
  });
  const web = ['--allow', `web_fetch(${host})`, '--set', 'web.allowPrivate=127.0.0.1'];
  const first = coppice.run('ROOT', '--research', ...WRITABLE, ...web);
  await held.reached;
  await crash(first);
  const { code, result, events } = await coppice.resume().exited;
  expect([code, ...phasesOf([...first.events, ...events])]).toEqual([0, 'plan', 'gather', 'synthesise', 'report']);
  expect(
    result
      .replace(/\[\d\]/g, '[n]')
      .split('\n')
      .sort(),
  ).toEqual([report, '', '## Sources', '', '- [n] a.md', `- [n] http://${host}/page`].sort());
  expect(heard(coppice, 'ROOT')).toMatch(/b\.md\) was never opened.*gone was never opened/);
  expect(heard(coppice, 'FILES')).toContain('You have no tool "write"');
  expect((await coppice.show()).children).toMatchObject([{ model: coppice.model }, { model: coppice.model }]);
  expect(JSON.stringify(await coppice.json('agents'))).not.toContain('researcher');
});

test('the lead must gather in two to five threads, and a report that keeps a false citation fails', async () => {
  const held = hold();
  const wrong = 'See [1](b.md).';
  const coppice = await setUp({
    files,
    agents: {
      ROOT: ['I know.', threads('ONE'), threads('ONE', 'TWO'), wrong, wrong, wrong],
      ONE: [call('read', { path: 'a.md' }), 'Found.'],
      TWO: heldOnce(held, 'Nothing.'),
    },
  });
  const first = coppice.run('ROOT', '--research');
  await held.reached;
  first.signal('SIGINT');
  await first.exited;
  expect(await coppice.resume().exited).toMatchObject({ code: 1, done: { reason: 'check' } });
  expect((await coppice.show()).children.map(({ state }) => state)).toEqual(['completed', 'completed']);
});

test('a gap that is left can be gathered in one thread', async () => {
  const coppice = await setUp({
    agents: {
      ROOT: [threads('ONE', 'TWO'), threads('GAP'), 'Nothing is known.'],
      ONE: ['No.'],
      TWO: ['No.'],
      GAP: ['No.'],
    },
  });
  expect((await coppice.run('ROOT', '--research').exited).code).toBe(0);
  expect(coppice.requestsOf('GAP')).toHaveLength(1);
});

test.each([
  ['[1](./a.md#L3), [1](a.md:3-9) and [2](<my notes (old).md>)', []],
  ['[[3]](https://example.org/a/#part), [it](my%20notes%20(old).md) and `b[9]`', []],
  ['- Shown [1, 3].\n\n```\ncurl https://other.example\n```', []],
  ['[2](a.md)', ['[2](a.md) has the wrong number.']],
  ['| a |\n|-|\n| **so**[4] |', ['[4] is not in the ledger.']],
  ['[so][x]\n\n[x]: b.md', ['[so][x] was never opened.']],
  ['See https://example.org/b.', ['https://example.org/b was never opened.']],
  ['Shown [1], and <a href="b.md">here</a>.', ['b.md was never opened.']],
  [
    '<details>\nSee [9], https://example.org/a and https://example.org/b.\n</details>',
    ['https://example.org/b was never opened.', '[9] is not in the ledger.'],
  ],
  ['Trust me.', ['It cites no source.']],
])('the citations in %j have the problems %j', (report, problems) => {
  const ledger = ['a.md', 'my notes (old).md', 'https://example.org/a'].map((target) => ({ target }));
  expect(checkCitations(report, ledger).problems).toEqual(problems);
});
