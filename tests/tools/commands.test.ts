import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { reap } from '../../src/tools/index.ts';
import { isAlive, markProcess } from '../../src/tools/process-mark.ts';
import { MAX_SECONDS, report } from '../../src/tools/shell/report.ts';
import { KEY, lineIn, running, world } from './support.ts';

describe.each(['full', 'workspace'])('in %s mode', (mode) => {
  test('a command gives both streams in order and its exit code, and reads no input', async () => {
    const w = world();
    const command = 'echo a; echo b >&2; cat; echo c > /dev/stderr; pwd; exit 3';
    expect(await w.agent('ash', { mode }).bash(command)).toEqual({
      text: `a\nb\nc\n${w.root}\n[Exit code 3.]`,
      error: true,
      ran: { command, exit: 3 },
    });
    expect(w.processes).toHaveLength(1);
  });

  test('a command has its own TMPDIR and none of the keys', async () => {
    const env = { OPENAI_API_KEY: 'x', MINE: `Bearer ${KEY}`, COPPICE_TOKEN: 'token', KEPT: 'yes' };
    const ash = world({}, { env }).agent('ash', { mode });
    const { text } = await ash.bash('env; touch $TMPDIR/made');
    expect(text).toContain('KEPT=yes');
    expect(text).not.toMatch(/OPENAI|MINE|COPPICE_TOKEN/);
    expect(readdirSync(ash.scratch)).toContain('made');
  });

  test('a deadline ends a command and keeps its output', async () => {
    const outcome = await world().agent('ash', { mode }).bash('echo begun; sleep 600', { timeout: 1 });
    expect(outcome).toMatchObject({ error: true, ran: { exit: null } });
    expect(outcome.text).toMatch(/^begun\n.*Ended after 1 s/s);
  });

  test('a stop lets a command clean up, then ends it by force', async () => {
    const w = world();
    const ash = w.agent('ash', { mode });
    const outcome = ash.bash(`trap 'echo asked' TERM; echo > ready; while :; do sleep 1; done`);
    await lineIn(join(w.root, 'ready'));
    ash.stop.abort();
    expect((await outcome).text).toMatch(/asked.*Ended before it finished/s);
    expect(isAlive(w.processes[0].mark)).toBe(false);
  });

  test('a stop lets Python finish its finally blocks, after the shell has gone, and runs no further command', async () => {
    const script = `import subprocess, time
try:
    open('ready', 'w').write('\\n')
    time.sleep(600)
finally:
    subprocess.run('sleep 0.2 && echo restored > work', shell=True)`;
    const w = world({ 'hook.py': script, work: 'stashed' });
    const ash = w.agent('ash', { mode });
    const outcome = ash.bash('python3 hook.py; echo went on >> work');
    await lineIn(join(w.root, 'ready'));
    ash.stop.abort();
    await outcome;
    expect(w.text('work')).toBe('restored\n');
  });

  test('nothing that a command started outlives it, even in a session of its own', async () => {
    const w = world();
    const ash = w.agent('ash', { mode });
    const hold = (name) => `flock ${name} sh -c 'touch ${name}.held; sleep 600'`;
    const wait = 'until [ -e a.held -a -e b.held -a -e c.held ]; do sleep 0.01; done';
    const { text } = await ash.bash(
      `${hold('a')} & (setsid ${hold('b')} &); (env -i ${hold('c')} &); ${wait}; echo done`,
    );
    expect(text).toMatch(/^done/);
    expect((await ash.bash('flock -n a flock -n b flock -n c echo free')).text).toBe('free');
  });

  test('a background command logs to a file until it is ended', async () => {
    const w = world();
    const outcome = await w.agent('ash', { mode }).bash('echo up; sleep 600', { background: true });
    const [{ log, mark, end, exited }] = w.processes;
    expect(outcome.text).toContain(log);
    expect(await lineIn(log)).toBe('up');
    expect(isAlive(mark)).toBe(true);
    await end();
    expect(await exited).toBeNull();
    expect(readFileSync(log, 'utf8')).toMatch(/\[Ended\.\]\n$/);
  });
});

