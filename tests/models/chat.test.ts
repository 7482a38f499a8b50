import { expect, test } from 'vitest';
import { callsOf, inTurn, resultsFor, setUp, user } from './harness.ts';

const model = 'custom/mock';
const frame = (delta, finish_reason = null) => `data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`;
const piece = (index, id, name, text) => frame({ tool_calls: [{ index, id, function: { name, arguments: text } }] });
const END = frame({}, 'stop');
const inputsOf = ({ blocks }) => callsOf(blocks).map(({ input }) => input);

test.each([
  [['sameIndex']],
  [['sameIndex', 'wholeCalls']],
  [['sameIndex', 'noIds']],
  [['noIndex', 'noIds', 'wholeCalls', 'noDone']],
  [['sameIndex'], 'same'],
  [['sameIndex', 'wholeCalls'], 'same'],
])('parallel calls stay apart with %j and ids that are %s', async (quirks, id) => {
  const inputs = ['{"n":"}"}', '{}', '{"n":2}', '{"n":3}'].filter((input) => !id || input !== '{}');
  const { ask } = await setUp({ quirks, toolCalls: inputs.map((input) => ({ name: 'read', input, id })) });
  const reply = await ask({ model });
  expect(inputsOf(reply)).toEqual(inputs);
  expect(new Set(reply.blocks.map(({ callId }) => callId)).size).toBe(inputs.length);
});

test.each([
  [
    'interleaved',
    [piece(0, 'a', 'read', '{"n"'), piece(1, 'b', 'read', '{"n":2}'), piece(0, null, null, ':1}')],
    ['{"n":1}', '{"n":2}'],
  ],
  [
    'named in every piece',
    [piece(0, 'a', 'read', '{"n"'), piece(0, 'a', 'read', ':1}'), piece(0, 'a', 'read', '')],
    ['{"n":1}'],
  ],
  ['repeated whole at the end', [piece(0, 'a', 'read', '{"n":1}'), piece(0, 'a', 'read', '{"n":1}')], ['{"n":1}']],
  ['opened with a placeholder', [piece(0, 'a', 'read', '{}'), piece(0, null, null, '{"n":1}')], ['{"n":1}']],
  ['named late', [piece(0, 'a', null, '{"n":1}'), piece(0, null, 'read', '')], ['{"n":1}']],
  ['given as an object', [piece(0, 'a', 'read', { n: 1 })], ['{"n":1}']],
  ['without arguments', [piece(0, 'a', 'read', ''), piece(0, 'b', 'read', '')], ['{}', '{}']],
  ['malformed', [piece(0, 'a', 'read', "{n: 'x"), piece(0, 'b', 'read', '{"n":2}')], ["{n: 'x", '{"n":2}']],
  [
    'malformed and whole, with no ids',
    [piece(0, null, 'read', '{n: 1}'), piece(0, null, 'read', '{"n":2}')],
    ['{n: 1}', '{"n":2}'],
  ],
])('calls that are %s', async (_, frames, inputs) => {
  const { ask } = await setUp({ raw: [...frames, END] });
  expect(inputsOf(await ask({ model }))).toEqual(inputs);
});

test('a router gets its reasoning details back, joined and in order, and its stated cost counts', async () => {
  const text = (rest) =>
    frame({ reasoning: rest.text, reasoning_details: [{ type: 'reasoning.text', index: 0, ...rest }] });
  const sealed = { type: 'reasoning.encrypted', data: 'abc' };
  const usage = 'data: {"choices":[],"usage":{"prompt_tokens":5,"completion_tokens":2,"cost":0.25}}\n\n';
  const thought = [text({ text: 'One ' }), text({ text: 'two' }), text({ signature: 'sig' })];
  const raw = [
    ': PROCESSING\n\n',
    ...thought,
    piece(0, 'a', 'read', '{"n":1}'),
    frame({ reasoning_details: [sealed] }),
    END,
    usage,
  ];
  const { ask, requests } = await setUp(inTurn({ raw }, { text: 'Done.' }));
  const first = await ask({ model: 'openrouter/auto' });
  const messages = [user('Hello'), { role: 'assistant', blocks: first.blocks }, resultsFor(first.blocks)];
  await ask({ model: 'openrouter/auto', messages });
  expect(first.usage.costUsd).toBe(0.25);
  expect(requests[1].body.messages[2].reasoning_details).toEqual([
    { type: 'reasoning.text', index: 0, text: 'One two', signature: 'sig' },
    sealed,
  ]);
});

