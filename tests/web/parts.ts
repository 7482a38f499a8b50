// The parts of the page, by the roles and names that a user meets them under.
export const button = (within, name) => within.getByRole('button', { name, exact: true });
export const link = (within, name) => within.getByRole('link', { name, exact: true });
export const transcript = (page) => page.getByRole('region', { name: 'Transcript' });
export const row = (page, name) => transcript(page).getByRole('article', { name, exact: true });
export const viewer = (page, name) => page.getByRole('dialog', { name, exact: true });
export const panel = (page) => page.locator('[aria-label=Agents]');
export const sheet = (page) => page.getByRole('alertdialog');
export const box = (page) => page.getByRole('textbox', { name: 'Message' });
export const clipboard = (page) => page.evaluate(() => navigator.clipboard.readText());

export async function send(page, text) {
  await box(page).fill(text);
  await button(page, 'Send').click();
}

export async function openViewer(page, name) {
  await link(row(page, name), name).click();
  await viewer(page, name).waitFor();
  return viewer(page, name);
}

/** On a phone it is a drawer. */
export async function sidebar(page, size) {
  if (size === 'phone') await button(page.getByRole('main'), 'Toggle sidebar').click();
  return page.getByRole('navigation', { name: 'Chats' });
}

export async function choose(page, opener, item) {
  await page.getByRole('button', { name: opener }).click();
  await page.locator('[role^=menuitem]', { hasText: item }).first().click();
}

/** A promise that the test resolves, to hold a scripted reply back. */
export function gate() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, before: (reply) => () => opened.then(() => reply) };
}
