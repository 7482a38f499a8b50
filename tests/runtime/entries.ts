// Short ways to write a record, for tests of the folds over it.
import { NO_USAGE } from '../../src/protocol/model.ts';

export const user = (text) => ({ kind: 'message', from: 'user', text });
export const text = (words) => ({ kind: 'text', text: words });
export const step = (finish = 'stop', usage = {}) => {
  return { kind: 'step', finish, model: 'm', usage: { ...NO_USAGE, modelCalls: 1, ...usage } };
};
export const ending = (state) => ({ kind: 'ending', state });
/** `name` stands for the entry's id wherever another entry has it as its `call`. */
export const call = (name, tool = 'read', input = '{}') => ({ kind: 'call', name, callId: name, tool, input });
export const result = (name, words = 'ok', rest = {}) => ({ kind: 'result', call: name, text: words, ...rest });

export const reply = (words) => [text(words), step()];
/** A reply with one call, and its result. */
export const toolStep = (name, { says, input, gives } = {}) => [
  ...(says ? [text(says)] : []),
  call(name, 'read', input),
  step('tools'),
  result(name, gives),
];

/** Numbers the entries from 1. */
export function record(...parts) {
  const bodies = parts.flat(Infinity);
  const idOf = (name) => bodies.findIndex((body) => body.name === name) + 1;
  return bodies.map((body, index) => ({
    ...body,
    ...(body.call && { call: idOf(body.call) }),
    id: index + 1,
    agentId: 'a',
    at: 0,
  }));
}
