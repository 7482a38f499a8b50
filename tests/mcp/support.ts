import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { startWikiService } from './wiki-service.mjs';

export const WIKI = join(import.meta.dirname, 'wiki.mjs');
export const config = (mcpServers) => JSON.stringify({ mcpServers });

export async function wikiService(options) {
  const wiki = await startWikiService(options);
  onTestFinished(() => void wiki.close());
  return wiki;
}
