// `--agent` and `--schema` beside every other flag of `run`.
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { programFor } from '../../src/cli/usage/program.ts';
import { GOOD, POOR } from '../compare/support.ts';
import { withAgent } from '../engines/fake-acp.ts';
import { REVIEWER, threads, verdict } from '../modes/support.ts';
import { ATTENDED, asked, heard, inRepository, WRITABLE } from '../safety/support.ts';
import { call, setUp } from '../support/coppice.ts';

const SCHEMA = JSON.stringify({ type: 'object', required: ['ok'], properties: { ok: { type: 'boolean' } } });
const BOTH = ['--agent', 'judge', '--schema', SCHEMA];
const OK = '{"ok": true}';
const role = (tools) => ({
  '.coppice/agents/judge.md': `---\ndescription: Judges.\ntools: ${tools}\n---\nJudge harshly.`,
});
const FILES = { ...role('read, bash'), 'a.md': 'alpha', 'rows.csv': 'n\n1\n2\n' };
const isJudge = ({ system }) => system.startsWith('Judge harshly.');
const toolsOf = ({ tools }) => tools.map((tool) => tool.name ?? tool).sort();

/** Only the role ever gives the verdict, and only once it has been sent back. */
function script(request) {
  const said = JSON.stringify(request.messages);
  if (said.includes(REVIEWER)) return verdict('met');
  if (!isJudge(request)) return 'Found.';
  if (toolsOf(request).includes('research') && request.step === 0) return threads('ONE', 'TWO');
  return said.includes('does not match the schema') ? OK : 'Fine by me.';
}

const printed = ({ stdout }) => [stdout.trim()];
const fromEvents = ({ result }) => [result];
const ofAttempts = ({ stdout }) => JSON.parse(stdout).map(({ result }) => JSON.stringify(result));
const ofRows = (_, coppice) =>
  parse(coppice.read('out.csv'), { columns: true }).flatMap(({ ok }) => (ok ? `{"ok": ${ok}}` : []));
const JOB = ['--csv', 'rows.csv', '--out', 'out.csv'];

/** The flags, where the verdicts are found, and how many there are. */
const RUNS = [
  [['--model', GOOD, '--thinking', 'low', '--budget', '1', '--trust', '--attach', 'a.md'], printed, 1],
  [['--permissions', 'full', '--allow', 'bash(ls)', '--set', 'subagents.depth=1'], printed, 1],
  [['--json'], fromEvents, 1],
  [['--deltas'], fromEvents, 1],
  [['--checkout', ...WRITABLE], printed, 1],
  [['--swarm'], printed, 1],
  [['--verify', 'true', '--rounds', '2'], printed, 1],
  [['--research'], printed, 1],
  [['--compare', `${GOOD},${POOR}`, '--check', 'true', ...WRITABLE], ofAttempts, 2],
  [['--compare', GOOD, '--permissions', 'read-only'], ofAttempts, 1],
  [[...JOB, '--id-column', 'n', '--parallel', '1'], ofRows, 2],
  [[...JOB, '--headerless', '--limit', '1'], ofRows, 1],
];
const TESTED_BELOW = ['--plan', ATTENDED, '--resume', '--all-rows', '--retry-failed', '--engine'];
/** It needs a Temporal server. A pool changes only where a worker's tools run. */
const UNTESTED = ['--pool'];

test('no flag of run is left out here', async () => {
  const { options } = (await programFor([])).commands.find((command) => command.name() === 'run');
  const covered = [...BOTH, ...RUNS.flatMap(([flags]) => flags), ...TESTED_BELOW, ...UNTESTED];
  expect(options.map(({ long }) => long).filter((flag) => !covered.includes(flag))).toEqual([]);
});

test.each(RUNS)('the role gives checked JSON with %j', async (flags, verdictsIn, count) => {
  const coppice = await inRepository({ files: FILES, script });
  const ran = await coppice.cli('run', ...BOTH, ...flags, 'Judge it');
  expect(ran.code, ran.stderr).toBe(0);
  expect(verdictsIn(ran, coppice).map((text) => JSON.parse(text))).toEqual(Array(count).fill({ ok: true }));
});

test('a plan is in words, and the answer after it is checked', async () => {
  const coppice = await setUp({ files: FILES, script });
  const run = coppice.run('Judge it', ...BOTH, '--plan', ATTENDED);
  const { id, question } = await asked(run, 'plan');
  expect(question.plan).toBe('Fine by me.');
  await coppice.cli('approve', id);
  expect(await run.exited).toMatchObject({ code: 0, result: OK });
});

test("a workflow's result stands if it matches, and else the role restates it", async () => {
  const workflows = {
    '.coppice/workflows/fits.js': 'return { ok: false }',
    '.coppice/workflows/talks.js': "return 'Good.'",
  };
  const coppice = await setUp({ files: { ...role('read'), ...workflows }, script });
  expect(JSON.parse((await coppice.cli('run', '--trust', ...BOTH, '/fits')).stdout)).toEqual({ ok: false });
  expect(coppice.requests).toEqual([]);
  expect((await coppice.cli('run', ...BOTH, '/talks')).stdout).toBe(`${OK}\n`);
});

