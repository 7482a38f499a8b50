import { expect, test } from 'vitest';
import { Context } from '../../src/runtime/record/context.ts';
import { Renderer } from '../../src/runtime/record/render.ts';
import { call, record, reply, result, step, text, user } from './entries.ts';

function contextAfter(...parts) {
  const source = {
    store: { records: { history: () => record(...parts) } },
    renderer: new Renderer([]),
    prefix: () => ({ tokens: 100 }),
  };
  return new Context(source, 'a', 'p');
}

/** A line for each message. */
const lines = (context) =>
  context.seal().map(({ role, parts, blocks, results }) => {
    const pieces = parts ?? blocks ?? results.flatMap((each) => each.parts);
    return `${role}: ${pieces.map((piece) => piece.text ?? `[${piece.callId}]`).join(' | ')}`;
  });

const twoCalls = [call('a'), call('b'), step('tools')];
const thought = { kind: 'thought', text: 'Hm.', opaque: 'signature' };

test.for([
  [
    'results are in call order, with mail after them',
    [twoCalls, result('b', 'second'), user('Also this.'), result('a', 'first')],
    ['assistant: [a] | [b]', 'tool: first | second', 'user: Also this.'],
  ],
  [
    'each call has an answer, as wires demand',
    [twoCalls, result('a', '')],
    ['assistant: [a] | [b]', 'tool: (no output) | This call has no result here.'],
  ],
  ['an attempt that broke is left out', [text('Fo'), step('broken'), reply('Four.')], ['assistant: Four.']],
  ['unless it made a call', [call('a'), step('broken'), result('a')], ['assistant: [a]', 'tool: ok']],
  ['notes are for the user alone', [{ kind: 'note', text: 'Trying again.' }, reply('Hi.')], ['assistant: Hi.']],
  ['signed reasoning is sent back', [thought, reply('Hi.')], ['assistant: Hm. | Hi.']],
  ['until an epoch', [thought, reply('Hi.'), { kind: 'epoch', model: 'n' }], ['assistant: Hi.']],
])('%s', ([, entries, expected]) => {
  expect(lines(contextAfter(user('Go.'), entries))).toEqual(['user: Go.', ...expected]);
});

test('a summary replaces the history before the stretch that is kept', () => {
  const epoch = { kind: 'epoch', model: 'm', summary: 'Notes.', keepFrom: 4 };
  const context = contextAfter(user('Old.'), reply('Older.'), user('New.'), epoch);
  expect(lines(context)).toEqual(['user: Notes.', 'user: New.']);
});

test.for([
  ['a message', [], true],
  ['a final reply', reply('Hi.'), false],
  ['calls', twoCalls, true],
  ['a reply that the provider paused', [text('So far'), step('paused')], true],
  ['a reply that was stopped before it said anything', [step('stopped')], true],
])("after %s, whether it is the model's turn", ([, entries, expected]) => {
  expect(contextAfter(user('Go.'), entries).awaitsReply).toBe(expected);
});

test('only what the provider has not counted is estimated', () => {
  const counted = [user('Go.'), text('Hi.'), step('stop', { inputTokens: 5000, outputTokens: 20 })];
  expect(contextAfter(counted).tokens()).toBe(5020);
  expect(contextAfter(counted, user('x'.repeat(350))).tokens()).toBe(5020 + 108);
});
