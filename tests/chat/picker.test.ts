import { expect, test } from 'vitest';
import { confirmation, narrowed, picker } from '../../src/cli/chat/input/dialogs.ts';

test('a choice that holds the typed words comes before one that only has their letters', () => {
  const choices = ['anthropic/claude-sonnet-5-6', 'anthropic/claude-opus-5-6'].map((label) => ({ label }));
  expect(narrowed(choices, 'opus 5-6')[0]).toBe(choices[1]);
  expect(narrowed(choices, 'snt')).toEqual([choices[0]]);
  expect(narrowed(choices, '')).toEqual(choices);
});

test('a hint that is cut says so', () => {
  const dialog = picker('Mode', [
    { value: 1, label: 'workspace', hint: 'Changes this folder freely, and asks for the rest' },
  ])(() => {});
  expect(dialog.render(60, 20).join('\n')).toContain('Changes this folder freely, and asks for the…');
});

test.each([
  ['tree', []],
  ['test it', []],
  ['', [false]],
  ['trust', [true]],
])('typing %j and Enter at a confirmation chooses %j', (typed, expected) => {
  const chosen = [];
  const dialog = confirmation('Trust this folder?', [
    { value: false, label: 'Cancel' },
    { value: true, label: 'Trust it, and keep the rule' },
  ])((value) => chosen.push(value));
  for (const key of `${typed}\r`) dialog.handleKey(key);
  expect(chosen).toEqual(expected);
});
