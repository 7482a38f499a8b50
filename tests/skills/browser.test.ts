import { expect, test } from 'vitest';
import { heard } from '../runtime/driving.ts';
import {
  describeBrowser,
  describeSizes,
  eventually,
  expectAccessible,
  gone,
  openChat,
  openPage,
  shows,
} from '../support/browser.ts';
import { startWorkbench } from '../support/server.ts';
import { file } from './support.ts';

describeSizes('skills, commands and memory', (size) => {
  test('the composer completes a name, and the transcript shows what was typed', async () => {
    const { bench, page } = await openChat({
      size,
      files: {
        '.claude/commands/review.md': file(
          'description: Reviews a <b>change</b>\nargument-hint: [number]',
          'Review $ARGUMENTS by @rules.md',
        ),
        '.claude/skills/preview/SKILL.md': file('description: Shows the page as it will look once it is built', 'x'),
        'rules.md': 'Be kind.',
      },
      agents: { ROOT: ['Hello.', 'Reviewed.'] },
    });
    const transcript = page.getByRole('region', { name: 'Transcript' });
    await shows(transcript, 'Hello.');
    const box = page.getByRole('textbox', { name: 'Message' });
    await box.pressSequentially('/rev');
    await shows(
      page.getByRole('listbox', { name: 'Commands' }),
      /\/review\s+Reviews a <b>change<\/b>\s+\/review-changes.*\/preview/s,
    );
    await expectAccessible(page);
    await box.press('Enter');
    await shows(page.getByText('[number]'));
    await box.pressSequentially('12');
    await page.getByRole('button', { name: 'Send' }).click();
    await shows(transcript, /\/review 12.*Reviewed/s);
    await page.getByRole('button', { name: 'Show its prompt' }).click();
    await shows(transcript, 'Review 12 by');
    expect(heard(bench.requestsOf('ROOT').at(-1))).toContain('Be kind.');
  });

  test('notes are written, read and deleted in Settings', async () => {
    const bench = await startWorkbench({
      files: {
        '.claude/agents/keeper.md': file('name: keeper\ndescription: d\nmemory: project', 'p'),
        '.claude/agent-memory/keeper/habits.md': 'Runs the tests first.',
      },
    });
    const page = await openPage(bench.link('/settings?section=memory'), { size });
    await shows(page.getByRole('region', { name: 'keeper' }), 'Runs the tests first.');
    const chats = page.getByRole('region', { name: 'Chats' });
    const notes = () => eventually(async () => (await bench.api('GET /memory'))[0].notes.map(({ text }) => text));
    await chats.getByRole('button', { name: 'Edit' }).click();
    await page.getByRole('textbox', { name: 'Note' }).fill('Use pnpm.');
    await page.getByRole('button', { name: 'Save' }).click();
    await gone(page.getByRole('dialog'));
    await notes().toEqual(['Use pnpm.']);
    await shows(chats, 'Use pnpm.');
    await expectAccessible(page);
    await chats.getByRole('button', { name: 'Edit' }).click();
    await page.getByRole('button', { name: 'Delete note' }).click();
    await notes().toEqual([]);
  });
});

describeBrowser('a name that is typed in full', () => {
  test('is sent by Enter, unless it needs arguments', async () => {
    const { page } = await openChat({
      files: {
        '.claude/commands/tidy.md': file('description: Tidies', 'Tidy up.'),
        '.claude/commands/fix.md': file('description: Fixes\nargument-hint: <bug>', 'Fix $ARGUMENTS'),
      },
      agents: { ROOT: ['Hello.', 'Tidied.'] },
    });
    const box = page.getByRole('textbox', { name: 'Message' });
    await shows(page.getByText('Hello.'));
    for (const name of ['/tidy', '/fix']) {
      await box.pressSequentially(name);
      await shows(page.getByRole('listbox', { name: 'Commands' }), name);
      await box.press('Enter');
      await shows(page.getByText('Tidied.'));
    }
    expect(await box.inputValue()).toBe('/fix ');
  });
});
