// A workflow can do nothing that whoever starts it could not.
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call, hold } from '../support/coppice.ts';
import { FILE, taskOf, withWorkflow } from './support.ts';

const FULL = ['--permissions', 'full'];
const WRITES = "return [await run('touch by-command').catch(String), await agent('WRITE')]";
const writing = ({ step }) => (step ? 'Done.' : call('bash', { command: 'touch by-agent' }));
const made = ({ workspace }) => readdirSync(workspace).filter((name) => name.startsWith('by-'));

test.each([
  ['tools: Read, Grep', '/job', [], 'runs no commands'],
  ['tools: Read, Bash(git *)', '/job', [], 'your role allows only bash(git *)'],
  ['tools: Read, Bash', '/job', ['by-agent', 'by-command'], 'Done.'],
  ['tools: Read, Bash(git *), Task(explore)', '/job', [], 'your role allows only delegate(explore)'],
  ['tools: Read, Task', '/job', ['by-agent'], 'runs no commands'],
  ['permissionMode: plan', '/job', [], 'read-only'],
  [
    'hooks: {PreToolUse: [{matcher: Bash, hooks: [{type: command, command: exit 2}]}]}',
    '/job',
    [],
    'Refused by a hook',
  ],
])("a chat's role with %j holds for %s", async (limit, message, files, why) => {
  const role = `---\nname: narrow\ndescription: Narrow\n${limit}\n---\nWork.`;
  const coppice = await withWorkflow(WRITES, { script: writing, files: { '.claude/agents/narrow.md': role } });
  const { stdout } = await coppice.run(message, ...FULL, '--trust', '--agent', 'narrow').exited;
  expect(stdout).toContain(why);
  expect(made(coppice)).toEqual(files);
});

test.each([
  ['Read, Grep', 'Read, Write, Bash, Task', ['read']],
  ['Read, Grep, Bash(git *)', 'Read, Bash(touch *)', ['read']],
  ['Read, Bash(git *)', 'Grep, Bash(git *)', ['bash']],
])('under a role with %j that may not delegate, an agent with %j holds %j', async (limit, own, held) => {
  const role = (name, tools) => `---\nname: ${name}\ndescription: Some\ntools: ${tools}\n---\nWork.`;
  const coppice = await withWorkflow("return [await agent('WRITE', { agentType: 'own', check: 'touch by-check' })]", {
    script: writing,
    files: { '.claude/agents/narrow.md': role('narrow', limit), '.claude/agents/own.md': role('own', own) },
  });
  expect((await coppice.run('/job', ...FULL, '--trust', '--agent', 'narrow').exited).code).toBe(0);
  expect(coppice.requests[0].tools.map((tool) => tool.name ?? tool)).toEqual(held);
  expect(made(coppice)).toEqual([]);
});

test.each([
  [['--permissions', 'read-only'], FULL],
  [
    ['--plan', ...FULL],
    ['--set', 'mode=chat'],
  ],
  [FULL, ['--permissions', 'read-only']],
])('a run that begins with %j and goes on with %j writes nothing', async (first, later) => {
  const coppice = await withWorkflow("throw new Error('Not yet')", { script: writing });
  await coppice.run('/job', ...first).exited;
  coppice.write(FILE, WRITES);
  expect(await coppice.resume(...later).exited).toMatchObject({ code: 0, result: expect.stringContaining('Done.') });
  expect(made(coppice)).toEqual([]);
});

test("in Plan mode a command's answer is not put to the user as the plan", async () => {
  const coppice = await withWorkflow("return agent('LOOK')");
  expect(await coppice.run('/job', '--plan').exited).toMatchObject({ code: 0, result: 'look' });
  expect((await coppice.resume('Now plan it.').exited).done.reason).toBe('unanswered');
});

test('a message to the chat is said to wait, and after a kill the model hears that the workflow goes on', async () => {
  const [first, second] = [hold(), hold('Slow.')];
  const replies = [first.reply, second.reply];
  const coppice = await withWorkflow("return agent('SLOW')", {
    script(request) {
      if (taskOf(request) === 'SLOW') return replies.shift();
      second.release();
      return request.messages.map(({ text }) => text).join('\n');
    },
  });
  const run = coppice.run('/job');
  await first.reached;
  const { stdout, stderr } = await coppice.cli('send', run.events[0].id, 'Hello');
  expect(stdout + stderr).toContain('reads it once /job has ended');
  run.signal('SIGKILL');
  await run.exited;
  expect((await coppice.resume().exited).result).toMatch(/Hello.*job is at work as alder.*Slow\./s);
});
