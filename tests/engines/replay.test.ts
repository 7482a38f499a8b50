// Event streams recorded from the real engines (`npm run test:engines -- --record`), played through the built CLI.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { asked } from '../safety/support.ts';
import { setUp } from '../support/coppice.ts';
import { CHECKS } from './scenarios.ts';
import { fakeAddOn, recordOf } from './support.ts';
import { VENDORS } from './vendors.ts';

const here = fileURLToPath(new URL('.', import.meta.url));
const player = `require(${JSON.stringify(join(here, 'replay.cjs'))})`;
const PACKAGES = {
  claude: { '@anthropic-ai/claude-agent-sdk/index.js': `module.exports = ${player};` },
  codex: { '@openai/codex/bin/codex.js': `${player}.serve();` },
  copilot: { '@github/copilot-sdk/index.js': `module.exports = ${player};` },
  grok: { '@xai-official/grok/package.json': '{}', '@xai-official/grok/bin/grok': `${player}.serve();` },
};

describe.each(Object.keys(VENDORS))('%s', (engine) => {
  async function replay(name, ...flags) {
    const coppice = await setUp({ files: { 'a.txt': 'alpha' } });
    const { model, env } = VENDORS[engine];
    Object.assign(coppice.env, env(coppice.server.origin), {
      REPLAY: join(here, 'recordings', `${engine}-${name}.jsonl`),
    });
    fakeAddOn(coppice.home, engine, PACKAGES[engine]);
    const run = coppice.start(['run', '--json', '--engine', engine, '--model', model, ...flags, 'M_ROOT']);
    const completes = async () => expect((await run.exited).done).toMatchObject({ state: 'completed' });
    return { coppice, run, completes };
  }

  test('nested sub-agents become ordinary records', async () => {
    const { coppice, completes } = await replay('nested');
    await completes();
    await CHECKS.nested(coppice, engine);
  });

  test("a background sub-agent's result reaches its parent after the turn", async () => {
    const { coppice, completes } = await replay('background');
    await completes();
    await CHECKS.background(coppice);
  });

  test("a sub-agent's command waits in the queue", async () => {
    const { coppice, run, completes } = await replay('approval', '--wait-for-approvals');
    await coppice.cli('approve', await CHECKS.approval(run));
    await completes();
  });

  test('stopping one sub-agent spares the rest', async () => {
    const { coppice, run, completes } = await replay('stop-one');
    await coppice.cli('stop', (await run.event({ type: 'agent', name: 'M_ONE' })).id);
    await completes();
    await CHECKS.stopOne(coppice);
  });
});

test("an engine's write over a file is put to the user as its diff, and again once the file has changed", async () => {
  const coppice = await setUp({ files: { 'a.txt': 'old\n' } });
  const input = { file_path: '/WORKSPACE/a.txt', content: 'new\n' };
  const result = { type: 'tool_result', tool_use_id: 'w', content: 'Written.' };
  const stream = [
    { canUseTool: ['Write', input, { toolUseID: 'w' }] },
    { type: 'user', message: { content: [result] } },
  ];
  coppice.write('../write.jsonl', stream.map((heard) => JSON.stringify({ heard })).join('\n'));
  const { model, env } = VENDORS.claude;
  Object.assign(coppice.env, env(coppice.server.origin), { REPLAY: join(coppice.root, 'write.jsonl') });
  fakeAddOn(coppice.home, 'claude', PACKAGES.claude);
  const run = coppice.start([
    'run',
    '--json',
    '--engine',
    'claude',
    '--model',
    model,
    '--wait-for-approvals',
    'M_ROOT',
  ]);

  const first = await asked(run, 'tool');
  expect(first.question.changes[0].patch).toContain('-old\n+new');
  coppice.write('a.txt', 'mine\n');
  await coppice.cli('approve', first.id);
  const second = await asked(run, 'tool', [first.id]);
  expect(second.question.changes[0].patch).toContain('-mine\n+new');
  await coppice.cli('approve', second.id);
  const { agent } = await run.event({ type: 'result' });
  expect(recordOf(coppice, agent).find(({ kind }) => kind === 'result').diff.patch).toContain('-mine\n+new');
});

test('recordings hold no path of the machine that made them', () => {
  for (const name of readdirSync(join(here, 'recordings'))) {
    expect(readFileSync(join(here, 'recordings', name), 'utf8'), name).not.toMatch(
      /(?<!\w)\/(tmp|home|root|Users|var)\//,
    );
  }
});
