import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { defineConfig } from 'vitest/config';
import { wasmModules } from './scripts/wasm-modules.mjs';

const TESTS = join(import.meta.dirname, 'tests');

/** The file and all that it imports from tests/, directly or not. */
function withImports(file: string, found = new Set<string>()): Set<string> {
  if (found.has(file) || !file.startsWith(TESTS) || !existsSync(file)) return found;
  found.add(file);
  for (const [, path] of readFileSync(file, 'utf8').matchAll(/^(?:import .*|}) from '(\.[^']+)';$/gm)) {
    withImports(resolve(dirname(file), path), found);
  }
  return found;
}

/** A mocked module or a faked clock would outlast its file, in the modules that have read it. */
const needsOwnProcess = (file: string): boolean =>
  /\bvi\.(mock|useFakeTimers|spyOn)\(/.test(readFileSync(join(TESTS, file), 'utf8'));

/** A test file belongs to the project of the costliest harness that it uses. */
function projectOf(file: string): string {
  const imports = withImports(join(TESTS, file));
  if (imports.has(join(TESTS, 'support/browser.ts'))) return 'browser';
  if (imports.has(join(TESTS, 'support/coppice.ts'))) return 'process';
  return needsOwnProcess(file) ? 'unit-alone' : 'unit';
}

const files = readdirSync(TESTS, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.test.ts'));
const projects = new Map(files.map((file) => [file, projectOf(file)]));

export default defineConfig({
  test: {
    // Tests spend much of their time waiting for other processes, so one worker does not keep a core busy.
    maxWorkers: availableParallelism() + 2,
    projects: ['unit', 'unit-alone', 'process', 'browser'].map((name) => ({
      plugins: [wasmModules],
      test: {
        name,
        // Starting a process and loading the app or Playwright costs more than many a file's tests.
        isolate: name === 'unit-alone',
        server: { deps: { inline: ['chardetng-wasm'] } },
        include: files.filter((file) => projects.get(file) === name).map((file) => `tests/${file}`),
        // The limits only catch hangs: tests drive real processes on machines that may be busy.
        testTimeout: 60_000,
        hookTimeout: 60_000,
      },
    })),
  },
});