test('a character that is split between packets arrives whole', async () => {
  const bytes = Buffer.from(frame({ content: '🌳' }) + END);
  const middle = bytes.indexOf('🌳') + 2;
  const { ask } = await setUp({ raw: [bytes.subarray(0, middle), bytes.subarray(middle)] });
  expect((await ask({ model })).blocks).toEqual([{ kind: 'text', text: '🌳' }]);
});

test.each([
  ['ends without a finish', [frame({ content: 'Half' })]],
  ['is garbled', [frame({ content: 'Half' }), 'data: {"choi\n\n', END]],
  ['is empty', ['data: [DONE]\n\n']],
])('a stream that %s is no answer', async (_, raw) => {
  const { ask } = await setUp(inTurn({ raw }, { text: 'Whole' }));
  expect(await ask({ model })).toMatchObject({ finish: 'stop', blocks: [{ text: 'Whole' }], retries: [{}] });
});

test('a finished reply stands even if the server never closes it', async () => {
  const { ask } = await setUp({ raw: [frame({ content: 'Whole' }), END], hangAfter: 1 });
  expect(await ask({ model })).toMatchObject({ finish: 'stop', blocks: [{ text: 'Whole' }], retries: [] });
});

test.each([
  ['custom', ['user', 'assistant', 'tool', 'user']],
  ['llamacpp', ['user', 'assistant', 'tool', 'assistant', 'user']],
])('messages that go out together to %s are joined', async (provider, roles) => {
  const values = {};
  const { ask, requests, server } = await setUp({ text: 'Done.' }, values);
  values[`providers.${provider}.baseUrl`] = server.origin;
  const blocks = [{ kind: 'call', callId: 'a', tool: 'read', input: '{}' }];
  const messages = [user('A'), user('B'), { role: 'assistant', blocks }, resultsFor(blocks), user('C'), user('D')];
  await ask({ model: `${provider}/mock`, messages });
  const [, ...sent] = requests[0].body.messages;
  expect(sent.map(({ role }) => role)).toEqual(roles);
  expect([sent[0].content, sent.at(-1).content]).toEqual(['A\n\nB', 'C\n\nD']);
});

test.each(['custom/devstral-medium-latest', 'openrouter/mistralai/mistral-small-4', 'custom/Ministral-3-8B'])(
  '%s is never sent a message straight after a result',
  async (model) => {
    const { ask, requests } = await setUp({ text: 'Done.' });
    const blocks = [{ kind: 'call', callId: 'a', tool: 'read', input: '{}' }];
    await ask({ model, messages: [user('A'), { role: 'assistant', blocks }, resultsFor(blocks), user('B')] });
    const roles = requests[0].body.messages.map(({ role }) => role);
    expect(roles).toEqual(['system', 'user', 'assistant', 'tool', 'assistant', 'user']);
  },
);

test("Mistral's lists of thinking and text are read", async () => {
  const text = (text) => ({ type: 'text', text });
  const thinking = (words) => ({ type: 'thinking', thinking: [text(words)] });
  const contents = [[thinking('Let me ')], [thinking('see.'), text('It is ')], 'four.'];
  const { ask } = await setUp({ raw: [...contents.map((content) => frame({ content })), frame({}, 'model_length')] });
  expect(await ask({ model })).toMatchObject({
    finish: 'length',
    blocks: [
      { kind: 'thought', text: 'Let me see.' },
      { kind: 'text', text: 'It is four.' },
    ],
  });
});

test.each([
  [model, frame({ content: 'Whole' }, 'stop').trimEnd()],
  ['ollama/qwen', '{"message":{"content":"Whole"},"done":true}'],
])('the last event from %s counts without its line break', async (model, last) => {
  const { ask } = await setUp({ raw: [last] });
  expect(await ask({ model })).toMatchObject({ finish: 'stop', blocks: [{ text: 'Whole' }], retries: [] });
});
