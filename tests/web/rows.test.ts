import { expect, test } from 'vitest';
import { describeCall, formatFacts } from '../../src/protocol/format.ts';
import { groupEntries, groupWithRewinds, layOutRows } from '../../web/record/rows.ts';

/** Entries get ids from 1. */
const record = (...bodies) => bodies.map((body, index) => ({ id: index + 1, agentId: 'a', at: 0, ...body }));
const call = { kind: 'call', tool: 'read', input: '{}' };
const result = (of, more) => ({ kind: 'result', call: of, text: `for ${of}`, ...more });
const text = (words, kind = 'text') => ({ kind, text: words });
const rows = (entries, folds = {}, latest = Infinity) =>
  layOutRows(groupEntries(entries), new Map(Object.entries(folds)), latest);
const keys = (...args) => rows(...args).map(({ key }) => key);

test('results find their calls in any order, and a call that outlived its run has none coming', () => {
  const [{ steps }] = groupEntries(record(call, call, call, result(3), result(1), { kind: 'ending' }));
  expect(steps.map((step) => [step.result?.text, step.over])).toEqual([
    ['for 1', true],
    [undefined, true],
    ['for 3', true],
  ]);
});

test('a card takes the thoughts between its calls, and ends at text', () => {
  const entries = record(text('a', 'thought'), call, text('b', 'thought'), call, text('c', 'thought'), text('d'), call);
  expect(rows(entries).map(({ key, card }) => [key, Boolean(card)])).toEqual([
    ['entry:1', false],
    ['activity:2', true],
    ['entry:2', true],
    ['entry:3', true],
    ['entry:4', true],
    ['entry:5', false],
    ['entry:6', false],
    ['entry:7', true],
  ]);
});

test('only the text of a broken reply with no call counts as retried', () => {
  const step = (finish) => ({ kind: 'step', finish });
  const entries = record(
    text('kept'),
    step('length'),
    text('lost'),
    step('broken'),
    text('stands'),
    call,
    step('broken'),
  );
  expect(
    rows(entries)
      .filter(({ retried }) => retried)
      .map(({ entry }) => entry.text),
  ).toEqual(['lost']);
});

test('sub-agents stand under their own call, also when that call is not loaded', () => {
  const child = (of, agent) => ({ kind: 'child', call: of, agent });
  expect(keys(record(child(0, 'w'), call, call, child(3, 'y'), child(2, 'x')))).toEqual([
    'agent:w',
    'activity:2',
    'agent:x',
    'agent:y',
  ]);
});

test('a long card hides neither sub-agents, nor calls that are still out, nor what the user opened', () => {
  const calls = Array(8).fill(call);
  const entries = record(
    ...calls,
    { kind: 'child', call: 1, agent: 'x' },
    ...[3, 4, 5, 6, 7, 8].map((id) => result(id)),
  );
  expect(keys(entries, { 'entry:4': true }, 1)).toEqual([
    'activity:1',
    'earlier:1',
    'agent:x',
    'entry:2',
    'entry:4',
    'entry:8',
  ]);
  expect(keys(entries, { 'activity:1': false }, 1)).toEqual(['activity:1']);
});

test('an ending never says that no file changed where one did during its commands', () => {
  const facts = { toolCalls: 1, commands: 1, filesChanged: [] };
  expect(formatFacts(facts)).toBe('1 tool call · 0 files changed · 1 command');
  expect(formatFacts({ ...facts, unattributed: [{ path: 'count.txt' }] })).toBe(
    '1 tool call · 1 command · 1 file changed during commands',
  );
});

test("an ending's line counts its own run, though its facts run on over a stop", () => {
  const ending = (state, toolCalls, commands, filesChanged) => ({
    kind: 'ending',
    state,
    facts: { toolCalls, commands, filesChanged },
  });
  const entries = record(
    ...[call, result(1, { changed: 'a' }), call, result(3, { changed: 'b' }), call, result(5, { ran: {} })],
    ending('stopped', 3, 1, ['a', 'b']),
    ...[call, result(8, { changed: 'b' }), call, result(10, { ran: {} })],
    ending('completed', 5, 2, ['a', 'b', 'by-command']),
    ...[call, result(13, { ran: {} })],
    ending('completed', 1, 1, ['a']),
  );
  const endings = groupWithRewinds(entries, []).filter(({ entry }) => entry?.kind === 'ending');
  expect(endings.map(({ entry }) => formatFacts(entry.facts))).toEqual([
    '3 tool calls · 2 files changed · 1 command',
    '2 tool calls · 2 files changed · 1 command',
    '1 tool call · 1 file changed · 1 command',
  ]);
});

test("a call's time leaves out its wait for an approval, and for the command before it", () => {
  const command = { ...call, tool: 'bash' };
  const entries = record(
    command,
    call,
    { kind: 'start', call: 1, at: 20 },
    result(1, { at: 65 }),
    result(2, { at: 66 }),
  );
  const [{ steps }] = groupEntries(entries);
  expect(steps.map(({ result, beganAt }) => result.at - beganAt)).toEqual([45, 1]);
});

test("a call's line shows what it saves to memory", () => {
  const input = JSON.stringify({ action: 'add', name: 'habits.md', text: 'Use pnpm.' });
  expect(describeCall('memory', input)).toEqual({ verb: 'Memory', target: 'add · habits.md · Use pnpm.' });
});
