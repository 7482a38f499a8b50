// Features that show or change what chats have left behind. A row has a cell for each interface that has the feature.
import assert from 'node:assert';
import { range } from '../page.mjs';
import { api, browser, chat, cli, library } from './cells.mjs';
import { openEditor, until } from './clients.mjs';
import { ANSWER, bash, call } from './site.mjs';
import { SET_UP } from './turns.mjs';

const REWIND = 'Rewind to before this message';
const CHECK = 'sh check.sh';
const culprit = (steps) => Math.ceil(steps * 0.62);
const lines = (count, make) => range(count).map(make).join('\n');

/** Each step changes one line of the same file, which is the worst case for blame. Every tenth is a command. */
const longChat = {
  sizes: [10, 1000],
  unit: 'steps',
  plays: (steps) => ({
    Go: range(steps).map((n) => {
      const [old, now] = [`Line ${n}.`, `Line ${n} is ${n + 1 === culprit(steps) ? 'broken' : 'new'}.`];
      return n % 10 === 9
        ? bash(`sed -i '${n + 1}s/.*/${now}/' long.txt`)
        : call('edit', { path: 'long.txt', old, new: now });
    }),
    Again: [bash('sed -i s/value/again/ part0/module1/file2?.ts')],
  }),
  async prepare(site) {
    site.write(
      'long.txt',
      lines(2000, (n) => `Line ${n}.`),
    );
    site.write('check.sh', '! grep -q broken long.txt');
    await site.start('Go!');
    await site.cli('send', 'CHAT', 'Again!');
  },
  rows: [
    {
      name: 'Opening a chat',
      shows: () => /Again!.*All is well/s,
      cli: cli('show CHAT --transcript'),
      chat: (site) => site.terminal('--resume', 'CHAT'),
      api: api('GET /agents/CHAT/record'),
      browser: browser('/chats/CHAT'),
      acp: (site) => site.acp('session/load', { sessionId: site.chatId }),
    },
    {
      name: 'History',
      shows: () => /long\.txt/,
      cli: cli('history --steps'),
      api: api('GET /agents/CHAT/history'),
      library: library('history'),
    },
    {
      name: "One step's diff",
      shows: () => /Line 4 is new|again = 20/,
      cli: cli('diff CHAT --step 5'),
      api: api('GET /agents/CHAT/step?step=5'),
      browser: browser('/chats/CHAT', /sed -i s\/value/, 'Changes of this step'),
      library: library('step', 5),
    },
    {
      name: 'Blame',
      shows: (steps) => new RegExp(`"step": ?${steps},`),
      cli: cli('blame long.txt --json'),
      api: api('GET /blame?folder=FOLDER&file=long.txt'),
      library: (site) => site.library.blame('long.txt'),
    },
    {
      name: "A much edited file's hunks and authors",
      shows: () => /Line 4\./,
      api: api('GET /chats/CHAT/review/diff?path=long.txt'),
      browser: browser('/chats/CHAT', 'Changes'),
    },
    {
      name: 'Rewinding the last turn',
      shows: () => /Rewound|"done":true/,
      after: api('POST /chats/CHAT/rewind/undo'),
      cli: cli('rewind --turn 2'),
      chat: chat('/rewind 2', /What goes back/),
      api: api('POST /agents/CHAT/rewind', { turn: 2 }),
      browser: browser('/chats/CHAT', REWIND, 'Rewind'),
      library: library('rewind', { turn: 2 }),
    },
    {
      name: 'Rewinding every step',
      shows: () => /Rewound|"done":true/,
      after: api('POST /chats/CHAT/rewind/undo'),
      cli: cli('rewind --turn 1'),
      chat: chat('/rewind 1', /What goes back/),
      api: api('POST /agents/CHAT/rewind', { turn: 1 }),
      async browser(site) {
        await site.browse('/chats/CHAT');
        const transcript = site.page.getByRole('region', { name: 'Transcript' });
        await transcript.hover();
        const first = transcript.locator('.group', { hasText: 'Go!' }).getByRole('button', { name: REWIND });
        await until(async () => {
          await site.page.mouse.wheel(0, -100_000);
          await transcript.getByText('Load earlier entries').evaluateAll(([button]) => button?.click());
          return first.count();
        }, /1/);
        await first.dispatchEvent('click');
        await site.click('Rewind');
        return site.shown();
      },
      library: library('rewind', { turn: 1 }),
    },
    {
      name: 'Bisect',
      repeat: 1,
      shows: (steps) => new RegExp(`Step ${culprit(steps)} broke`),
      cli: (site) => site.cli('bisect', '--check', CHECK),
      chat: chat(`/bisect ${CHECK}`),
      api: api('POST /agents/CHAT/bisect', { check: CHECK }),
      async browser(site) {
        await site.browse('/chats/CHAT');
        await site.page.getByRole('button', { name: 'Chat actions' }).click();
        await site.click('Bisect a failure');
        await site.page.getByRole('textbox', { name: 'Command that fails now' }).fill(CHECK);
        await site.click('Bisect');
        return site.shown();
      },
      library: library('bisect', { check: CHECK }),
    },
    {
      name: 'What fills the window',
      shows: () => /Prompt and tools/,
      chat: chat('/context'),
      api: api('GET /agents/CHAT/context'),
      browser: browser('/chats/CHAT', /^Context:/),
    },
    {
      name: 'Compaction',
      shows: () => /Compacted the conversation/,
      async before(site) {
        site.original ??= site.chatId;
        site.chatId = (await site.api(`POST /chats/${site.original}/fork`)).id;
      },
      cli: cli('send CHAT /compact'),
      chat: (site) => site.terminal('--resume', 'CHAT', '/compact'),
      async api(site) {
        await site.api('POST /chats/CHAT/commands', { type: 'message', agent: site.chatId, text: '/compact' });
        return site.settled(site.chatId);
      },
      browser: (site) => site.submit('/chats/CHAT', '/compact all'),
      async acp({ acp, chatId: sessionId, startClock }) {
        await acp('session/load', { sessionId });
        startClock();
        return acp('session/prompt', { sessionId, prompt: [{ type: 'text', text: '/compact' }] });
      },
      library: async (site) => (await site.library.resume(site.chatId, '/compact')).done,
    },
  ],
};

