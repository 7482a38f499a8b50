import { describe, expect, test } from 'vitest';
import { callsOf, deferred, inTurn, MODELS, resultsFor, setUp, user } from './harness.ts';
import { ORACLES } from './oracles.ts';

const TEXT = 'Reading “both” files 🌳\nnow.';
const CALLS = [
  { id: 'call_a', name: 'read', input: { path: 'a "b" \\ {c}.ts' } },
  { id: 'call_b', name: 'read', input: { path: 'é.ts', lines: [1, { to: 2 }] } },
];
const FULL = { thinking: 'Let me think.', text: TEXT, toolCalls: CALLS };

describe.each(Object.entries(MODELS))('the %s wire', (wire, model) => {
  const provider = model.split('/')[0];
  const hasty = { [`providers.${provider}.firstTokenSeconds`]: 1, [`providers.${provider}.progressSeconds`]: 0.1 };

  test('agrees with the official SDK on text, calls and usage', async () => {
    const { ask, server } = await setUp({ ...FULL, usage: { input: 100, output: 40, cacheRead: 700, cacheWrite: 30 } });
    const { blocks, deltas, usage, finish } = await ask({ model });
    const ours = {
      text: blocks.find(({ kind }) => kind === 'text').text,
      calls: callsOf(blocks).map(({ callId, tool, input }) => ({ id: callId, name: tool, input: JSON.parse(input) })),
      input: usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens,
      output: usage.outputTokens,
    };
    expect(ours).toEqual(await ORACLES[wire](server.origin));
    expect(ours).toMatchObject({ text: TEXT, calls: CALLS, output: 40 });
    expect(deltas).toEqual({ text: TEXT, thought: 'Let me think.' });
    expect([finish, usage.inputTokens, server.log[0].wire]).toEqual(['stop', 100, wire]);
  });

  test('sends back its own reasoning, and each request extends the last', async () => {
    const { ask, requests, server } = await setUp(inTurn(FULL, { text: 'Done.' }));
    const { blocks } = await ask({ model, effort: 'high' });
    const stored = JSON.parse(JSON.stringify(blocks));
    const messages = [user('Hello'), { role: 'assistant', blocks: stored }, resultsFor(blocks), user('And then?')];
    expect(await ask({ model, effort: 'high', messages })).toMatchObject({ finish: 'stop' });
    expect(server.rejected).toEqual([]);
    expect(requests[1].messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'tool', 'user']);
    expect(requests[1].messages[1]).toMatchObject({ text: TEXT, toolCalls: CALLS });
    expect(requests[1].raw).toContain(wire === 'gemini' ? blocks[2].opaque : 'Let me think.');
    expect(requests[1].raw.startsWith(requests[0].raw.slice(0, -2))).toBe(true);
  });

  test('makes a legal request of a foreign and damaged history', async () => {
    const { ask, requests, server } = await setUp({ text: 'Fine.' });
    const blocks = [
      { kind: 'thought', text: 'Foreign reasoning' },
      { kind: 'text', text: ' \n' },
      { kind: 'call', callId: 'c1', tool: 'read', input: '{"path": "a' },
      { kind: 'call', callId: 'c2', tool: 'no such.tool', input: '[1]' },
    ];
    const silent = { role: 'assistant', blocks: [{ kind: 'text', text: '' }] };
    const messages = [
      user('Half \ud83c a tree'),
      { role: 'assistant', blocks },
      resultsFor(blocks, ''),
      silent,
      user(' '),
    ];
    expect(await ask({ model, messages, prefix: { id: 'bare', system: '', tools: [] } })).toMatchObject({
      finish: 'stop',
    });
    expect(server.rejected).toEqual([]);
    expect(requests[0].raw).not.toMatch(/Foreign reasoning|\\ud83c|no such/);
    expect(requests[0].messages[1].toolCalls[0].input).toEqual({ malformed_arguments: '{"path": "a' });
  });

  test('hands over a call while the reply is still being written', async () => {
    const first = deferred();
    const { ask } = await setUp({ toolCalls: CALLS, holdAfterCall: 1, release: first.promise });
    const { blocks } = await ask({ model, on: { block: first.resolve } });
    expect(blocks.map(({ callId }) => callId)).toEqual(['call_a', 'call_b']);
  });

  test.each(['{"path": "cut', ''])('withholds a call that the output limit cut at %j', async (input) => {
    const { ask } = await setUp({ text: 'Here', toolCalls: [CALLS[0], { name: 'read', input }], finish: 'length' });
    const { blocks, finish } = await ask({ model });
    expect([finish, callsOf(blocks).length]).toEqual(['length', 1]);
  });

  test.skipIf(wire === 'ollama')('reports a refusal', async () => {
    const { ask } = await setUp({ text: 'No', finish: 'refusal' });
    expect(await ask({ model })).toMatchObject({ finish: 'refused' });
  });

  test('gives calls ids that are unique in the whole history', async () => {
    const toolCalls = [CALLS[0], { ...CALLS[1], id: 'call_a' }, { name: 'read', id: 'functions.read:0' }];
    const { ask } = await setUp({ toolCalls });
    const { blocks } = await ask({ model });
    const again = await ask({ model, messages: [user('Hello'), { role: 'assistant', blocks }, resultsFor(blocks)] });
    const ids = callsOf([...blocks, ...again.blocks]).map(({ callId }) => callId);
    expect(new Set(ids.filter((id) => /^[\w-]{1,40}$/.test(id))).size).toBe(6);
  });

  test.each(['dropAfter', 'errorAfter', 'hangAfter', 'keepAliveAfter'])('tries again after %s', async (fault) => {
    const { ask } = await setUp(inTurn({ text: 'A false start', [fault]: 2 }, { text: 'Whole' }), hasty);
    const { blocks, finish, retries } = await ask({ model });
    expect([finish, blocks.map(({ text }) => text)]).toEqual(['stop', ['Whole']]);
    expect(retries).toMatchObject([{ usage: { modelCalls: 1, outputTokens: 2 } }]);
  });

  test('never repeats a reply in which a call had finished', async () => {
    const { ask, server } = await setUp({ toolCalls: CALLS, dropAfterCall: 1 });
    const { blocks, finish, failure } = await ask({ model });
    expect([finish, failure, blocks.length, server.log.length]).toEqual(['broken', undefined, 1, 1]);
  });

  test('keeps the text of a stopped reply, and closes its stream', async () => {
    const stop = new AbortController();
    const { ask, server } = await setUp({ text: 'Partial work', hangAfter: 2 });
    const { blocks, finish, usage } = await ask({ model, signal: stop.signal, on: { delta: () => stop.abort() } });
    expect([finish, blocks, usage.outputTokens]).toEqual(['stopped', [{ kind: 'text', text: 'Partial ' }], 2]);
    await expect.poll(() => server.open, { timeout: 30_000 }).toBe(0);
  });

  test("sends images, in a message and in a tool's result", async () => {
    const { ask, requests, server } = await setUp(inTurn(FULL, { text: 'A dot.' }));
    const image = { kind: 'image', mediaType: 'image/png', base64: 'aW1hZ2U=' };
    const { blocks } = await ask({ model, messages: [{ role: 'user', parts: [...user('What?').parts, image] }] });
    const results = resultsFor(blocks);
    results.results[0].parts.push(image);
    await ask({ model, messages: [user('What?'), { role: 'assistant', blocks }, results] });
    const shapes = {
      anthropic: '"source":{"type":"base64","media_type":"image/png","data":"aW1hZ2U="}',
      chat: '"image_url":{"url":"data:image/png;base64,aW1hZ2U="}',
      responses: '"type":"input_image","image_url":"data:image/png;base64,aW1hZ2U="',
      gemini: '"inlineData":{"mimeType":"image/png","data":"aW1hZ2U="}',
      ollama: '"images":["aW1hZ2U="]',
    };
    expect(requests.map(({ raw }) => raw.includes(shapes[wire]))).toEqual([true, true]);
    expect(server.rejected).toEqual([]);
  });

  test('lists the models that the server has', async () => {
    const { models, settings } = await setUp({}, {}, { models: ['brand-new', 'text-embed-1'] });
    expect((await models.discover(provider, settings)).map(({ ref }) => ref)).toEqual([`${provider}/brand-new`]);
    expect(models.list(settings).map(({ ref }) => ref)).toContain(`${provider}/brand-new`);
  });
});
