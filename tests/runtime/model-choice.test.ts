import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { call, setUp } from '../support/coppice.ts';

const PARENT = 'claude-opus-5-5';
const MODELS = {
  task: 'claude-opus-5',
  call: 'claude-opus-4-8',
  chat: 'claude-opus-4-7',
  project: 'claude-sonnet-5',
  global: 'claude-haiku-5-5',
  definition: 'claude-sonnet-5-5',
};

/** Delegates one task under these settings, and returns what the child sent on the wire. */
async function delegateWith({ task, call: options, chat, project, global, definition, flags = [] }) {
  const fields = Object.entries(definition ?? {}).map(([key, value]) => `${key}: ${value}\n`);
  const input = { agent: 'worker', tasks: [{ description: 'Work', prompt: 'CHILD', ...task }], ...options };
  const coppice = await setUp({
    files: {
      '.coppice/agents/worker.md': `---\nname: worker\ndescription: Works.\n${fields.join('')}---\nWork.\n`,
      '.coppice/settings.json': JSON.stringify(project ?? {}),
    },
    script: ({ raw, toolResults }) =>
      toolResults.length > 0 ? 'Over.' : raw.includes('CHILD') ? 'Found.' : call('delegate', input),
  });
  mkdirSync(coppice.home);
  writeFileSync(join(coppice.home, 'settings.json'), JSON.stringify(global ?? {}));
  const sets = Object.entries(chat ?? {}).flatMap(([key, value]) => ['--set', `${key}=${value}`]);
  const { code, stderr, events } = await coppice.run(
    'ROOT',
    '--model',
    `anthropic/${PARENT}`,
    '--trust',
    ...sets,
    ...flags,
  ).exited;
  expect(code, stderr).toBe(0);
  const sent = coppice.requests.find(({ raw, toolResults }) => raw.includes('CHILD') && toolResults.length === 0)?.body;
  const child = events.findLast((event) => event.type === 'agent' && event.depth === 1);
  return { sent, child, told: coppice.requests.at(-1).toolResults[0], coppice };
}

/** The arguments that name a model at each of these levels. */
const naming = (models) =>
  Object.fromEntries(
    Object.entries(models).map(([level, model]) => {
      const isOverride = ['chat', 'project', 'global'].includes(level);
      return [level, { [isOverride ? 'agents.worker.model' : 'model']: model }];
    }),
  );
const levels = Object.keys(MODELS);
const from = (level) => Object.fromEntries(Object.entries(MODELS).slice(levels.indexOf(level)));

describe('the model of a sub-agent', () => {
  test.each(levels)('comes from the %s level when no narrower one names it', async (level) => {
    const { sent, child } = await delegateWith(naming(from(level)));
    expect(sent.model).toBe(MODELS[level]);
    expect(child).toMatchObject({ model: `anthropic/${MODELS[level]}`, modelSource: level });
  });

  test.each(levels)("is the parent's when the %s level says inherit", async (level) => {
    const { sent } = await delegateWith(naming({ ...from(level), [level]: 'inherit' }));
    expect(sent.model).toBe(PARENT);
  });

  test("is the parent's by default", async () => {
    const { sent, child } = await delegateWith({});
    expect([sent.model, child.modelSource]).toEqual([PARENT, 'parent']);
  });

  test('is the pinned one whatever the task asks for, and the parent is told', async () => {
    const global = { 'agents.worker.model': MODELS.global, 'agents.worker.pinned': true };
    const { sent, told } = await delegateWith({ task: { model: MODELS.task }, global });
    expect(sent.model).toBe(MODELS.global);
    expect(told.text).toContain('pinned');
  });

  test('that cannot be used gives the parent the valid ones', async () => {
    const { sent, told } = await delegateWith({ task: { model: 'nonesuch' } });
    expect(sent).toBeUndefined();
    expect(told).toMatchObject({ isError: true, text: expect.stringContaining(`anthropic/${MODELS.global}`) });
  });

  test("falls back to the parent's, with a note, when the definition's is unavailable", async () => {
    const { sent, told } = await delegateWith({ definition: { model: 'openai/gpt-6-sol' } });
    expect(sent.model).toBe(PARENT);
    expect(told.text).toContain('openai/gpt-6-sol, cannot be used');
  });

  test.each([
    ['haiku', /^claude-haiku/],
    ['Claude Sonnet 4.6', /^claude-sonnet-4-6$/],
  ])('may be spelt %s', async (model, expected) => {
    expect((await delegateWith({ definition: { model } })).sent.model).toMatch(expected);
  });
});

describe('the thinking level of a sub-agent', () => {
  const limit = (level) => ({ 'providers.anthropic.subagentEffort': level });
  const thinking = (level) => ({ thinking: level });

  test.each([
    ['the lowest above off by default', { task: { model: MODELS.global } }, 'low'],
    ["the definition's", { definition: thinking('high') }, 'high'],
    ["the call's, before the definition's", { call: thinking('medium'), definition: thinking('high') }, 'medium'],
    ["the task's, before the call's", { task: thinking('max'), call: thinking('medium') }, 'max'],
    ["the parent's, on inherit in a request", { task: thinking('inherit'), chat: thinking('xhigh') }, 'xhigh'],
    ["the parent's, for the built-in review", { call: { agent: 'review' }, chat: thinking('high') }, 'high'],
    ["the provider's limit, as the default", { global: limit('high') }, 'high'],
    ["the provider's limit, as the ceiling", { task: thinking('max'), global: limit('medium') }, 'medium'],
    ['less than the limit, on request', { task: thinking('low'), global: limit('high') }, 'low'],
    ['the nearest that the model offers', { task: { model: 'claude-sonnet-4-6', thinking: 'xhigh' } }, 'high'],
    [
      "a fork's parent's, past the limit",
      { task: { context: 'fork' }, chat: thinking('max'), global: limit('low') },
      'max',
    ],
  ])('is %s', async (_, options, effort) => {
    expect((await delegateWith(options)).sent.output_config.effort).toBe(effort);
  });

  test.each([
    ['standard by default', {}, undefined],
    ['fast once the user sets it', { global: { 'providers.anthropic.subagentSpeed': 'fast' } }, 'fast'],
    [
      'standard on request',
      { task: { speed: 'standard' }, global: { 'providers.anthropic.subagentSpeed': 'fast' } },
      undefined,
    ],
    ['never fast on request alone', { task: { speed: 'fast' } }, undefined],
  ])('goes with a speed that is %s', async (_, options, speed) => {
    expect((await delegateWith(options)).sent.speed).toBe(speed);
  });
});
