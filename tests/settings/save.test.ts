import { execFile } from 'node:child_process';
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'rolldown';
import { expect, test } from 'vitest';
import { loadSettings, saveSetting, trustFolder } from '../../src/settings/index.ts';
import { scratchPlaces } from './places.ts';

const GLOBAL = 'user/.coppice/settings.json';
const read = (path) => JSON.parse(readFileSync(path, 'utf8'));

test('saving keeps the other keys and their nesting', () => {
  const places = scratchPlaces();
  const path = places.write(GLOBAL, { $schema: 'x', subagents: { depth: 1, total: 9 }, model: 'a/b' });
  saveSetting(places, 'global', 'subagents.depth', 3);
  saveSetting(places, 'global', 'budget.usd', 2);
  saveSetting(places, 'global', 'model', undefined);
  expect(read(path)).toEqual({ $schema: 'x', subagents: { depth: 3, total: 9 }, 'budget.usd': 2 });
  expect(readdirSync(places.home)).toEqual(['settings.json']);
});

const COMMENTED = `// My settings
{
  // The cheap one
  "model": "a/b", // for now
  "deny": [
    "bash(rm *)", // never again
    "edit(db/**)" // shared
  ],
  "subagents": { "depth": 1 /* enough */ } // last
}
`;

test.each([
  ['model', 'c/d', ['"a/b"', '"c/d"']],
  ['model', undefined, ['"model": "a/b", ', '']],
  ['subagents.depth', 3, ['1 /*', '3 /*']],
  ['budget.usd', 2, ['} // last', '}, // last\n  "budget.usd": 2']],
  ['deny', ['bash(rm *)', 'edit(db/**)', 'bash'], ['" // shared', '", // shared\n    "bash"']],
  ['deny', ['edit(db/**)'], ['"bash(rm *)", ', '']],
])('saving %s as %j changes nothing else, and keeps every comment', (key, value, [before, after]) => {
  const places = scratchPlaces();
  const path = places.write(GLOBAL, COMMENTED);
  saveSetting(places, 'global', key, value);
  expect(readFileSync(path, 'utf8')).toBe(COMMENTED.replace(before, after));
});

test('a new global file is private to its owner', () => {
  const places = scratchPlaces();
  saveSetting(places, 'global', 'model', 'a/b');
  expect(statSync(join(places.home, 'settings.json')).mode & 0o777).toBe(0o600);
});

test.each(['{"modle": "a/b"}', '{"model": '])('a file with a mistake is never overwritten: %s', (text) => {
  const places = scratchPlaces();
  const path = places.write(GLOBAL, text);
  expect(() => saveSetting(places, 'global', 'budget.usd', 2)).toThrow(path);
  expect(readFileSync(path, 'utf8')).toBe(text);
  expect(readdirSync(places.home)).toEqual(['settings.json']);
});

test('a wrong key or value, or removing what is not there, writes nothing', () => {
  const places = scratchPlaces();
  expect(() => saveSetting(places, 'global', 'budget', { usd: 1 })).toThrow(/no setting/);
  expect(() => saveSetting(places, 'global', 'budget.usd', -1)).toThrow(/above 0/);
  saveSetting(places, 'global', 'model', undefined);
  expect(existsSync(places.home)).toBe(false);
});

test('a project value takes effect, or is refused for want of trust', () => {
  const places = scratchPlaces();
  saveSetting(places, 'project', 'subagents.depth', 1);
  expect(() => saveSetting(places, 'project', 'model', 'a/b')).toThrow(/only in a trusted folder.*--trust/);
  expect(read(join(places.folder, '.coppice/settings.json'))).toEqual({ 'subagents.depth': 1 });
  trustFolder(places.home, places.folder);
  saveSetting(places, 'project', 'model', 'a/b');
  expect(loadSettings(places).get('model')).toBe('a/b');
});

test("a project value in the user's home folder does not become global", () => {
  const { home, userHome } = scratchPlaces();
  expect(() => saveSetting({ home, folder: userHome }, 'project', 'subagents.depth', 1)).toThrow(/global/);
});

test('a linked global file stays a link', () => {
  const places = scratchPlaces();
  const kept = places.write('dotfiles/coppice.json', {});
  mkdirSync(places.home);
  symlinkSync(kept, join(places.home, 'settings.json'));
  saveSetting(places, 'global', 'model', 'a/b');
  expect(lstatSync(join(places.home, 'settings.json')).isSymbolicLink()).toBe(true);
  expect(read(kept)).toEqual({ model: 'a/b' });
});

test('a folder that is not trusted cannot send a save outside itself', () => {
  const places = scratchPlaces();
  symlinkSync(places.userHome, join(places.folder, '.coppice'));
  expect(() => saveSetting(places, 'project', 'subagents.depth', 1)).toThrow(/links outside/);
  expect(readdirSync(places.userHome)).toEqual([]);
});

test('a draft left by a dead process does not block saving', () => {
  const places = scratchPlaces();
  utimesSync(places.write(`${GLOBAL}.lock`, '{"mod'), 0, 0);
  saveSetting(places, 'global', 'model', 'a/b');
  expect(loadSettings(places).get('model')).toBe('a/b');
});

test('processes that save at once lose nothing', async () => {
  const { home, root } = scratchPlaces();
  const file = join(root, 'settings.cjs');
  const resolve = { mainFields: ['module', 'main'] };
  await build({ input: 'src/settings/index.ts', platform: 'node', resolve, output: { file, format: 'cjs' } });
  const script = `const [, file, home, name] = process.argv;
    for (let i = 0; i < 20; i++) require(file).saveSetting({ home }, 'global', 'agents.' + name + i + '.model', 'x');`;
  await Promise.all(
    ['a', 'b', 'c'].map((name) => promisify(execFile)(process.execPath, ['-e', script, file, home, name])),
  );
  expect(Object.keys(read(join(home, 'settings.json')))).toHaveLength(60);
});