export const rename = (files) => bash(`git ls-files | head -${files} | xargs sed -i s/value/renamed/`);
export const inRepository = { sizes: [3, 2000], unit: 'changed files', files: (size) => 100 + 5 * size };

const changedFiles = ({ git }) => git('diff', '--name-only').split('\n').length - 1;

/** Each commit needs a chat whose changes are not committed yet. */
async function changeAnew(site) {
  site.git('reset', '-q', '--hard', 'start');
  await site.start('Go!');
}

const wideChange = {
  ...inRepository,
  plays: (files) => ({ Go: [rename(files)], Delegate: [call('delegate', { prompt: 'Go!' })] }),
  async prepare(site) {
    site.git('tag', 'start');
    await site.start('Go!');
  },
  rows: [
    {
      name: 'What needs me',
      shows: () => /Ready for review|"review"/,
      api: api('GET /overview'),
      browser: browser('/overview'),
    },
    {
      name: "A chat's changes",
      shows: () => /renamed = 0/,
      cli: cli('diff CHAT'),
      chat: (site) => site.command('/diff', undefined, /changed [\d,]+ files/),
      api: api('GET /agents/CHAT/changes'),
      browser: browser('/chats/CHAT', 'Changes'),
    },
    {
      name: 'Opening Ship',
      shows: () => /files to commit|"drafts"/,
      api: api('GET /chats/CHAT/ship'),
      browser: browser('/chats/CHAT?tab=changes', 'Ship'),
    },
    {
      name: 'Committing',
      shows: () => /Committed \w{7}|"commit"/,
      before: changeAnew,
      async api(site) {
        const { upTo, files } = await site.api('GET /chats/CHAT/ship');
        site.startClock();
        return site.api('POST /chats/CHAT/ship/commit', {
          upTo,
          message: 'Rename',
          paths: files.map(({ path }) => path),
        });
      },
      browser: browser('/chats/CHAT?tab=changes', 'Ship', 'Tick all', /^Commit [\d,]+ files/),
    },
    {
      name: 'Undo',
      shows: () => /file0\.ts/,
      before: changeAnew,
      after: (site) => assert.equal(changedFiles(site), 0),
      cli: cli('undo CHAT'),
      api: api('POST /agents/CHAT/undo'),
      // The button is on a sub-agent's page.
      async browser(site) {
        site.git('reset', '-q', '--hard', 'start');
        await site.start('Delegate!');
        const { id } = (await site.api('GET /chats/CHAT/agents')).find(({ parentId }) => parentId);
        await site.browse(`/chats/CHAT/agents/${id}`, 'Changes', 'Undo');
        return site.shown(/files changed\s*undone/);
      },
    },
  ],
};

