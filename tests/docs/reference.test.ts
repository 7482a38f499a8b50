import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { apiPage, commandsPage, withSettings } from '../../scripts/reference.mjs';

test.each([
  ['commands', commandsPage],
  ['api', apiPage],
  ['settings', () => withSettings(readFileSync(new URL('../../docs/reference/settings.md', import.meta.url), 'utf8'))],
])('docs/reference/%s.md is as `npm run docs` writes it', async (name, write) => {
  await expect(await write()).toMatchFileSnapshot(`../../docs/reference/${name}.md`);
});
