// Real Chromium on the real server. A test fails on any uncaught error in its pages, or breach of their content policy.
//
//   describeSizes('the chat', (size) => {
//     test('shows the reply', async () => {
//       const { page } = await openChat({ size, agents: { ROOT: ['Done.'] } });
//       await shows(page.getByRole('region', { name: 'Transcript' }), 'Done.');
//       await expectAccessible(page);
//     });
//   });
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { describe, expect, onTestFinished } from 'vitest';
import { LIGHTEST_PATH, launchBrowser, NO_BROWSER } from './chromium.mjs';
import { startWorkbench } from './server.ts';

const require = createRequire(import.meta.url);
const AXE = readFileSync(require.resolve('axe-core/axe.min.js'), 'utf8');

const SIZES = {
  desktop: { viewport: { width: 1360, height: 860 } },
  phone: { viewport: { width: 390, height: 800 }, isMobile: true, hasTouch: true },
};
/** Chromium would start these for each profile, at more cost than the page under test. */
const UNUSED_FEATURES = [
  'WebUIOmniboxPopup',
  'WebUIOmniboxAimPopup',
  'PreloadTopChromeWebUI',
  'SpareRendererForSitePerProcess',
  // This list replaces Playwright's own. These are the ones from it that delay input or use the network.
  'PaintHolding',
  'AimEnabled',
  'HttpsUpgrades',
  'LensOverlay',
  'MediaRouter',
  'NetworkTimeServiceQuerying',
  'OptimizationHints',
  'PreconnectToSearch',
];
const FLAGS = [
  `--disable-features=${UNUSED_FEATURES.join(',')}`,
  // A test's page is gone before optimised code would pay for its compiling.
  '--js-flags=--no-maglev --no-turbofan',
];
/** It only catches hangs. */
const PATIENCE_MS = 30_000;

const skipped = !LIGHTEST_PATH && process.env.CI !== 'true';
if (skipped) process.stderr.write(`Skipping browser tests. ${NO_BROWSER}\n`);

/** One for all the files that this worker runs. */
let browser: ReturnType<typeof launchBrowser> | undefined;

function launch() {
  // Vitest ends a worker with this signal, and Playwright removes its browser and its files on an exit.
  process.once('SIGTERM', () => process.exit());
  return launchBrowser({ executablePath: LIGHTEST_PATH, args: FLAGS, handleSIGTERM: false });
}

/** A suite that needs a browser. Without one it is skipped, or with CI=true it fails. */
export const describeBrowser = describe.skipIf(skipped);

/** The same, once at desktop size and once at phone size. It is for tests that layout or `expectAccessible` can fail. */
export function describeSizes(name, suite) {
  for (const size of Object.keys(SIZES)) describeBrowser(`${name}, on a ${size}`, () => suite(size));
}

/**
 * A page in a browser profile of its own. `init` runs in it before each load, and `expectsBlocked` is for a test of a
 * content policy. The rest are Playwright's options.
 */
export async function openPage(url, { size = 'desktop', init, expectsBlocked, ...options } = {}) {
  browser ??= launch();
  const permissions = ['clipboard-read', 'clipboard-write'];
  const context = await (await browser).newContext({
    ...SIZES[size],
    reducedMotion: 'reduce',
    permissions,
    ...options,
  });
  const problems = [];
  context.setDefaultTimeout(PATIENCE_MS);
  context.on('weberror', (error) => problems.push(error.error().stack));
  if (!expectsBlocked)
    context.on('console', (message) => /Content Security Policy/.test(message.text()) && problems.push(message.text()));
  onTestFinished(async () => {
    await context.close();
    expect(problems).toEqual([]);
  });
  if (init) await context.addInitScript(init);
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

/** Starts a workbench with these options, and opens a chat whose first message is `ROOT`. */
export async function openChat({ size, init, settings, ...options }) {
  const bench = await startWorkbench(options);
  const chat = await bench.startChat('ROOT', settings);
  return { bench, chat, page: await openPage(bench.link(`/chats/${chat.id}`), { size, init }) };
}

/** `expect` on a value that the page will come to have. */
export const eventually = (read) => expect.poll(read, { timeout: PATIENCE_MS, interval: 30 });

/** Waits until the element is visible and its text has this string or pattern. */
export async function shows(locator, text) {
  await locator.waitFor();
  if (text) await eventually(() => locator.innerText()).toMatch(text);
}

/** The text that a search has marked, where the user can see it. */
export const marksInView = (page) =>
  eventually(() =>
    page.evaluate(() =>
      [...(CSS.highlights.get('match') ?? [])]
        .filter((range) => {
          const { x, y, height } = range.getClientRects()[0] ?? {};
          return height && document.elementFromPoint(x + 1, y + height / 2)?.contains(range.startContainer);
        })
        .map(String),
    ),
  );

export const gone = (locator) => locator.waitFor({ state: 'hidden' });
export const focused = (locator) =>
  eventually(() => locator.evaluate((element) => element.matches(':focus'))).toBe(true);

/** No serious or critical axe finding, and nothing wider than the screen. */
export async function expectAccessible(page) {
  await page.waitForFunction(() =>
    document.getAnimations().every((animation) => !(animation instanceof CSSTransition)),
  );
  // Loading axe costs as much as a scan, so a page does it once.
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(AXE);
  const violations = await page.evaluate(
    async () => (await window.axe.run({ resultTypes: ['violations'] })).violations,
  );
  const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
  expect(
    serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}\n${node.failureSummary}`)),
  ).toEqual([]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(
    page.viewportSize().width,
  );
}
