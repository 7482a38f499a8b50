import { expect, test } from 'vitest';
import { chatPrompt, subAgentPrompt } from '../../src/runtime/prompts.ts';
import { escaped, excerpt, wordReport } from '../../src/runtime/wording.ts';

const saw = (facts) =>
  /saw="(.*?)"/.exec(
    wordReport({
      ...{ id: 1, agent: { id: 'a', name: 'Task', nickname: 'alder' }, state: 'completed', result: 'Done.' },
      facts: { modelCalls: 2, toolCalls: 1, commands: 1, filesChanged: [], steered: [], ...facts },
    }),
  )?.[1];

test('every agent is told the day on which its chat began', () => {
  const chat = { folder: '/project', createdAt: new Date(2026, 2, 14, 23, 59).getTime() };
  for (const prompt of [chatPrompt, subAgentPrompt]) expect(prompt(chat)).toContain('began on Sat Mar 14 2026.');
});

test('an excerpt ends with a whole line, unless that line is long', () => {
  expect(excerpt('1234\n'.repeat(20), 52, 'cut')).toBe(`${'1234\n'.repeat(10)}[49 of 100 characters; cut]`);
  expect(excerpt(`a\n${'b'.repeat(98)}`, 10, 'cut')).toBe('a\nbbbbbbbb\n[10 of 100 characters; cut]');
});

test("a checkout's list of changed files is given as complete", () => {
  const checkout = { ref: 'refs/coppice/alder', base: 'abc' };
  expect(saw({ checkout, filesChanged: ['a.ts'] })).toBe('1 tool call, 1 command, 1 file changed (a.ts)');
});

test('files that changed during commands in a shared folder are named as a guess', () => {
  expect(saw({ unattributed: [{ path: 'a.ts' }] })).toMatch(
    /besides any that commands changed \(changed meanwhile: a\.ts\)$/,
  );
});

test('a reserved tag is escaped however it is spaced, and a megabyte of spaces passes', () => {
  expect(escaped('<result> </ result> < / coppice> a < b')).toBe('&lt;result> &lt;/ result> &lt; / coppice> a < b');
  const spaces = `<${' '.repeat(1_000_000)}b`;
  expect(escaped(spaces)).toBe(spaces);
});
