import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadDefinitions } from '../../src/definitions/index.ts';
import { scratchPlaces } from '../settings/places.ts';

const FIXTURES = join(import.meta.dirname, '../fixtures/definitions');
const EXPECTED = JSON.parse(readFileSync(join(FIXTURES, 'expected.json'), 'utf8'));

test.each(Object.entries(EXPECTED))('%s loads as its author meant', async (file, expected) => {
  const places = scratchPlaces();
  cpSync(FIXTURES, places.folder, { recursive: true });
  if (expected.sameNameAs) rmSync(join(places.folder, expected.sameNameAs));
  const { agents, problems } = await loadDefinitions(places);
  const source = join(places.folder, file);
  const agent = agents.find((each) => each.source === source);

  expect(problems.filter((problem) => problem.source === source)).toHaveLength(expected.status === 'error' ? 1 : 0);
  if (expected.status !== 'load') return expect(agent).toBeUndefined();

  expect(agent).toMatchObject({ name: expected.name, scope: 'project', delegable: expected.delegable ?? true });
  expect(agent.prompt).toMatch(/^[A-Z].*\.$/s);
  if (expected.descriptionStart) expect(agent.description.split('\n')[0]).toBe(expected.descriptionStart);
  else expect(agent.description).toBe(expected.description ?? '');
  const models = [expected.model ?? []].flat().map((model) => model.replace(' (copilot)', ''));
  expect([agent.model ?? [], agent.fallbackModels ?? []].flat()).toEqual(models);
  expect(agent.tools.includes('read')).toBe(expected.read);
  expect(agent.tools.includes('write') || agent.tools.includes('edit')).toBe(expected.write);
  if ('shell' in expected) expect(agent.tools.includes('bash')).toBe(expected.shell);
  else expect(agent.readOnly).toBe(true);
  expect(agent.only).toEqual((expected.shellOnly ?? []).map((pattern) => `bash(${pattern.replace(':*', ' *')})`));
});
