import { mkdir, mkdtemp, realpath, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { App } from '../../app/types.ts';
import { FIX_TASK, SHOP_FILES, TEST_COMMAND } from '../../models/demo/shop.ts';
import type { Overrides } from '../../protocol/settings.ts';
import { Git } from '../../tools/checkout/git.ts';

/** These beat the user's own settings, which could otherwise derail the script, or hand a part to a paid model. */
const SETTINGS: Overrides = {
  model: 'demo',
  mode: 'chat',
  permissions: 'workspace',
  'agents.general.model': 'inherit',
  'checkout.wholeChat': false,
  // Where there is no sandbox, every other command asks.
  allow: [`bash(${TEST_COMMAND} *)`, 'bash(rm src/*)', 'bash(true)'],
};

/** Makes the scratch project, and gives the chat to start in it. */
export async function prepareDemo(app: App): Promise<{ folder: string; text: string; settings: Overrides }> {
  const folder = await realpath(await mkdtemp(join(app.env.TMPDIR || tmpdir(), 'coppice-demo-')));
  for (const [path, content] of Object.entries(SHOP_FILES)) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), content);
  }
  const git = new Git(app.services, folder);
  await git.run(['init']);
  await git.run(['add', '--force', '.']);
  await git.run(['commit', '--no-gpg-sign', '--message', 'A shop with three bugs']);
  // A chat cannot unset a setting, so the user's set-up command gives way to one that does nothing.
  const noSetup = app.settings().get('checkout.setup') ? { 'checkout.setup': 'true' } : {};
  return { folder, text: FIX_TASK, settings: { ...SETTINGS, ...noSetup } };
}
