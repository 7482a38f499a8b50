import { join } from 'node:path';
import { expect, test } from 'vitest';
import { exampleIn } from '../docs/examples.ts';
import { heard, inRepository, write } from '../safety/support.ts';
import { BIN, call } from '../support/coppice.ts';
import { REVIEWER, threads, verdict } from './support.ts';

test("the manual's examples run as written, in a folder inside a repository", async () => {
  const coppice = await inRepository({
    files: { 'app/Makefile': 'all:' },
    agents: {
      'Add a short README': ['There is no folder.'],
      'Add a CONTRIBUTING': ['1. Write it.'],
      'Write hello': [write('hello.sh', 'echo hello\n'), 'Done.'],
      [REVIEWER]: [verdict('met')],
      'How is this project': [threads('BUILD', 'TESTS'), 'With make [[1]](Makefile).'],
      BUILD: [call('read', { path: 'Makefile' }), 'With make.'],
      TESTS: ['There are none.'],
    },
  });
  const alias = `coppice() { "${process.execPath}" "${BIN}" "$@"; }`;
  const codes = [];
  for (const mode of ['Swarm', 'Plan', 'Goal', 'Deep research']) {
    const example = exampleIn('modes', mode);
    const options = { command: ['sh', '-c'], cwd: join(coppice.workspace, 'app') };
    codes.push((await coppice.start([`${alias}\n${example}`], options).exited).code);
  }
  expect(codes).toEqual([0, 3, 0, 0]);
  expect(heard(coppice, REVIEWER)).toMatch(
    /output\.\]\n\n# Changed files\nhello\.sh\n[\s\S]*b\/hello\.sh[\s\S]*\+echo hello/,
  );
  expect(coppice.read('app/report.md')).toBe('With make [[1]](Makefile).\n\n## Sources\n\n- [1] Makefile\n');
});
