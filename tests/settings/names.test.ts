import { expect, test } from 'vitest';
import { loadDefinitions } from '../../src/definitions/index.ts';
import { createModels } from '../../src/models/index.ts';
import { loadSettings, trustFolder } from '../../src/settings/index.ts';
import { findUnknownNames } from '../../src/settings/names.ts';
import { setUp } from '../support/coppice.ts';
import { scratchPlaces } from './places.ts';

const ADDRESS = 'http://127.0.0.1:1/v1';

test.each([
  [
    'user',
    { 'agents.explorer.model': 'haiku' },
    'no agent "explorer" for agents.explorer.model. The nearest is "explore"',
  ],
  ['user', { 'agents.Explore.pinned': true }, 'The nearest is "explore"'],
  ['project', { 'agents.historian.model': 'haiku' }, 'no agent "historian"'],
  ['user', { 'providers.antropic.concurrency': 2 }, 'The nearest is "anthropic"'],
  ['user', { 'otherProviders.allowed': ['xai', `gogle@${ADDRESS}`] }, 'no provider "gogle" for otherProviders.allowed'],
  ['user', { 'providers.antropic.baseUrl': ADDRESS }, 'leaves "anthropic" at its usual address'],
  ['user', { 'agents.historian.model': 'haiku', 'agents.explore.model': 'haiku' }, undefined],
  ['user', { 'providers.anthropic2.baseUrl': ADDRESS, 'providers.anthropic2.concurrency': 2 }, undefined],
  ['user', { 'providers.llama-cpp.baseUrl': ADDRESS, 'providers.codex.subagentEffort': 'low' }, undefined],
])("in the %s's file, %j gives the warning %j", async (owner, values, message) => {
  const places = scratchPlaces();
  const { home, folder } = places;
  const source = places.write(`${owner}/.coppice/settings.json`, values);
  trustFolder(home, folder);
  const models = createModels({ home, env: { ANTHROPIC_API_KEY: 'dummy' } });
  const app = { home, models, settings: () => loadSettings(places), definitions: () => loadDefinitions(places) };
  expect(await findUnknownNames(app, folder)).toMatchObject(
    message ? [{ source, message: expect.stringContaining(message) }] : [],
  );
});

test('a run and the doctor point out a misspelt name in a file, and go on', async () => {
  const files = { '.coppice/settings.json': '{"providers.antropic.concurrency": 1}' };
  const coppice = await setUp({ files, agents: { ROOT: ['Done.'] } });
  const warning = expect.stringMatching(/settings\.json: There is no provider "antropic"/);
  expect(await coppice.run('ROOT').exited).toMatchObject({ code: 0, stderr: warning });
  expect((await coppice.cli('doctor')).stdout).toEqual(warning);
});

test.each([
  [['providers.antropic.concurrency', '2'], 2, 'The nearest is "anthropic"'],
  [['otherProviders.allowed', 'xai,gogle'], 2, 'The nearest is "google"'],
  [['agents.explorer.model', 'haiku', '--project', '--trust'], 2, 'The nearest is "explore"'],
  [['agents.explorer.model', 'haiku'], 0, 'The nearest is "explore"'],
  [['providers.antropic.baseUrl', ADDRESS], 0, 'leaves "anthropic" at its usual address'],
  [['agents.explore.model', 'haiku'], 0, /^[^\n]*is now haiku[^\n]*\n$/],
])('config set %j exits with %d and says %s', async (words, code, message) => {
  const coppice = await setUp();
  expect(await coppice.cli('config', 'set', ...words)).toMatchObject({ code, stderr: expect.stringMatching(message) });
  const { source } = JSON.parse((await coppice.cli('config', 'get', words[0], '--json')).stdout);
  expect(source).toBe(code ? 'default' : 'global');
});
