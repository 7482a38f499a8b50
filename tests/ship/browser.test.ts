import { expect, test } from 'vitest';
import { AWAIT_DEV_SERVER, VITE_SERVER, VITE_SETTINGS } from '../network/support.ts';
import { bash, edit, heard } from '../safety/support.ts';
import { describeSizes, eventually, expectAccessible, gone, openPage, shows } from '../support/browser.ts';
import { button, link, viewer } from '../web/parts.ts';
import { receiveFeedback, withRemote } from './support.ts';

const main = (price, note = '') =>
  `const price = ${price};\ndocument.querySelector('h1').textContent = price + ' cents';\n\n// The end\n${note}`;
const region = (within, name) => within.getByRole('region', { name, exact: true });

describeSizes('from a task to a pull request', (size) => {
  test('by a comment, a fix, a preview, a commit and a push', async () => {
    const bench = await withRemote({
      files: {
        '.gitignore': 'node_modules\n.vite\n',
        'index.html': '<html lang="en"><title>Shop</title><h1></h1><script type="module" src="/main.js"></script>',
        'main.js': main(0),
        'lint.sh': 'true\n',
      },
      agents: {
        'Set the price': [
          ...edit('main.js', '= 0', '= 12'),
          ...edit('lint.sh', 'true', 'node --check main.js'),
          'The shop now has a price, and the lint script checks the syntax.',
          ...edit('main.js', '= 12', '= 1200'),
          bash(VITE_SERVER, { background: true }),
          bash(AWAIT_DEV_SERVER),
          'It is in cents now.',
          'Price the shop in cents\n\nWhole numbers add up exactly.',
          'I will look into those.',
        ],
      },
    });
    const { git, remote, github } = bench;
    bench.script('.git/hooks/pre-commit', 'sh lint.sh');
    bench.script('../origin.git/hooks/pre-receive', 'echo "Pushes are frozen"; exit 1');
    bench.put('main.js', main(0, '// My own note\n'));
    git('add', 'main.js');
    const chat = await bench.chat('Set the price', VITE_SETTINGS);
    const page = await openPage(bench.link(`/chats/${chat.id}`), { size });

    await link(page, 'Changes').click();
    await button(region(page, 'main.js'), 'Comment on line 1').last().click();
    await page.getByRole('textbox', { name: 'Comment on line 1' }).fill('This should be in cents.');
    await page.keyboard.press('Control+Enter');
    await button(page, 'Send 1 comment').waitFor();
    await button(page, 'Send 1 comment').click();
    await button(page, 'Send to the chat').click();
    await shows(region(page, 'main.js'), /lines changed.*= 1200;/s);
    await bench.until(chat.id, 'completed');
    expect(heard(bench, 'Set the price')).toMatch(/const price = 12;.*This should be in cents/s);

    if (size === 'phone') await button(page, '1 background task').click();
    await button(page, 'Preview 3000').click();
    await shows(page.frameLocator('iframe').getByRole('heading'), '1200 cents');
    await expectAccessible(page);
    if (size === 'phone') await page.keyboard.press('Escape');

    await button(page, 'Ship').click();
    const ship = viewer(page, 'Ship');
    await shows(ship.getByRole('alert'), /changed what your git hooks run.*lint\.sh/s);
    const message = ship.getByLabel('Commit message');
    expect(await message.inputValue()).toMatch(/^Set the price\n\nThe shop now has a price/);
    expect(await button(ship, 'Commit 2 files').isDisabled()).toBe(true);
    await expectAccessible(page);
    await button(ship, 'Have the agent write it').click();
    await eventually(() => message.inputValue()).toMatch(/^Price the shop in cents/);
    await ship.getByRole('checkbox', { name: 'I have read these changes' }).check();
    await button(ship, 'New branch').click();
    await page.keyboard.press('Enter');
    await shows(region(ship, 'Branch').getByRole('status'), 'price-the-shop-in-cents');
    await button(ship, 'Commit 2 files').click();
    await shows(region(ship, 'Commit'), /Committed \w{7} · Nothing left/);

    await button(ship, 'Push').click();
    await shows(region(ship, 'Push').getByRole('alert'), /Nothing was pushed.*Pushes are frozen/s);
    await expectAccessible(page);
    bench.script('../origin.git/hooks/pre-receive', 'true');
    await button(ship, 'Push').click();
    await button(ship, 'Open pull request').waitFor();
    expect(`${remote('show', 'price-the-shop-in-cents:main.js')}\n`).toBe(main(1200));
    expect(git('diff', '--cached', '-U0').split('\n').at(-1)).toBe('+// My own note');
    expect(git('status', '--short')).toBe('M  main.js');
    await expectAccessible(page);

    await button(ship, 'Open pull request').click();
    await shows(region(ship, 'Pull request'), '#1 open');
    expect(github.read().pulls).toMatchObject([
      {
        title: 'Price the shop in cents',
        body: 'Whole numbers add up exactly.',
        headRefName: 'price-the-shop-in-cents',
      },
    ]);
    github.change(receiveFeedback);
    await button(ship, 'Refresh').click();
    await shows(region(ship, 'Pull request'), /1 passed, 2 failed, 1 pending.*<img src=x>/s);
    await ship.getByRole('checkbox', { name: 'visitor' }).uncheck();
    await expectAccessible(page);
    await button(ship, 'Send 3 to the agent').click();
    await gone(ship);
    await eventually(() => heard(bench, 'Set the price')).toMatch(/Expected 1200, got 12.*Name this constant/s);
    expect(heard(bench, 'Set the price')).not.toContain('visitor');
  });
});