test('a schema that comes with --resume holds for the answer that was given, but not for /compact', async () => {
  const coppice = await setUp({ files: FILES, script });
  expect((await coppice.cli('run', '--agent', 'judge', 'Judge it')).stdout).toBe('Fine by me.\n');
  for (const _ of ['restated', 'printed again']) {
    expect(await coppice.cli('run', '--resume', ...BOTH)).toMatchObject({ code: 0, stdout: `${OK}\n` });
    expect(coppice.requests).toHaveLength(3);
  }
  expect((await coppice.cli('run', '--resume', '/compact')).stdout).toMatch(/^Compacted/);
});

test('a role that comes with --resume is taken by a fork, and the chat keeps its access', async () => {
  const coppice = await setUp({ files: FILES, script });
  const { done } = await coppice.run('Build it').exited;
  for (const bad of [['judge'], ['jugde', 'Judge it']])
    expect((await coppice.cli('run', '--resume', '--agent', ...bad)).code).toBe(2);
  expect(await coppice.json('list')).toHaveLength(1);

  const judged = await coppice.cli('run', '--resume', ...BOTH, 'Judge it');
  expect(judged).toMatchObject({ code: 0, stdout: `${OK}\n`, stderr: expect.stringContaining(`--resume ${done.id}`) });
  expect(toolsOf(coppice.requests.at(-1))).toEqual(['bash', 'read']);
  expect(JSON.stringify(coppice.requests.at(-1).messages)).toContain('Build it');
  expect((await coppice.cli('run', '--resume', '--agent', 'general', 'More')).stderr).toContain('has the role judge');

  expect((await coppice.cli('run', '--resume', done.id, 'Go on')).stdout).toBe('Found.\n');
  expect(toolsOf(coppice.requests.at(-1))).toContain('write');
});

test('a role that may not delegate follows a forking skill itself', async () => {
  const skill = { '.claude/skills/audit/SKILL.md': '---\ndescription: Audits\ncontext: fork\n---\nAudit it.' };
  const coppice = await setUp({ files: { ...FILES, ...skill }, script });
  expect((await coppice.cli('run', '--trust', ...BOTH, '/audit')).stdout).toBe(`${OK}\n`);
  expect((await coppice.show()).children).toEqual([]);
});

test('a job keeps its role and schema for the rows that it does later', async () => {
  let isBroken = true;
  const coppice = await setUp({ files: FILES, script: (request) => (isBroken ? 'No.' : script(request)) });
  await coppice.cli('run', ...BOTH, ...JOB, '--limit', '1', 'Judge it');
  isBroken = false;
  await coppice.cli('run', '--resume', '--all-rows');
  await coppice.cli('run', '--resume', '--retry-failed');
  expect(ofRows(undefined, coppice)).toEqual([OK, OK]);
});

test("another vendor's agent is given the role and held to the schema", async () => {
  const coppice = await withAgent(({ say, prompt }) => {
    const wasTold = prompt.includes('Judge harshly.') && prompt.includes('"required"');
    say('top', `Here:\n\`\`\`json\n{"ok": ${wasTold}}\n\`\`\``);
  });
  // It cannot be held to a list of tools, and would be refused one.
  coppice.write('.coppice/agents/judge.md', '---\ndescription: Judges.\n---\nJudge harshly.');
  const { done } = await coppice.go(...BOTH).exited;
  expect(done, done.detail).toMatchObject({ exitCode: 0, result: OK });
});

test("research checks the citations in a JSON report, and its researchers keep to the role's tools", async () => {
  const report = (link) => JSON.stringify({ ok: true, sizes: [7], why: `See [it](${link}).` });
  const coppice = await setUp({
    files: FILES,
    agents: {
      ROOT: [threads('READS', 'IDLES'), report('b.md'), `\`\`\`json\n${report('a.md')}\n\`\`\``],
      READS: [call('read', { path: 'a.md' }), 'Found.'],
      IDLES: ['Nothing.'],
    },
  });
  expect((await coppice.cli('run', ...BOTH, '--research', 'ROOT')).stdout).toBe(`${report('a.md')}\n`);
  expect(heard(coppice, 'ROOT')).toContain('b.md) was never opened');
  expect(toolsOf(coppice.requestsOf('READS')[0])).toEqual(['read']);
});

test('a comparison gives each result exactly, and none for an attempt that never matched', async () => {
  const exact = '{"ok": true, "id": 12345678901234567891, "tag": "<coppice>"}';
  const coppice = await setUp({ script: ({ model }) => (POOR.endsWith(model) ? 'No.' : exact) });
  const flags = ['--agent', 'review', '--schema', SCHEMA, '--compare'];
  const { code, stdout } = await coppice.cli('run', ...flags, `${GOOD},${POOR}`, 'Judge it');
  expect([code, ...JSON.parse(stdout)]).toMatchObject([
    0,
    { model: GOOD, state: 'completed', result: { tag: '<coppice>' } },
    { model: POOR, state: 'failed', reason: 'schema', result: null },
  ]);
  expect(stdout).toContain('12345678901234567891, "tag": "\\u003ccoppice>"');
  expect((await coppice.show()).children).toMatchObject([{ role: 'review' }, { role: 'review' }]);
  expect(toolsOf(coppice.requests[0])).toEqual(['bash', 'glob', 'grep', 'read']);

  const again = await coppice.cli('run', '--resume', ...flags, POOR, 'Once more');
  expect([again.code, ...JSON.parse(again.stdout)]).toMatchObject([1, { state: 'failed', result: null }]);
});
