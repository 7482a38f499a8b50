import { expect, test } from 'vitest';
import { bash, edit, write } from '../safety/support.ts';
import {
  describeBrowser,
  describeSizes,
  eventually,
  expectAccessible,
  gone,
  openPage,
  shows,
} from '../support/browser.ts';
import { delegate } from '../support/coppice.ts';
import { picture } from '../support/pictures.mjs';
import { button, choose, link } from '../web/parts.ts';
import { afterFirstTurn } from './support.ts';

const PRICES = Array.from(
  { length: 40 },
  (_, n) => `export const price${n} = (cents: number) => cents * ${n}; // in cents\n`,
).join('');
const region = (within, name) => within.getByRole('region', { name, exact: true });

describeSizes('the changes of a chat', (size) => {
  test('are read, traced to their reasoning, reverted and marked as seen', async () => {
    const [read, change] = edit('src/prices.ts', 'cents * 30;', 'Math.round(cents * 30);');
    const bench = await afterFirstTurn({
      files: {
        'src/prices.ts': PRICES,
        'logo.png': await picture(60, 40).png().toBuffer(),
        'next.png': await picture(80, 40, 'orange').png().toBuffer(),
      },
      agents: {
        ROOT: [
          ...edit('src/prices.ts', 'cents * 1;', 'cents * 100;'),
          delegate('KID'),
          'Done.',
          write('notes.md', '<img src=x>\n'),
          bash('cp next.png logo.png'),
          'Done.',
        ],
        KID: [read, { ...change, text: 'Fractions of a cent must go.' }, 'Done.'],
      },
    });
    const page = await openPage(bench.link(`/chats/${bench.id}`), { size });
    await link(page, 'Changes').click();
    const prices = region(page, 'src/prices.ts');
    await shows(prices, /Main agent · step 2.*cents \* 100/s);
    await shows(prices.locator('mark').first(), '1');
    await prices.locator('[style*=shiki-token-keyword]').first().waitFor();
    await prices.getByRole('button', { name: /^(?!Main).* · step 2/ }).click();
    await shows(region(prices, 'Reasoning'), 'Fractions of a cent must go.');
    await expectAccessible(page);
    if (size === 'desktop') await button(page, 'Show side by side').click();
    await button(prices, '22 more lines').click();
    await shows(prices, 'price6 ');

    await button(prices, 'Revert hunk').first().click();
    await shows(page.getByRole('alert'), 'Reverted a hunk of src/prices.ts.');
    expect(bench.read('src/prices.ts')).toBe(PRICES.replace('cents * 30;', 'Math.round(cents * 30);'));
    await button(page, 'Undo').click();
    await eventually(() => bench.read('src/prices.ts')).toContain('cents * 100;');
    await shows(prices, 'cents * 100;');

    await prices.getByRole('checkbox', { name: 'Seen' }).check();
    await shows(page.getByText('1 file · 1 seen'));
    await bench.turn('Now the logo');
    await shows(region(page, 'logo.png'), /Before · 60 × 40.*After · 80 × 40/s);
    await page.reload();
    await shows(page.getByText('3 files · 1 seen'));
    if (size === 'phone') await button(page, 'Changed files').click();
    await expectAccessible(page);
    await button(page, 'notes.md, added').click();
    await shows(region(page, 'notes.md'), '<img src=x>');
    await choose(page, 'Changes of', 'Since you last looked');
    await shows(page.getByText('2 files', { exact: true }));
    await gone(prices);
    await expectAccessible(page);
  });
});

describeBrowser('a hunk that many steps wrote', () => {
  test('names the first few, and the rest on a click', async () => {
    const steps = Array.from({ length: 8 }, (_, n) => bash(`echo ${n} >> list.txt`));
    const bench = await afterFirstTurn({ files: { 'list.txt': 'List\n' }, agents: { ROOT: [...steps, 'Done.'] } });
    const list = region(await openPage(bench.link(`/chats/${bench.id}?tab=changes`)), 'list.txt');
    await shows(list, /step 6\s*2 more/);
    await button(list, '2 more').click();
    await shows(list, /step 7.*step 8/s);
  });
});
