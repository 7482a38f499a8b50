// A site's six interfaces. Those that show things bit by bit are watched until they show `site.expected`.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify, stripVTControlCharacters } from 'node:util';
import { client, ndJsonStream } from '@agentclientprotocol/sdk';
import { BIN } from '../home.mjs';

const { createCoppice } = await import(new URL('../../dist/library.cjs', import.meta.url));
const PATIENCE_MS = 120_000;

/** Gives the first text from `look` that matches. */
export async function until(look, pattern) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(10)) {
    const text = await look();
    if (pattern.test(text)) return text;
    if (Date.now() > deadline) throw new Error(`${pattern} is not in: ${String(text).slice(-500)}`);
  }
}

/** Coppice in a pseudo-terminal. It `shows` what has come since the last keys. */
function openTerminal(site, args) {
  const words = [process.execPath, BIN, ...args].map((word) => `'${word}'`).join(' ');
  const line = `stty cols 120 rows 40; echo "pid $$."; exec ${words}`;
  const child = spawn('script', ['-qfec', line, '/dev/null'], { cwd: site.cwd, env: { ...site.env, TERM: 'xterm' } });
  const closed = once(child, 'close');
  let output = '';
  let typedAt = 0;
  child.stdout.setEncoding('utf8').on('data', (text) => {
    output += stripVTControlCharacters(text);
  });
  site.leftovers.push(() => child.exitCode === null && process.kill(Number(/pid (\d+)/.exec(output)[1])) && closed);
  return {
    closed,
    shows: (pattern = site.expected) => until(() => output.slice(typedAt), pattern),
    type(keys) {
      typedAt = output.length;
      site.startClock();
      child.stdin.write(keys);
    },
  };
}

/** `coppice acp`, with the protocol's own client. A request gives the updates that came with it. */
export async function openEditor({ cwd, env }, ...flags) {
  const child = spawn(process.execPath, [BIN, 'acp', ...flags], { cwd, env, stdio: ['pipe', 'pipe', 'ignore'] });
  const closed = once(child, 'close');
  const updates = [];
  const { agent } = client({ name: 'bench' })
    .onNotification('session/update', ({ params }) => updates.push(params.update))
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  await agent.request('initialize', { protocolVersion: 1, clientCapabilities: {} });
  return {
    async request(method, params) {
      const answer = await agent.request(method, { cwd, mcpServers: [], ...params });
      return { ...answer, updates: updates.splice(0) };
    },
    updates: (pattern) => until(() => JSON.stringify(updates), pattern),
    close: () => child.stdin.end() && closed,
  };
}

export async function clientsOf(site, { request, link }, browser) {
  const { cwd, env } = site;
  const page = await browser?.newPage({ viewport: { width: 1360, height: 860 } });

  const shown = (pattern = site.expected) => until(() => page.evaluate(() => document.body.textContent), pattern);
  const library = createCoppice({ folder: cwd, env });
  const editor = await openEditor(site);
  const filled = (text) => text.replace(/\b(CHAT|FOLDER)\b/g, (word) => (word === 'CHAT' ? site.chatId : cwd));

  function api(route, body) {
    const [method, path] = filled(route).split(' ');
    return request(path, method, body ?? (method === 'GET' ? undefined : {}));
  }
  const polled = (route, pattern = site.expected) => until(async () => JSON.stringify(await api(route)), pattern);
  async function settled(id) {
    await polled(`GET /chats/${id}`, /"state":"(completed|failed)"/);
    return api(`GET /agents/${id}`);
  }
  const inTerminal = (...args) => openTerminal(site, args.map(filled));
  /** Clicks these in turn, and starts the clock at each. */
  async function click(...names) {
    for (const name of names) {
      const named = (role) => page.getByRole(role, { name, exact: true });
      const control = named('button').or(named('link')).or(named('tab')).or(named('menuitem')).last();
      await control.click({ trial: true });
      site.startClock();
      await control.dispatchEvent('click');
    }
  }

  return {
    api,
    polled,
    settled,
    library,
    page,
    shown,
    acp: editor.request,
    acpUpdates: () => editor.updates(site.expected),
    click,
    inTerminal,
    terminal: (...args) => inTerminal('chat', ...args).shows(),
    /** Gives the terminal chat one of its own commands, and takes the first choice of a `dialog`. The time is from the last key. */
    async command(line, dialog, end) {
      const { shows, type } = inTerminal('chat', ...(site.chatId ? ['--resume', 'CHAT'] : []));
      await shows(site.chatId ? /% context/ : /mock/);
      type(`${line} `);
      await shows(new RegExp(line));
      type('\r');
      if (dialog) await shows(dialog).then(() => type('\r'));
      return shows(end);
    },
    async cli(...args) {
      const options = { cwd, env, maxBuffer: 1 << 28, timeout: PATIENCE_MS };
      const running = promisify(execFile)(process.execPath, [BIN, ...args.map(filled)], options);
      running.child.stdin.end();
      return Object.values(await running).join('');
    },
    /** Starts the chat that CHAT stands for, and waits for its end. */
    async start(text, more) {
      site.chatId = (await api('POST /chats', { text, ...more })).id;
      return settled(site.chatId);
    },
    /** Loads a page and clicks these in turn. The time is that of the last click, or with none, of the load. */
    async browse(path, ...names) {
      await page.goto(link(filled(path)));
      await click(...names);
    },
    /** Sends a message from a page's box. The time starts once it has been typed. */
    async submit(path, text, file) {
      await page.goto(link(filled(path)));
      await page.getByRole('textbox', { name: 'Message' }).fill(text);
      await page.getByRole('button', { name: /^Model/ }).waitFor();
      site.startClock();
      if (file) await page.locator('[type=file]').setInputFiles(file);
      await page.locator('[aria-label=Send]:enabled').dispatchEvent('click');
      return shown();
    },
    close: () => Promise.all([page?.close(), library.close(), editor.close()]),
  };
}