const wideCheckout = {
  ...inRepository,
  plays: (files) => ({ Go: [rename(files)] }),
  prepare: (site) => site.start('Go!', { settings: { 'checkout.wholeChat': true } }),
  rows: [
    {
      name: 'Merging a checkout',
      shows: () => /file0\.ts/,
      async after(site) {
        assert.equal(changedFiles(site), site.size);
        await site.api('POST /agents/CHAT/undo');
      },
      cli: cli('merge CHAT'),
      chat: chat('/merge', /Enter chooses/, /Merged the work.*file0\.ts/s),
      api: api('POST /agents/CHAT/merge'),
      async browser(site) {
        await site.browse('/chats/CHAT');
        await site.page.getByRole('tab', { name: 'Changes' }).click();
        await site.click('Merge');
        return site.shown(/files changed\s*merged/);
      },
    },
  ],
};

const setUp = {
  sizes: [10, 500],
  unit: 'of each kind',
  settings: () => ({ 'memory.enabled': true }),
  async prepare(site, size) {
    for (const kind of ['instructions', 'skills', 'commands', 'rules', 'notes']) SET_UP[kind](site, size);
    for (const kind of ['hooks', 'servers', 'plugins']) await SET_UP[kind](site, Math.ceil(size / 25));
  },
  rows: [
    {
      name: 'Listing the set-up',
      shows: () => /task-0/,
      cli: cli('setup'),
      chat: chat('/setup'),
      api: api('GET /setup'),
      browser: browser('/settings?section=setup&folder=FOLDER'),
    },
    {
      name: 'Completing a command',
      shows: () => /do-1/,
      async chat(site) {
        const { shows, type } = site.inTerminal('chat');
        await shows(/mock/);
        type('/do');
        return shows();
      },
      api: api('GET /projects/commands'),
      acp: (site) => site.acp('session/new').then(site.acpUpdates),
      async browser(site) {
        await site.browse('/');
        await site.page.getByRole('textbox', { name: 'Message' }).clear();
        site.startClock();
        await site.page.keyboard.insertText('/do');
        return site.shown();
      },
    },
    {
      name: 'Listing notes',
      shows: () => /note1/,
      api: api('GET /memory'),
      browser: browser('/settings?section=memory&folder=FOLDER'),
    },
    {
      name: 'Listing MCP servers',
      shows: () => /s0/,
      cli: cli('mcp list'),
      api: api('GET /mcp/servers'),
      browser: browser('/settings?section=mcp&folder=FOLDER'),
    },
    { name: 'Adding a plugin', shows: () => /plugin0/, cli: cli('add ../plugin0') },
  ],
};

const routines = {
  sizes: [2, 300],
  unit: 'routines',
  async prepare(site, size) {
    for (const n of range(size))
      site.routine = await site.api('POST /routines', { name: `daily${n}`, prompt: 'Go!', schedule: '0 9 29 2 *' });
  },
  rows: [
    {
      name: 'Listing routines',
      shows: () => /daily1/,
      cli: cli('routine list'),
      api: api('GET /routines'),
      browser: browser('/routines'),
    },
    {
      name: 'Running a routine',
      shows: () => new RegExp(ANSWER),
      cli: cli('routine run daily1'),
      api: async (site) => site.settled((await site.api(`POST /routines/${site.routine.id}/runs`)).id),
      async browser(site) {
        await site.browse('/routines');
        const card = site.page.getByRole('region', { name: 'daily0', exact: true });
        const newest = () => card.getByRole('link').evaluateAll((runs) => runs[0]?.href.split('/').at(-1) ?? '');
        await card.waitFor();
        const earlier = await newest();
        site.startClock();
        await card.getByRole('button', { name: 'Run now' }).dispatchEvent('click');
        return site.settled(await until(newest, new RegExp(`^(?!${earlier}$)`)));
      },
    },
  ],
};

