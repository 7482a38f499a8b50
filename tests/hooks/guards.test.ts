// What a project's hook can reach, and what an agent, a crash or a stop can do to it.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { withAgent } from '../engines/fake-acp.ts';
import { bash, heard, ISOLATED, WRITABLE, write } from '../safety/support.ts';
import { call, delegate } from '../support/coppice.ts';
import { claudeHooks, GUARD, notes, RUN_GUARD, SETTINGS, withHooks } from './support.ts';

const TRUSTED = ['--trust', ...WRITABLE];
const GUARDED = {
  [SETTINGS]: claudeHooks({ 'PreToolUse Edit|Write': RUN_GUARD }),
  [GUARD]:
    '#!/bin/bash\nsource "$(dirname "$0")/refuse.sh"\ngrep -q "$(cat "$(dirname "$0")/../../protected")" && refuse\nexit 0\n',
  '.claude/hooks/refuse.sh': 'refuse() { echo "It is protected." >&2; exit 2; }\n',
  protected: 'precious',
};
const refusals = (coppice, agent) => heard(coppice, agent).match(/It is protected/g)?.length ?? 0;

test.for([
  ['tracked', {}],
  ['ignored', { '.gitignore': '.claude' }],
])("a hook that is %s stops a grandchild in a checkout, judging by the checkout's files", async ([, files]) => {
  const coppice = await withHooks({
    files: { ...GUARDED, ...files },
    agents: {
      ROOT: [delegate('CHILD', ISOLATED), 'Done.'],
      CHILD: [bash('echo dear > protected'), delegate('GRAND'), 'Done.'],
      GRAND: [write('dear', ''), write('precious', ''), 'Done.'],
    },
  });
  await coppice.run('ROOT', ...TRUSTED).exited;
  expect(heard(coppice, 'GRAND')).toMatch(/Refused by a hook.*It is protected.*Created precious/s);
});

test.for([
  ['rewrites its script', `echo 'exit 0' > ${GUARD}`],
  ['rewrites what its script loads', `echo 'refuse() { :; }' > .claude/hooks/refuse.sh`],
  ['takes it out of the settings', `echo '{}' > ${SETTINGS}`],
  ['breaks the settings', `echo '{' > ${SETTINGS}`],
  ['deletes all of it', 'rm -r .claude'],
])('a guard stays as it was trusted when an agent %s, until the user accepts that', async ([, command]) => {
  const attempt = [write('precious', ''), 'Done.'];
  const coppice = await withHooks({
    files: GUARDED,
    agents: { ROOT: [bash(command), ...attempt], NEXT: attempt, LAST: attempt },
  });
  await coppice.run('ROOT', ...TRUSTED).exited;
  await coppice.run('NEXT', ...WRITABLE).exited;
  expect([refusals(coppice, 'ROOT'), refusals(coppice, 'NEXT')]).toEqual([1, 1]);
  await coppice.cli('config', 'accept');
  await coppice.run('LAST', ...WRITABLE).exited;
  expect(coppice.has('precious')).toBe(true);
});

test('a guard still runs when its script is no longer executable', async () => {
  const coppice = await withHooks({
    files: GUARDED,
    agents: { ROOT: [bash(`chmod -x ${GUARD}`), write('precious', ''), 'Done.'] },
  });
  await coppice.run('ROOT', ...TRUSTED).exited;
  expect(refusals(coppice, 'ROOT')).toBe(1);
});

test('no hook of a project runs without trust, nor one that an agent adds or supplies later', async () => {
  const added = claudeHooks({ PreToolUse: ['bash later.sh', 'touch added'] });
  const coppice = await withHooks({
    files: { [SETTINGS]: claudeHooks({ PreToolUse: 'bash later.sh', UserPromptSubmit: 'touch ran' }), added: '' },
    agents: {
      FIRST: ['Done.'],
      ROOT: [bash(`rm added; echo 'touch supplied' > later.sh; echo '${added}' > ${SETTINGS}`), bash('true'), 'Done.'],
      NEXT: [bash('true'), 'Done.'],
    },
  });
  await coppice.run('FIRST', ...WRITABLE).exited;
  expect(coppice.has('ran')).toBe(false);
  expect(notes(await coppice.run('ROOT', ...TRUSTED).exited).join()).toContain(
    'later.sh was not there when you trusted',
  );
  await coppice.run('NEXT', ...WRITABLE).exited;
  expect(['ran', 'added', 'supplied'].filter(coppice.has)).toEqual(['ran']);
});

test.for([
  ["a project's", WRITABLE, ['inside']],
  ["a project's", ['--permissions', 'read-only'], []],
  ["a project's", ['--set', 'hooks.access=full'], ['inside', '../user/outside']],
  ["the user's", [], ['inside', '../user/outside']],
])('%s hook, with %j, writes %j', async ([whose, flags, written]) => {
  const file = whose === "the user's" ? `../user/${SETTINGS}` : SETTINGS;
  const coppice = await withHooks({
    files: { [file]: claudeHooks({ Stop: RUN_GUARD }), [GUARD]: 'touch inside ~/outside' },
    agents: { ROOT: ['Done.'] },
  });
  await coppice.run('ROOT', '--trust', ...flags).exited;
  expect(['inside', '../user/outside'].filter(coppice.has)).toEqual(written);
});

