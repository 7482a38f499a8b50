// Finds and starts the installed Chrome or Chromium, for tests, benchmarks and screenshots.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable', 'chrome'];
const ON_MAC = ['Google Chrome', 'Chromium'].map((name) => `/Applications/${name}.app/Contents/MacOS/${name}`);
const SHELL_NAMES = ['chromium-headless-shell', 'chrome-headless-shell'];
const onPath = (names) =>
  (process.env.PATH ?? '').split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));

const BROWSER_PATH = process.env.CHROME_PATH || [...onPath(NAMES), ...ON_MAC].find(existsSync);
/** The headless shell is the same engine without the browser's own windows, which cost much for each profile. */
export const LIGHTEST_PATH = process.env.CHROME_PATH || (onPath(SHELL_NAMES).find(existsSync) ?? BROWSER_PATH);
export const NO_BROWSER = 'No Chrome or Chromium was found. Install one, or set CHROME_PATH to its program.';

export function launchBrowser({ executablePath = BROWSER_PATH, ...options } = {}) {
  if (!executablePath) throw new Error(NO_BROWSER);
  return chromium.launch({ executablePath, ...options });
}
