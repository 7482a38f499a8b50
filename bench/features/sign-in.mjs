// An OAuth sign-in to the tests' MCP server, whose user agrees at once.
import assert from 'node:assert';
import { startWikiService } from '../../tests/mcp/wiki-service.mjs';
import { range } from '../page.mjs';
import { api } from './cells.mjs';

export const signIn = {
  sizes: [1, 100],
  unit: 'servers',
  async prepare(site, size) {
    site.wiki = await startWikiService({ oauth: true });
    const others = range(size - 1).map((n) => [`s${n}`, { url: `${site.wiki.url}/${n}` }]);
    site.write('../.coppice/mcp.json', { mcpServers: { ...Object.fromEntries(others), wiki: { url: site.wiki.url } } });
  },
  close: (site) => site.wiki?.close(),
  rows: [
    {
      name: 'Signing in to an MCP server',
      shows: () => /signed in|"done"/i,
      before: api('POST /mcp/servers/wiki/check'),
      async after(site) {
        assert.match(await site.cli('mcp', 'list'), /wiki.*ready/i);
        await site.api('DELETE /mcp/servers/wiki/sign-in');
      },
      async cli(site) {
        const { shows, closed } = site.inTerminal('mcp', 'login', 'wiki');
        await fetch(/http:\S+/.exec(await shows(/http:\S+\s/))[0]);
        await closed;
        return shows();
      },
      async api(site) {
        const { id, url } = await site.api('POST /mcp/servers/wiki/sign-in');
        await fetch(url);
        return site.polled(`GET /mcp/sign-ins/${id}`);
      },
      async browser(site) {
        await site.browse('/settings?section=mcp&folder=FOLDER', 'Sign in');
        await fetch(await site.page.getByRole('link', { name: /^Continue at/ }).getAttribute('href'));
        return site.shown(/signed in/);
      },
    },
  ],
};
