// From a chat's changes to a pull request. The remote is a bare repository, and `gh` is the tests' stand-in.
import assert from 'node:assert';
import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { range } from '../page.mjs';
import { api, browser } from './cells.mjs';
import { ANSWER } from './site.mjs';
import { inRepository, rename } from './views.mjs';

const GH = fileURLToPath(new URL('../../tests/ship/gh.mjs', import.meta.url));
const CHANGES = '/chats/CHAT?tab=changes';
const COMMENTS = '/chats/CHAT/review/comments';
const FILE = 'part0/module0/file0.ts';

const comment = (path, text) => ({ path, side: 'new', line: 1, endLine: 1, text });

/** A new chat, with an unsent comment in each file that it has changed. */
async function commentAnew(site) {
  site.git('reset', '-q', '--hard');
  await site.start('Rename!');
  const { files } = await site.api('GET /chats/CHAT/review');
  site.comments = [];
  for (const n of range(site.size))
    site.comments.push((await site.api(`POST ${COMMENTS}`, comment(files[n].path, `Go! Note ${n}.`))).id);
}

const commented = {
  sizes: [2, 200],
  unit: 'comments',
  files: (size) => 100 + size,
  plays: (size) => ({ Rename: [rename(size), { text: 'Renamed.' }] }),
  sends: (size) => `Note ${size - 1}.`,
  rows: [
    {
      name: 'Adding a review comment',
      shows: () => /One more/,
      before: commentAnew,
      after: async (site) => assert.equal((await site.api(`GET ${COMMENTS}`)).length, site.size + 1),
      api: api(`POST ${COMMENTS}`, comment(FILE, 'One more')),
      async browser({ browse, page, shown, size, startClock }) {
        await browse(CHANGES);
        const named = { name: 'Comment on line 1', exact: true };
        await page.getByRole('region', { name: FILE }).getByRole('button', named).last().click();
        await page.getByRole('textbox', named).fill('One more');
        startClock();
        await page.keyboard.press('Control+Enter');
        return shown(new RegExp(`Send ${size + 1} comments`));
      },
    },
    {
      name: 'Sending review comments',
      shows: () => new RegExp(ANSWER),
      before: commentAnew,
      async api(site) {
        await site.api(`POST ${COMMENTS}/send`, { comments: site.comments, to: 'chat' });
        return site.settled(site.chatId);
      },
      async browser(site) {
        await site.browse(CHANGES, `Send ${site.size} comments`, 'Send to the chat');
        await site.shown(new RegExp(`(?<!Send )${site.size} comments`));
        return site.settled(site.chatId);
      },
    },
  ],
};

/** The remote has only `main`, and no pull request. */
function resetRemote({ base, git, write }) {
  rmSync(join(base, 'origin.git'), { recursive: true, force: true });
  git('init', '-q', '--bare', '-b', 'main', '../origin.git');
  git('push', '-q', 'origin', 'main');
  git('fetch', '-q', '--prune');
  write('../github.json', { pulls: [] });
}

const committed = {
  ...inRepository,
  env: (base) => ({ PATH: `${join(base, 'bin')}:${process.env.PATH}`, FAKE_GH: join(base, 'github.json') }),
  plays: (files) => ({ Go: [rename(files)] }),
  async prepare(site) {
    site.write('../bin/gh', `#!/bin/sh\nexec '${process.execPath}' '${GH}' "$@"\n`);
    chmodSync(join(site.base, 'bin/gh'), 0o755);
    site.git('remote', 'add', 'origin', join(site.base, 'origin.git'));
    resetRemote(site);
    await site.start('Go!');
    const { upTo, files } = await site.api('GET /chats/CHAT/ship');
    await site.api('POST /chats/CHAT/ship/branch', { upTo, name: 'rename' });
    await site.api('POST /chats/CHAT/ship/commit', { upTo, message: 'Rename', paths: files.map(({ path }) => path) });
  },
  rows: [
    {
      name: 'Pushing',
      shows: () => /has every commit|"isPushed":true/,
      before: resetRemote,
      after: ({ git }) => assert.equal(git('-C', '../origin.git', 'rev-parse', 'rename'), git('rev-parse', 'HEAD')),
      async api(site) {
        const { upTo, head } = await site.api('GET /chats/CHAT/ship');
        site.startClock();
        await site.api('POST /chats/CHAT/ship/push', { upTo, head });
        return site.api('GET /chats/CHAT/ship');
      },
      browser: browser(CHANGES, 'Ship', 'Push'),
    },
    {
      name: 'Opening a pull request',
      shows: () => /#1 open|pull\/1/,
      before(site) {
        resetRemote(site);
        site.git('push', '-q', '-u', 'origin', 'rename');
      },
      after: ({ env }) => assert.equal(JSON.parse(readFileSync(env.FAKE_GH)).pulls[0].headRefName, 'rename'),
      api: api('POST /chats/CHAT/ship/pull-request', { title: 'Rename', body: 'A better name.' }),
      browser: browser(CHANGES, 'Ship', 'Open pull request'),
    },
  ],
};

export const SHIPPING = [commented, committed];
