import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { BIN, delegate, hold, setUp } from '../support/coppice.ts';
import { bash, FULL, fileAppears, heard, lastOf, openApp, set } from './driving.ts';

const onLinux = test.runIf(process.platform === 'linux');
const isStopped = (pid) => /\) T /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
/** As a shell does, gives the job a process group of its own. Only then does Ctrl-Z stop it. */
const AS_JOB = ['perl', '-e', 'setpgrp; exec @ARGV', process.execPath];

/** As in a Linux laptop's sleep, the wall clock jumps by two hours once this file is there, and timers do not. */
const SLEEPER = `const now = Date.now;
  Date.now = () => now() + (require('fs').existsSync(__dirname + '/slept') ? 2 * 3600e3 : 0);`;

async function suspendFor(run, ms) {
  run.signal('SIGSTOP');
  await sleep(ms);
  run.signal('SIGCONT');
}

test("a sleep is not an agent's working time", async () => {
  const coppice = await setUp({
    files: { 'sleeper.cjs': SLEEPER },
    env: { NODE_OPTIONS: '--require ./sleeper.cjs' },
    agents: { ROOT: [delegate('KID'), 'Done.'], KID: [bash('touch slept'), delegate('AIDE'), 'Kid.'], AIDE: ['Aide.'] },
  });
  await coppice.run('ROOT', ...FULL).exited;

  const kid = openApp(coppice).agent('KID');
  expect(kid.state).toBe('completed');
  expect(kid.workedMs).toBeLessThan(3600e3);
});

test('nor is it charged when a crash follows it', async () => {
  const reply = hold();
  const coppice = await setUp({
    files: { 'sleeper.cjs': SLEEPER },
    env: { NODE_OPTIONS: '--require ./sleeper.cjs' },
    agents: { ROOT: [delegate('KID')], KID: [bash('touch slept'), reply.reply] },
  });
  const live = openApp(coppice);
  const run = coppice.run('ROOT', ...FULL);
  await reply.reached;
  await live.until(() => live.agent('KID').workingSince > Date.now() + 3600e3);
  run.signal('SIGKILL');
  await run.exited;
  await live.configure({});

  expect(live.agent('KID').state).toBe('interrupted');
  expect(live.agent('KID').workedMs).toBeLessThan(3600e3);
});

test("a suspension counts toward neither a command's time nor a stream's", async () => {
  const reply = hold();
  const waits = bash('echo yes > started; until [ -e go ]; do sleep 0.05; done; echo finished', { timeout: 4 });
  const coppice = await setUp({
    agents: { ROOT: [delegate(['SHELL', 'STREAM']), 'Done.'], SHELL: [waits, 'Shell.'], STREAM: [reply.reply] },
  });
  const run = coppice.run('ROOT', ...FULL, ...set({ 'providers.anthropic.progressSeconds': 4 }));
  await Promise.all([reply.reached, fileAppears(coppice, 'started')]);
  await suspendFor(run, 4500);
  // Timers that were overdue would fire now.
  await sleep(200);
  coppice.write('go', '');
  reply.release();

  expect((await run.exited).code).toBe(0);
  expect(heard(lastOf(coppice, 'SHELL'))).toMatch(/finished\s*$/);
  expect(coppice.requestsOf('STREAM')).toHaveLength(1);
});

test('a holder whose lease expired in a sleep keeps its chat', async () => {
  const reply = hold();
  const coppice = await setUp({ agents: { ROOT: [reply.reply, 'Heard you.'] } });
  const live = openApp(coppice);
  const run = coppice.run('ROOT');
  await reply.reached;
  live.store.db.run('UPDATE chats SET renewed_at = 0');
  await live.send('ROOT', 'One more thing.');
  reply.release();

  expect(await run.exited).toMatchObject({ code: 0, result: 'Heard you.' });
});

/** Raises the signal in the middle of the transaction that stores the first model call. */
const raising = (signal) => `
  const sqlite = new (require('module').createRequire(${JSON.stringify(BIN)})('better-sqlite3'))(':memory:');
  const statement = Object.getPrototypeOf(sqlite.prepare('SELECT 1'));
  const { run } = statement;
  statement.run = function (...values) {
    if (values[2] === 'step') {
      statement.run = run;
      process.kill(process.pid, '${signal}');
    }
    return run.apply(this, values);
  };`;

onLinux.each(['SIGTSTP', 'SIGSTOP'])('%s in the middle of a write holds up no other chat', async (signal) => {
  const coppice = await setUp({
    files: { 'raise.cjs': raising(signal) },
    agents: { PAUSED: [bash('sleep 0.5'), 'Went on.'], ROOT: ['Done.'] },
  });
  const args = ['run', '--json', '--model', coppice.model, ...FULL, 'PAUSED'];
  const paused = coppice.start(args, { command: [...AS_JOB, '--require', './raise.cjs', BIN] });
  onTestFinished(() => void paused.signal('SIGCONT'));
  await expect.poll(() => isStopped(paused.child.pid), { timeout: 30_000 }).toBe(true);

  expect(await coppice.run('ROOT').exited).toMatchObject({ code: 0, result: 'Done.' });
  expect(isStopped(paused.child.pid)).toBe(true);
  paused.signal('SIGCONT');
  expect(await paused.exited).toMatchObject({ code: 0, result: 'Went on.' });
});