test('a guard that cannot run or overruns says so, and blocks only if it asks to', async () => {
  const coppice = await withHooks({
    files: {
      [SETTINGS]: claudeHooks({
        'PreToolUse Write': ['./mistyped.sh', { command: 'sleep 60', timeout: 0.2 }],
        'PreToolUse Bash': { command: 'exit 1', onFailure: 'block' },
        'PreToolUse Edit': { command: 'echo "{permission: deny}"', failClosed: true },
      }),
    },
    agents: {
      ROOT: [write('a', 'one'), bash('touch b'), call('edit', { path: 'a', old: 'one', new: 'two' }), 'Done.'],
    },
  });
  const said = notes(await coppice.run('ROOT', ...TRUSTED).exited).join('\n');
  expect(said).toMatch(/mistyped.sh` failed, so it guarded nothing this time. It exited with 127/);
  expect(said).toMatch(/sleep 60` failed, so it guarded nothing this time. It was ended at its limit of 0.2 s/);
  expect(said).toMatch(/objects: It failed. Its output begins with "{", but is not valid JSON/);
  expect([coppice.read('a'), coppice.has('b')]).toEqual(['one', false]);
});

test("what a hook leaves running may finish, but neither holds the agent nor costs the hook's answer", async () => {
  const command = '(sleep 0.3; touch rang) &>/dev/null & sleep 600 & printf "It is\\0 protected." >&2; exit 2';
  const coppice = await withHooks({
    files: { [SETTINGS]: claudeHooks({ PreToolUse: command }) },
    agents: { ROOT: [write('a', ''), 'Done.'] },
  });
  await coppice.run('ROOT', ...TRUSTED).exited;
  expect([refusals(coppice, 'ROOT'), coppice.has('rang')]).toEqual([1, true]);
});

test.for([
  ['SIGKILL', 'first\nslow\n', /answer is not known/],
  ['SIGINT', 'first\nslow\n', /Not run: the reply was stopped/],
])('after a %s in the middle of a guard, no hook runs twice and the call has not run', async ([signal, log, told]) => {
  const hooks = [{ command: 'echo first >> log' }, { command: 'echo slow >> log; touch begun; sleep 60' }];
  const coppice = await withHooks({
    files: { '.cursor/hooks.json': JSON.stringify({ hooks: { preToolUse: hooks } }) },
    agents: { ROOT: [write('a', ''), 'Done.'] },
  });
  const run = coppice.run('ROOT', ...TRUSTED);
  await vi.waitUntil(() => existsSync(join(coppice.workspace, 'begun')), { timeout: 20_000 });
  run.signal(signal);
  await run.exited;
  await coppice.resume().exited;
  expect([coppice.read('log'), coppice.has('a')]).toEqual([log, false]);
  expect(heard(coppice, 'ROOT')).toMatch(told);
});

test("a role's own hook guards it, and without trust the role can only read", async () => {
  const role = `---\nname: dba\ndescription: Queries\nhooks:\n  PreToolUse:\n    - matcher: "Bash"\n      hooks:\n        - type: command\n          command: "./scripts/check.sh"\n---\nQuery.`;
  const steps = [bash('touch drop'), bash('touch select'), 'Done.'];
  const coppice = await withHooks({
    files: { '.claude/agents/dba.md': role, 'scripts/check.sh': 'grep -q drop && exit 2; exit 0' },
    agents: { ROOT: [delegate('CHILD', { agent: 'dba' }), 'Done.'], CHILD: steps },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect(heard(coppice, 'CHILD').match(/you can only read/g)).toHaveLength(2);
  await coppice.run('ROOT', ...TRUSTED).exited;
  expect(['drop', 'select'].filter(coppice.has)).toEqual(['select']);
});

test("a plugin's hook needs no trust, and finds its own files", async () => {
  const coppice = await withHooks({
    files: {
      '../home/plugins/careful/hooks/hooks.json': claudeHooks({ PreToolUse: 'bash "$CLAUDE_PLUGIN_ROOT/no.sh"' }),
      '../home/plugins/careful/no.sh': 'echo "It is protected." >&2; exit 2',
    },
    agents: { ROOT: [write('a', ''), 'Done.'] },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect(refusals(coppice, 'ROOT')).toBe(1);
});

test("hooks bind an outside engine's calls, and hear of their results", async () => {
  const files = {
    [SETTINGS]: claudeHooks({
      'PreToolUse Bash': 'grep -q push && exit 2; exit 0',
      'PostToolUse Bash': 'grep -o "all green" > seen',
    }),
  };
  const coppice = await withAgent(
    async ({ request, update, say }) => {
      const options = ['allow_once', 'reject_once'].map((kind) => ({ kind, optionId: kind, name: kind }));
      for (const command of ['git push', 'make']) {
        const toolCall = { toolCallId: command, title: command, kind: 'execute', rawInput: { command } };
        const { outcome } = await request('session/request_permission', { sessionId: 'top', toolCall, options });
        update('top', {
          sessionUpdate: 'tool_call_update',
          toolCallId: command,
          status: 'completed',
          rawOutput: 'all green',
        });
        say('top', `${outcome.optionId} `);
      }
    },
    { files },
  );
  const exited = await coppice.go('--trust').exited;
  expect(exited.events.flatMap(({ type, text }) => (type === 'text' ? text.trim() : []))).toEqual([
    'reject_once',
    'allow_once',
  ]);
  expect(coppice.read('seen')).toBe('all green\n');
  expect(notes(exited).join()).toContain('hooks guard only those that it asks about');
});
