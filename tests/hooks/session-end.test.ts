// When a session of hooks ends: in the terminal, in an editor and in the library.

import { expect, onTestFinished, test } from 'vitest';
import { createCoppice } from '../../src/app/library/index.ts';
import { openStore } from '../../src/app/open-store.ts';
import { readTurns } from '../../src/traces/runs.ts';
import { openEditor } from '../acp/editor.ts';
import { lastOf } from '../runtime/driving.ts';
import { WRITABLE, write } from '../safety/support.ts';
import { hold } from '../support/coppice.ts';
import { openTerminal } from '../support/terminal.ts';
import { claudeHooks, jsonLines, SETTINGS, withHooks } from './support.ts';

const TRUSTED = ['--trust', ...WRITABLE];
const LOGGING = { [SETTINGS]: claudeHooks({ SessionStart: 'cat >> log', SessionEnd: 'cat >> log' }) };
const logged = (coppice) => jsonLines(coppice.read('log')).map(({ source, reason }) => source ?? `end: ${reason}`);
const chat = (coppice, ...args) => openTerminal(coppice, ['chat', '--model', coppice.model, ...TRUSTED, ...args]);

test('they run as the user turns to a new chat and leaves the terminal, but not for a chat that was only opened', async () => {
  const busy = hold();
  const coppice = await withHooks({ files: LOGGING, agents: { ONE: ['First.', 'Second.'], TWO: [busy.reply] } });
  const terminal = await chat(coppice, 'ONE');
  await terminal.shows(/First\.\n\n✓/);
  await terminal.enter('More.');
  await terminal.shows(/Second\.\n\n✓/);
  await terminal.enter('/clear');
  await expect.poll(() => logged(coppice), { timeout: 60_000 }).toEqual(['startup', 'end: clear']);
  expect(await coppice.show()).toMatchObject({ state: 'completed' });
  await terminal.enter('TWO');
  await busy.reached;
  await terminal.enter('/exit');
  await terminal.shows(/exit 0/);
  expect(await coppice.show()).toMatchObject({ state: 'stopped' });

  const reopened = await chat(coppice, '--resume');
  await reopened.shows(/\/ commands/);
  await reopened.enter('/exit');
  await reopened.shows(/exit 0/);
  expect(logged(coppice)).toEqual(['startup', 'end: clear', 'startup', 'end: prompt_input_exit']);
});

test("they see a chat's private checkout, and what they write there is part of its work", async () => {
  const coppice = await withHooks({
    files: { [SETTINGS]: claudeHooks({ SessionEnd: 'cp made.txt copy.txt' }) },
    agents: { ROOT: [write('made.txt', 'made'), 'Over.'] },
  });
  const terminal = await chat(coppice, '--checkout', 'ROOT');
  await terminal.shows(/Over\.[\s\S]*✓/);
  await terminal.enter('/exit');
  await terminal.shows(/exit 0/);
  expect(coppice.has('copy.txt')).toBe(false);
  await coppice.cli('merge', (await coppice.show()).id);
  expect(coppice.read('copy.txt')).toBe('made');
});

test('they run as an editor closes a session, and as it quits', async () => {
  const coppice = await withHooks({ files: LOGGING, agents: { ROOT: ['First.', 'Second.'] } });
  const editor = await openEditor(coppice, { flags: TRUSTED });
  const { sessionId } = await editor.open();
  await editor.prompt(sessionId, 'ROOT');
  await editor.agent.request('session/close', { sessionId });
  expect(logged(coppice)).toEqual(['startup', 'end: other']);
  await editor.agent.request('session/resume', { sessionId, ...editor.place });
  await editor.prompt(sessionId, 'More.');
  editor.process.child.stdin.end();
  await editor.process.exited;
  expect(logged(coppice)).toEqual(['startup', 'end: other', 'resume', 'end: other']);
  // They add no turn to the timeline.
  const store = openStore(coppice.env);
  onTestFinished(() => store.close());
  expect(readTurns(store, sessionId).map(({ steps }) => steps.length)).toEqual([1, 1]);
});

test('a rewind of the message that opened a session does not lose what its hooks said', async () => {
  const coppice = await withHooks({
    files: { [SETTINGS]: claudeHooks({ SessionStart: 'echo on-branch' }) },
    agents: { ROOT: ['First.', 'Second.'], OTHER: ['Anew.'] },
  });
  const terminal = await chat(coppice, 'ROOT');
  await terminal.shows(/First\.\n\n✓/);
  await terminal.enter('More.');
  await terminal.shows(/Second\.\n\n✓/);
  expect(JSON.stringify(lastOf(coppice, 'ROOT').messages).match(/on-branch/g)).toHaveLength(1);
  await coppice.cli('rewind', '--turn', '1');
  await terminal.enter('OTHER');
  await terminal.shows(/Anew\.\n\n✓/);
  expect(JSON.stringify(lastOf(coppice, 'OTHER').messages).match(/on-branch/g)).toHaveLength(1);
});

test('where each turn ends a session, the next turn starts one', async () => {
  const coppice = await withHooks({ files: LOGGING, agents: { ROOT: ['First.', 'Second.'] } });
  await coppice.cli('config', 'trust');
  const library = createCoppice({ folder: coppice.workspace, env: coppice.env });
  onTestFinished(() => library.close());
  const first = await library.run('ROOT', { model: coppice.model, permissions: 'workspace' });
  await first.done;
  await (await library.resume(first.id, 'More.')).done;
  expect(logged(coppice)).toEqual(['startup', 'end: other', 'resume', 'end: other']);
});

test('a message that comes while one runs is answered after it, and a slow one does not trap the user', async () => {
  const waits = 'echo begun >> log; until rm go 2>/dev/null; do sleep 0.05; done';
  const coppice = await withHooks({
    files: { [SETTINGS]: claudeHooks({ SessionEnd: waits }) },
    agents: { ROOT: ['First.', 'Second.'] },
  });
  const terminal = await chat(coppice, 'ROOT');
  await terminal.shows(/First\.\n\n✓/);
  const { id } = await coppice.show();
  await terminal.enter('/new');
  await expect.poll(() => coppice.has('log'), { timeout: 30_000 }).toBe(true);
  await terminal.enter(`/resume ${id}`);
  await terminal.enter('More.');
  await terminal.shows(/More\..*not read yet/);
  coppice.write('go', '');
  await terminal.shows(/Second\.\n\n✓/);

  await terminal.enter('/exit');
  await terminal.shows('Finishing up');
  await terminal.type('C-c');
  await terminal.type('C-c');
  await terminal.shows(/exit 130/);
  expect(await coppice.show()).toMatchObject({ state: 'completed' });
});

test('they run when the window is closed', async () => {
  const coppice = await withHooks({ files: LOGGING, agents: { ROOT: ['Over.'] } });
  const terminal = await chat(coppice, 'ROOT');
  await terminal.shows(/Over\.\n\n✓/);
  await terminal.tmux('respawn-pane', '-k', 'cat');
  await expect.poll(() => logged(coppice), { timeout: 30_000 }).toEqual(['startup', 'end: prompt_input_exit']);
});
