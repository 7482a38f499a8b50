import { expect, test } from 'vitest';
import { eventually, expectAccessible, openPage } from '../support/browser.ts';
import { call } from '../support/coppice.ts';
import { pdf, picture } from '../support/pictures.mjs';
import { startWorkbench } from '../support/server.ts';

test("a record shows the model's pictures, and a share only once its owner says so", async () => {
  const shot = await picture(640, 400).png().toBuffer();
  const files = { 'shot.png': shot, 'spec.pdf': pdf({ text: 'Sales by month', box: true }) };
  const bench = await startWorkbench({ files, agents: { ROOT: [call('read', { path: 'spec.pdf' }), 'They differ.'] } });
  const { id } = await bench.startChat('ROOT: compare @shot.png with the spec');
  await bench.until(id, 'completed');
  const page = await openPage(bench.link(`/chats/${id}`));
  const widthOf = (within, name) =>
    within
      .getByRole('img', { name })
      .first()
      .evaluate((image) => image.naturalWidth);
  await eventually(() => widthOf(page, 'shot.png')).toBe(640);
  await page.getByRole('button', { name: /Read spec.pdf/ }).click();
  await eventually(() => widthOf(page, 'spec.pdf, page 1')).toBe(1400);
  await expectAccessible(page);

  expect(String((await bench.request(`GET /api/chats/${id}/export`)).bytes)).not.toContain(shot.toString('base64'));
  await page.getByRole('main').getByRole('button', { name: 'Chat actions' }).click();
  await page.getByRole('menuitem', { name: 'Share chat' }).click();
  await page.getByRole('checkbox', { name: /Show images/ }).click();
  await eventually(() => widthOf(page.frameLocator('iframe'), 'shot.png')).toBe(640);
  await page.getByRole('button', { name: 'Create link' }).click();
  const url = await page.getByRole('textbox', { name: 'Read-only link' }).inputValue();
  expect(await (await fetch(url)).text()).toContain(shot.toString('base64'));
});
