import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { call, delegate, setUp } from '../support/coppice.ts';
import { bash, edit, heard, ISOLATED, inRepository, together, WRITABLE, withGit, write } from './support.ts';

const PATIENCE_MS = 300_000;

test(
  'eight isolated writers each pass the tests with real dependencies, then merge or report conflicts',
  async () => {
    const writers = Array.from({ length: 8 }, (_, index) => index);
    const schemas = (line) => `import * as z from 'zod';\n${writers.map((index) => `\n\n${line(index)}\n`).join('')}`;
    const testOf = (index) =>
      `import assert from 'node:assert';\nimport { parse } from 'yaml';\nimport { s${index} } from '../schemas.js';\n` +
      `assert.equal(s${index}.parse(parse('${index}')), ${index});\nconsole.log('passed ${index}');\n`;
    // The last two also rewrite the same line.
    const steps = (index) => [
      ...edit('schemas.js', `s${index} = z.never()`, `s${index} = z.number()`),
      write(`test/${index}.js`, testOf(index)),
      bash(`${index > 5 ? `echo ${index} > OWNER; ` : ''}node test/${index}.js`),
      'Done.',
    ];
    const nicknames = 'alder birch cedar elm fir hazel juniper larch'.split(' ');
    const tasks = writers.map((index) => ({ prompt: `WRITER-${index}`, check: `node test/${index}.js` }));
    const bare = await setUp({
      files: {
        '.gitignore': 'node_modules\n',
        'package.json': '{ "type": "module" }',
        'schemas.js': schemas((index) => `export const s${index} = z.never();`),
        OWNER: 'nobody\n',
      },
      agents: {
        ROOT: [
          call('delegate', { tasks, ...ISOLATED }),
          together(...nicknames.map((id) => call('merge_agent', { id }))),
          'Done.',
        ],
        ...Object.fromEntries(writers.map((index) => [`WRITER-${index}`, steps(index)])),
      },
    });
    for (const name of ['zod', 'yaml', 'diff']) {
      const installed = fileURLToPath(new URL(`../../node_modules/${name}`, import.meta.url));
      cpSync(installed, join(bare.workspace, 'node_modules', name), { recursive: true, dereference: true });
    }
    const coppice = withGit(bare);
    expect((await coppice.run('ROOT', ...WRITABLE).exited).code).toBe(0);

    expect((await coppice.show()).children.map(({ state }) => state)).toEqual(Array(8).fill('completed'));
    for (const index of writers) expect(heard(coppice, `WRITER-${index}`)).toContain(`passed ${index}`);
    expect(heard(coppice, 'ROOT').match(/^Merged /gm)).toHaveLength(7);
    expect(heard(coppice, 'ROOT')).toContain('Nothing was changed. Conflicts: OWNER (the same lines');
    expect(coppice.read('schemas.js')).toBe(
      schemas((index) => `export const s${index} = z.${index < 7 ? 'number' : 'never'}();`),
    );
    expect(readdirSync(join(coppice.workspace, 'test'))).toHaveLength(7);
    const imports = writers.slice(0, 7).map((index) => `import './test/${index}.js';`);
    const options = { cwd: coppice.workspace, env: coppice.env, encoding: 'utf8' };
    expect(execFileSync(process.execPath, ['--input-type=module', '-e', imports.join('')], options)).toContain(
      'passed 6',
    );
    expect(coppice.git('diff', '--cached')).toBe('');
  },
  PATIENCE_MS,
);

/** Each life ends this many events in, and so many milliseconds after that. */
const LIVES = fc.sample(
  fc.array(fc.tuple(fc.integer({ min: 3, max: 30 }), fc.nat(40)), { minLength: 4, maxLength: 4 }),
  {
    seed: 11,
    numRuns: 3,
  },
);

test.each(LIVES.map((lives) => [lives]))(
  'no edit is lost when Coppice is killed at %j',
  async (lives) => {
    const writer = (name) => (request) => {
      const file = `${name}-${request.step}.txt`;
      return request.step >= 4 ? 'Done.' : request.step % 2 ? bash(`printf ${file} > ${file}`) : write(file, file);
    };
    const coppice = await inRepository({
      agents: {
        ROOT: ({ step }) => (step ? 'Done.' : together(delegate(['ONE', 'TWO'], ISOLATED), delegate('SHARED'))),
        ...{ ONE: writer('one'), TWO: writer('two'), SHARED: writer('shared') },
      },
    });
    const written = new Set();
    const checkouts = join(coppice.home, 'checkouts');
    for (const [index, [events, ms]] of lives.entries()) {
      const run = index === 0 ? coppice.run('ROOT', ...WRITABLE) : coppice.resume();
      await run.event(({ type }) => type === 'done' || run.events.length >= events);
      setTimeout(() => run.signal('SIGKILL'), ms);
      await run.exited;
      for (const path of existsSync(checkouts) ? readdirSync(checkouts, { recursive: true }) : []) {
        if (/(one|two)-\d\.txt$/.test(path)) written.add(basename(path));
      }
    }
    expect((await coppice.resume().exited).code).toBe(0);

    for (const name of ['ONE', 'TWO', 'SHARED']) {
      const results = coppice
        .requestsOf(name)
        .at(-1)
        .messages.filter(({ role }) => role === 'tool');
      expect(results).toHaveLength(4);
      for (const [step, { isError, text }] of results.entries()) {
        if (isError) expect(text).toContain('Outcome unknown');
        else written.add(`${name.toLowerCase()}-${step}.txt`);
      }
    }
    for (const name of ['alder', 'birch']) await coppice.json('merge', name);
    expect([...written].filter((file) => !coppice.has(file) || !file.startsWith(coppice.read(file)))).toEqual([]);
  },
  PATIENCE_MS,
);
