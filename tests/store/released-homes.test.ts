// Each fixture is a dump of a home at one version of the schema, with what `show --json` printed then. They never change.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { describe, expect, test } from 'vitest';
import { MIGRATIONS } from '../../src/store/migrations.ts';
import { setUp } from '../support/coppice.ts';
import { dumpHome } from './dump-home.ts';

const FIXTURES = new URL('../fixtures/homes/', import.meta.url);
const releases = readdirSync(FIXTURES).flatMap((name) => name.match(/^(.+)\.sql$/)?.[1] ?? []);

async function restore(release, agents) {
  // The workspace has moved, so the scripted server would not know its own signatures.
  const coppice = await setUp({ agents, files: { 'a.txt': 'beta\n' }, strict: false });
  const read = (name) => readFileSync(new URL(name, FIXTURES), 'utf8').replaceAll('{{ROOT}}', coppice.root);
  mkdirSync(coppice.home);
  new Sqlite(join(coppice.home, 'coppice.db')).exec(read(`${release}.sql`)).close();
  const [crashed, finished] = JSON.parse(read(`${release}.json`));
  return { coppice, crashed, finished };
}

test('the current schema has a fixture', async () => {
  const current = `schema-${MIGRATIONS.length}`;
  if (process.env.WRITE_FIXTURE) {
    for (const [ending, text] of Object.entries(await dumpHome()))
      writeFileSync(new URL(`${current}.${ending}`, FIXTURES), text, { flag: 'wx' });
  }
  expect(readdirSync(FIXTURES), 'Write one with WRITE_FIXTURE=1').toContain(`${current}.sql`);
});

describe.each(releases)('a home written at %s', (release) => {
  test('shows what it showed then', async () => {
    const { coppice, crashed, finished } = await restore(release);
    expect([await coppice.show(crashed.id), await coppice.show(finished.id)]).toMatchObject([crashed, finished]);
  });

  test('resumes its interrupted chat without repeating a step', async () => {
    const { coppice, crashed } = await restore(release, { SLOW: () => 'Slow answer.', CRASHED: () => 'Both are in.' });
    expect(await coppice.resume(crashed.id).exited).toMatchObject({ code: 0, result: 'Both are in.' });
    expect(coppice.requests.map(({ agent, step }) => `${agent} ${step}`)).toEqual(['SLOW 1', 'CRASHED 1']);
    expect(coppice.requests[1].raw).toMatch(/Quick answer\..*Slow answer\./);
  });

  test('takes a follow-up, and undoes an edit', async () => {
    const { coppice, finished } = await restore(release, { WRITER: () => 'Still beta.', FINISHED: () => 'Noted.' });
    const [writer] = finished.children;
    expect((await coppice.cli('send', writer.id, 'And now?')).stdout).toContain('Noted.');
    expect((await coppice.cli('undo', writer.id)).code).toBe(0);
    expect(coppice.read('a.txt')).toBe('alpha\n');
  });
});
