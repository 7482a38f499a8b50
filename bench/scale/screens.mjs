import { setTimeout as sleep } from 'node:timers/promises';
import { launchBrowser } from '../../tests/support/chromium.mjs';

const SETTINGS = ['General', 'Providers', 'Agents', 'Limits', 'Permissions', 'Notifications', 'Workers', 'Devices'];

/** Each screen, from a page load until its content shows. */
export async function screens(time, { api: { link, request }, chats: { wide, child } }) {
  const shared = new URL((await request(`/chats/${wide}/share`, 'PUT', {})).link.url).pathname;
  const answer = (page) => page.getByText('Done.', { exact: true });
  const result = (page) => page.getByText('Read.', { exact: true });
  const heading = (name) => (page) => page.getByRole('heading', { name });
  const all = {
    'new chat': ['/', (page) => page.locator('a[href^="/chats/"]')],
    chat: [`/chats/${wide}`, answer],
    'side panel': [`/chats/${wide}?view=${child}`, result],
    'sub-agent': [`/chats/${wide}/agents/${child}`, result],
    timeline: [`/chats/${wide}?tab=timeline`, (page) => page.getByRole('group', { name: 'Lanes' }).getByText('Task 0')],
    'shared chat': [shared, answer],
    traces: ['/traces?search=w30', (page) => page.locator('mark')],
    overview: ['/overview', (page) => page.getByText(/^Today/)],
    routines: ['/routines', heading('Routines')],
    ...Object.fromEntries(
      SETTINGS.map((name) => [`settings, ${name}`, [`/settings?section=${name.toLowerCase()}`, heading(name)]]),
    ),
  };
  const browser = await launchBrowser();
  try {
    const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
    for (const [name, [path, landmark]] of Object.entries(all)) {
      await time(`Screen: ${name}`, async () => {
        await page.goto(link(path));
        // Playwright's own wait backs off to half a second.
        for (const deadline = Date.now() + 15_000; !(await landmark(page).count()); await sleep(10)) {
          if (Date.now() > deadline) throw new Error(`${name} shows only: ${await page.innerText('body')}`);
        }
      });
    }
  } finally {
    await browser.close();
  }
}
