import { expect, test } from 'vitest';
import { setUp } from '../support/coppice.ts';
import { bash, fileAppears, openApp, stillRuns } from './driving.ts';

async function turnThatStartsAServer(kind, sender) {
  const answer = () => fileAppears(coppice, 'pid').then(() => 'Started.');
  const coppice = await setUp({ agents: { ROOT: [bash('echo $$ > pid; sleep 600', { background: true }), answer] } });
  const live = openApp(coppice, { kind });
  const settings = { model: coppice.model, permissions: 'full' };
  await live.app.start({ folder: coppice.workspace, text: 'ROOT', settings, sender });
  return { root: await live.settled(), isRunning: stillRuns(coppice, 'pid') };
}

test.each([
  ['a routine', 'serve', { unattended: true }],
  ["another chat's agent", 'serve', { from: 'parent', unattended: false }],
  ['the library, an MCP client or the command line', 'run', undefined],
])('a turn that %s began leaves no process behind', async (_, kind, sender) => {
  const { root, isRunning } = await turnThatStartsAServer(kind, sender);
  expect(root).toMatchObject({ state: 'completed', detail: 'Ended with it: `echo $$ > pid; sleep 600`.' });
  expect(isRunning).toBe(false);
});

test("the user's own turn in the workbench keeps its background command", async () => {
  expect((await turnThatStartsAServer('serve')).isRunning).toBe(true);
});