const resultSchema = JSON.stringify({ type: 'array', items: { required: ['id', 'verdict'] } });
const checkedAnswer = {
  sizes: [3, 3000],
  unit: 'items',
  plays: (size) => ({ Go: [{ text: JSON.stringify(range(size).map((id) => ({ id, verdict: ANSWER }))) }] }),
  rows: [
    {
      name: 'An answer by a schema',
      shows: (size) => new RegExp(`id\\W+${size - 1}\\b`),
      cli: cli(`run --schema ${resultSchema} Go!`),
      chat: (site) => site.terminal('--schema', resultSchema, 'Go!'),
      api: (site) => site.start('Go!', { settings: { resultSchema } }),
      async acp(site) {
        const { request, close } = await openEditor(site, '--schema', resultSchema);
        site.leftovers.push(close);
        site.startClock();
        const { sessionId } = await request('session/new');
        return request('session/prompt', { sessionId, prompt: [{ type: 'text', text: 'Go!' }] });
      },
      library: async (site) => (await site.library.run('Go!', { resultSchema })).done,
    },
  ],
};

const ADDRESS = /http:\/\/(127\.0\.0\.1|localhost):\d+(?=\D)/;
const pageIn = async (output) => (await fetch(ADDRESS.exec(output)[0])).text();

/** The page says so once all of its scripts have loaded. */
const preview = {
  sizes: [3, 300],
  unit: 'scripts',
  plays: () => ({
    Go: [
      bash('python3 -m http.server 3000 --bind 127.0.0.1', { background: true }),
      bash('until curl -so /dev/null --noproxy "*" localhost:3000; do sleep 0.05; done'),
    ],
  }),
  async prepare(site, size) {
    for (const n of range(size)) site.write(`${n}.js`, 'window.count = (window.count ?? 0) + 1;');
    const scripts = lines(size, (n) => `<script src="${n}.js"></script>`);
    site.write('index.html', `<body>${scripts}<script>document.body.append('Loaded ' + count)</script>`);
    await site.start('Go!');
  },
  rows: [
    {
      name: "An agent's ports",
      shows: () => /3000/,
      cli: cli('ports'),
      chat: chat('/jobs', undefined, /Open port 3000/),
      api: async (site) => site.api(`GET /chats/CHAT/jobs/${(await site.api('GET /chats/CHAT/jobs'))[0].id}/ports`),
      async browser(site) {
        await site.browse('/chats/CHAT');
        return site.shown(/Preview\W*3000/);
      },
    },
    {
      name: 'Forwarding a port',
      shows: () => /Loaded/,
      cli: async (site) => pageIn(await site.inTerminal('forward', '3000').shows(ADDRESS)),
      chat: async (site) => pageIn(await site.command('/jobs', /Open port 3000/, ADDRESS)),
      async api(site) {
        const [{ id }] = await site.api('GET /chats/CHAT/jobs');
        return pageIn(`${(await site.api(`POST /chats/CHAT/jobs/${id}/forward`, { port: 3000 })).url}\n`);
      },
      async browser(site) {
        const opened = site.page.context().waitForEvent('page');
        await site.browse('/chats/CHAT', 'Open port 3000 in a tab');
        const tab = await opened;
        site.leftovers.push(() => tab.close());
        return pageIn(tab.url());
      },
    },
    {
      name: 'A preview',
      shows: (size) => new RegExp(`Loaded ${size}`),
      async browser(site) {
        await site.browse('/chats/CHAT', 'Preview 3000');
        return site.page.frameLocator('iframe').getByText('Loaded').innerText();
      },
    },
  ],
};

export const VIEWS = [longChat, wideChange, wideCheckout, setUp, routines, checkedAnswer, preview];
