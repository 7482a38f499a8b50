import { expect, test } from 'vitest';
import { inTurn, KEY, MODELS, resultsFor, setUp, user } from './harness.ts';

const adaptive = { type: 'adaptive', display: 'summarized' };
const thinks = (thinkingConfig) => ({ generationConfig: { thinkingConfig } });

test.each([
  [
    'anthropic/claude-opus-5-6',
    { effort: 'max', speed: 'fast' },
    { thinking: adaptive, output_config: { effort: 'max' }, speed: 'fast' },
  ],
  ['anthropic/claude-sonnet-5', { effort: 'off' }, { thinking: { type: 'disabled' } }],
  [
    'anthropic/claude-sonnet-4-5',
    { effort: 'high' },
    { thinking: { type: 'enabled', budget_tokens: 4000 }, max_tokens: 8000 },
  ],
  [
    'openai/gpt-6.1-terra',
    { effort: 'off', speed: 'fast' },
    { reasoning: { effort: 'none' }, service_tier: 'priority', store: false },
  ],
  [
    'openai/gpt-6.2-sol',
    {},
    { input: [{ content: [{ prompt_cache_breakpoint: { mode: 'explicit' } }] }, {}], tools: [{ strict: false }] },
  ],
  ['xai/grok-4.7', { effort: 'low' }, { reasoning: { effort: 'low' }, include: ['reasoning.encrypted_content'] }],
  [
    'google/gemini-3.8-flash',
    { effort: 'low', speed: 'fast' },
    { ...thinks({ thinkingLevel: 'LOW' }), serviceTier: 'priority' },
  ],
  ['google/gemini-2.5-flash', { effort: 'low' }, thinks({ thinkingBudget: 2048, includeThoughts: true })],
  ['deepseek/deepseek-flash', { effort: 'max' }, { reasoning_effort: 'max', max_tokens: 8000 }],
  ['deepseek/deepseek-flash', { effort: 'off' }, { thinking: { type: 'disabled' } }],
  [
    'openrouter/anthropic/claude-sonnet-5.6',
    { effort: 'low' },
    { reasoning: { effort: 'low' }, cache_control: { type: 'ephemeral' } },
  ],
  ['ollama/qwen', {}, { truncate: false, options: { num_ctx: 32_768, num_predict: 8000 } }],
])('%s with %j', async (model, request, body) => {
  const { ask, requests } = await setUp({ text: 'Done.' });
  expect(await ask({ model, ...request })).toMatchObject({ finish: 'stop' });
  expect(requests[0].body).toMatchObject(body);
});

test.each([
  ['anthropic/claude-from-the-future', { effort: 'high', speed: 'fast' }],
  ['anthropic/claude-haiku-4-5', { effort: 'low', maxOutput: 1000 }],
  ['custom/mock', { effort: 'high', speed: 'fast' }],
  ['openai/gpt-4o', { effort: 'high', speed: 'fast' }],
])('%s is sent no control that it cannot take', async (model, request) => {
  const { ask, requests } = await setUp({ text: 'Done.' });
  await ask({ model, ...request });
  expect(requests[0].raw).not.toMatch(/thinking|reasoning|effort|speed|service_tier/);
});

test.each([
  [MODELS.anthropic, { 'x-api-key': KEY }],
  [MODELS.responses, { authorization: `Bearer ${KEY}` }],
  [MODELS.gemini, { 'x-goog-api-key': KEY }],
])('%s gets its key in its own header', async (model, headers) => {
  const { ask, requests } = await setUp({ text: 'Done.' });
  await ask({ model });
  expect(requests[0].headers).toMatchObject(headers);
});

test.each([
  ['anthropic/claude-sonnet-4-5', 'standard', { input: 1000, output: 100, cacheRead: 10_000, cacheWrite: 2000 }, 0.015],
  ['anthropic/claude-haiku-5-5', 'standard', { input: 1000, output: 100, cacheRead: 200_000 }, 0.01075],
  ['openai/gpt-5.5', 'fast', { input: 1000, output: 100 }, 0.02],
  ['ollama/qwen', 'standard', { input: 1000, output: 100 }, 0],
  ['custom/mock', 'standard', { input: 1000, output: 100 }, null],
])('prices %s at %s speed', async (model, speed, usage, dollars) => {
  const { ask } = await setUp({ text: 'Done.', usage });
  expect((await ask({ model, speed })).usage.costUsd).toEqual(dollars && expect.closeTo(dollars, 9));
});

test('a paused reply is sent back as it is', async () => {
  const { ask, server } = await setUp(inTurn({ text: 'So far', finish: 'pause' }, { text: 'the rest' }));
  const { finish, blocks } = await ask();
  const next = await ask({ messages: [user('Hello'), { role: 'assistant', blocks }] });
  expect([finish, next.finish, server.rejected]).toEqual(['paused', 'stop', []]);
});

test('DeepSeek gets a reasoning field on calls that another model made', async () => {
  const { ask, requests } = await setUp({ text: 'Done.' });
  const blocks = [{ kind: 'call', callId: 'c', tool: 'read', input: '{}' }];
  await ask({ model: MODELS.chat, messages: [user('Hello'), { role: 'assistant', blocks }, resultsFor(blocks)] });
  expect(requests[0].body.messages[2].reasoning_content).toBe('');
});

test('a model that cannot see is told that an image was left out', async () => {
  const { ask, requests } = await setUp({ text: 'Done.' });
  const parts = [{ kind: 'image', mediaType: 'image/png', base64: 'aW1hZ2U=' }];
  await ask({ model: 'deepseek/deepseek-v4-pro', messages: [{ role: 'user', parts }] });
  expect(requests[0].body.messages[1].content).toMatch(/image was left out/);
});
