import { describe, expect, test } from 'vitest';
import { RunState } from '../../src/runtime/record/run-state.ts';
import { isSignOff } from '../../src/runtime/record/sign-off.ts';
import { call, ending, record, reply, result, step, text, toolStep, user } from './entries.ts';

const stateAfter = (...parts) => new RunState(true, record(...parts));
const REPORT = `The cause is a missing index. ${'It shows in the plan of each query. '.repeat(20)}`.trim();

describe('the result', () => {
  const afterReport = (last) => [toolStep('a', { says: REPORT }), last ? reply(last) : step()];

  test.for([
    ['a short answer stands alone', afterReport('42'), '42'],
    ['so does a word', afterReport('yes'), 'yes'],
    ['and JSON', afterReport('{"done":true}'), '{"done":true}'],
    ['and a sign-off that also answers', afterReport('Done: 3 files.'), 'Done: 3 files.'],
    ['a bare sign-off brings the report', afterReport('Done.'), `${REPORT}\n\nDone.`],
    ['a blank reply gives way to it', afterReport(''), REPORT],
    ['a passing remark is no report', [toolStep('a', { says: 'Let me look.' }), reply('Done.')], 'Done.'],
    ['replies are joined over the output limit', [text('one, tw'), step('length'), reply('o')], 'one, two'],
    ['an attempt that was made again is dropped', [text('The ans'), step('broken'), reply('Four.')], 'Four.'],
    ['one that was not is partial work', [text('The ans'), step('stopped')], 'The ans'],
    ['a completed task leaves nothing to the next', [reply(REPORT), ending('completed'), reply('Done.')], 'Done.'],
    ['a stopped one does', [reply(REPORT), ending('stopped'), reply('Done.')], `${REPORT}\n\nDone.`],
  ])('%s', ([, entries, expected]) => {
    expect(stateAfter(entries).replies.result(true).text).toBe(expected);
  });

  test.for([
    'Done.',
    "I'm done!",
    'All set — let me know if you need more.',
    'See my report above.',
    '**Finished** ✅',
  ])('%j only signs off', (words) => expect(isSignOff(words)).toBe(true));

  test.for([
    '42',
    'no',
    'Not done.',
    'Done, but two tests fail.',
    'The limit is 5 or above',
    '完成了三个文件',
    '[]',
    '…',
  ])('%j is an answer', (words) => expect(isSignOff(words)).toBe(false));
});

describe('what a restart finds', () => {
  test('calls without a result are open, and those that had begun are known', () => {
    const state = stateAfter(call('a'), call('b'), call('c'), step('tools'), { kind: 'start', call: 'b' }, result('a'));
    expect([...state.open.keys()]).toEqual([2, 3]);
    expect([...state.started]).toEqual([2]);
    expect(state.midReply).toBe(false);
  });

  test('blocks that no step has closed are a reply that was cut', () => {
    expect(stateAfter(user('Go.'), text('I will'), call('a'))).toMatchObject({ midReply: true, historyEnd: 1 });
  });

  test.for([
    ['has begun', [], { note: 1 }],
    ['has finished', [result('n')], { note: 1, result: 2 }],
    ['was stopped', [result('n', '', { unfinished: true })], undefined],
  ])('a durable step that %s', ([, after, expected]) => {
    expect(stateAfter({ kind: 'note', name: 'n', key: 'k', text: '' }, after).steps.get('k')).toEqual(expected);
  });
});

describe('facts', () => {
  const work = [
    [call('a', 'bash'), call('b', 'write'), call('c', 'edit'), step('tools')],
    [result('a', '', { ran: { exit: 0 } }), result('b', '', { changed: 'x' }), result('c', '', { changed: 'x' })],
  ];

  test('come from events, whatever the agent says', () => {
    expect(stateAfter(work, user('Hurry.'), reply('I changed nothing.')).facts).toEqual({
      modelCalls: 2,
      toolCalls: 3,
      commands: 1,
      filesChanged: ['x'],
      steered: ['Hurry.'],
    });
  });

  test('run on over a stop, while the counts for limits start afresh', () => {
    expect(stateAfter(work, ending('stopped'))).toMatchObject({ toolCalls: 0, modelCalls: 0, facts: { toolCalls: 3 } });
    expect(stateAfter(work, ending('completed')).facts.toolCalls).toBe(0);
  });
});

describe('loop detection', () => {
  const steps = (count, options) => Array.from({ length: count }, (_, index) => toolStep(`c${index}`, options(index)));
  const same = () => ({});
  const watching = (index) => ({ gives: `${index}%` });

  test.for([
    ['three of the same call', steps(3, same), undefined],
    ['four', steps(4, same), 'nudge'],
    ['nine', steps(9, same), 'end'],
    ['two calls in turn', steps(10, (index) => ({ input: `${index % 2}` })), 'end'],
    ['new calls with one result', steps(40, (index) => ({ input: `${index}` })), undefined],
    ['one call whose result changes', steps(12, watching), undefined],
    ['the same, for long', steps(23, watching), 'end'],
    ['repeats that the user has answered', [steps(9, same), user('Keep polling.')], undefined],
  ])('%s', ([, entries, verdict]) => {
    expect(stateAfter(entries).loopDetector.verdict).toBe(verdict);
  });
});