test('big output goes to a file that the agent can read, with its head and tail as the preview', async () => {
  const ash = world().agent();
  const { text } = await ash.bash('seq 200000');
  expect(text.length).toBeLessThan(31_000);
  expect(text).toMatch(/^1\n2\n.*\n200000$/s);
  const path = /is in (\S+)\]/.exec(text)[1];
  expect(readFileSync(path, 'utf8')).toBe(Array.from({ length: 200_000 }, (_, n) => `${n + 1}\n`).join(''));
  expect((await ash.call('read', { path, offset: 100_000, limit: 1 })).text).toMatch(/^100000\t100000\n/);
});

test('output takes a bounded part of the disk, and its file ends with the latest', async () => {
  const ash = world().agent();
  for (let round = 0; round < 6; round++) {
    const { text } = await ash.bash('yes | head -c 23000000; echo last');
    expect(readFileSync(/is in (\S+)\]/.exec(text)[1], 'latin1').slice(-7)).toBe('y\nlast\n');
  }
  const sizes = readdirSync(ash.scratch).map((name) => statSync(join(ash.scratch, name)).size);
  expect(Math.max(...sizes)).toBeLessThanOrEqual(16 << 20);
  expect(sizes.reduce((a, b) => a + b)).toBeLessThanOrEqual(64 << 20);
});

test('a key is masked in output, also when it arrives in two pieces', async () => {
  const { text } = await world({ key: KEY }).agent().bash('head -c 9 key; sleep 0.1; tail -c +10 key; printf " sk-"');
  expect(text).toBe('[provider key] sk-');
});

test('a command has no colours unless it asks for them', async () => {
  const ash = world().agent();
  const hasColours = `${process.execPath} -p 'String(tty.WriteStream.prototype.hasColors())'`;
  expect((await ash.bash(hasColours)).text).toBe('false');
  expect((await ash.bash(`FORCE_COLOR=1 ${hasColours}`)).text).toBe('true');
});

test('reaping a stored mark ends a command and the children that left its group', async () => {
  const w = world();
  await w.agent().bash(`(setsid sh -c 'echo $$ > pid; exec sleep 600' &); sleep 600`, { background: true });
  const pid = await lineIn(join(w.root, 'pid'));
  const { mark } = w.processes[0];
  await reap({ pid: mark.pid, stamp: mark.stamp });
  expect([running(pid), isAlive(mark)]).toEqual([false, false]);
});

test('a stranger with a reused id is spared, and a zombie counts as dead', async () => {
  const stranger = spawn('sh', ['-c', 'sleep 0.1 & echo $!; exec sleep 600'], { detached: true });
  onTestFinished(() => void stranger.kill());
  const [zombie] = await once(stranger.stdout, 'data');
  const mark = markProcess(stranger.pid);
  const earlier = { pid: mark.pid, stamp: mark.stamp.replace(/\d+$/, (time) => String(time - 1)) };
  expect(isAlive(earlier)).toBe(false);
  await reap(earlier);
  expect(isAlive(mark)).toBe(true);
  await expect.poll(() => running(String(zombie)), { timeout: 20_000 }).toBe(false);
});

test('no output is lost to a SIGTERM that comes as soon as the command has begun', async () => {
  const agents = Array.from({ length: 40 }, (_, n) => `agent-${n}`);
  const w = world();
  const outcomes = await Promise.all(agents.map((name) => w.agent(name).bash("trap '' TERM; echo quick; kill 0")));
  expect(outcomes.map(({ text }) => text)).toEqual(Array(40).fill('quick'));
});

test('a longer timeout is advised only where there is one', () => {
  const plan = { intent: { subject: 'make' }, confinement: 'full' };
  const after = (seconds) => report({ exit: null, timedOut: true, output: '' }, plan, { seconds }, 'full').text;
  expect(after(120)).toContain('Give a longer timeout');
  expect(after(MAX_SECONDS)).toContain('Ended after 3600 s. No command may take longer.');
});
