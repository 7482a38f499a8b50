// Finds and starts the installed Chrome or Chromium, for tests, benchmarks and screenshots.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable', 'chrome'];
const ON_MAC = ['Google Chrome', 'Chromium'].map((name) => `/Applications/${name}.app/Contents/MacOS/${name}`);
const onPath = (process.env.PATH ?? '').split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)));

export const BROWSER_PATH = process.env.CHROME_PATH || [...onPath, ...ON_MAC].find(existsSync);
export const NO_BROWSER = 'No Chrome or Chromium was found. Install one, or set CHROME_PATH to its program.';

export function launchBrowser(args = []) {
  if (!BROWSER_PATH) throw new Error(NO_BROWSER);
  return chromium.launch({ executablePath: BROWSER_PATH, args });
}
