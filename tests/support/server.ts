// The built server on a free loopback port, with everything that `setUp` in coppice.ts gives. It ends with the test.
//
//   const bench = await startWorkbench({ agents: { ROOT: ['Done.'] } });
//   const chat = await bench.startChat('ROOT');
//   await bench.until(chat.id, 'completed');
//   await page.goto(bench.link(`/chats/${chat.id}`));
import { EventEmitter, once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { setUp } from './coppice.ts';

const HOSTED = { ANTHROPIC: '', OPENAI: '/v1', GEMINI: '/v1beta', DEEPSEEK: '/v1', XAI: '/v1', OPENROUTER: '/v1' };

/** A reader of the live stream, which folds its frames as a page does. */
async function openStream(origin, headers, watch) {
  const socket = new WebSocket(`${origin.replace('http', 'ws')}/api/stream`, { headers });
  onTestFinished(() => socket.terminate());
  const changes = new EventEmitter().setMaxListeners(0);
  const seen = { change: 0, updates: [], chats: {}, agents: {}, approvals: {}, jobs: {}, records: {} };
  socket.on('message', (data) => {
    const frame = JSON.parse(data);
    seen.change = frame.change;
    for (const update of frame.updates) {
      seen.updates.push(update);
      for (const list of ['chats', 'agents', 'approvals', 'jobs']) {
        for (const item of update[list] ?? []) seen[list][item.id] = item;
      }
      if (!update.entries) continue;
      const id = update.topic.slice('record:'.length);
      seen.records[id] ??= { entries: [] };
      const record = seen.records[id];
      record.entries.push(...update.entries);
      record.mail = update.mail ?? record.mail;
      if (update.draft !== undefined) record.draft = update.draft?.text;
      if (update.delta) record.draft += update.delta;
    }
    changes.emit('change');
  });
  const closed = new Promise((resolve) => socket.on('close', resolve));
  closed.then(() => changes.emit('change'));
  await once(socket, 'open');
  const send = (subscription) => socket.send(JSON.stringify(subscription));
  send({ watch });
  return Object.assign(seen, {
    socket,
    send,
    /** Resolves to the close code. */
    closed,
    /** Resolves to what `find` gives, once that is truthy. */
    async until(find) {
      for (;;) {
        const found = find(seen);
        if (found) return found;
        if (socket.readyState === WebSocket.CLOSED) throw new Error(`The stream closed before ${find}`);
        await once(changes, 'change');
      }
    },
  });
}

/** A relay to the server, as a network that can fail: `cut()` drops and refuses connections until `mend()`. */
async function openRelay(port) {
  const sockets = new Set();
  let down = false;
  const relay = net.createServer((near) => {
    if (down) return near.destroy();
    const far = net.connect(port, '127.0.0.1');
    for (const socket of [near, far]) {
      sockets.add(socket);
      socket.on('error', () => {}).on('close', () => [near, far].map((end) => end.destroy()));
    }
    near.pipe(far).pipe(near);
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  function cut() {
    down = true;
    for (const socket of sockets) socket.destroy();
  }
  onTestFinished(() => {
    cut();
    relay.close();
  });
  return { origin: `http://127.0.0.1:${relay.address().port}`, cut, mend: () => (down = false) };
}

/** Starts a server in the home and workspace of `coppice`. To restart one, end it and pass its `port`. */
export async function serve(coppice, { port = 0, args = ['--no-open'], env = {}, cwd } = {}) {
  // No request may leave for a real provider, or for a model server that happens to run on this machine.
  const addresses = Object.entries(HOSTED).map(([name, path]) => [`${name}_BASE_URL`, coppice.server.origin + path]);
  const sealed = { ...Object.fromEntries(addresses), COPPICE_FIND_LOCAL: '0', ...env };
  const process = coppice.start(['serve', '--port', String(port), ...args], { env: sealed, cwd });
  const [url, origin, token] = await process.printed(/(http:\S+)\/\?token=(\w+)(?=\s)/);
  const bearer = { authorization: `Bearer ${token}` };

  /** One HTTP request with the token. Unlike fetch, it may set any header, or drop one with undefined. */
  async function request(route, { headers, body } = {}) {
    const [method, path] = route.split(' ');
    const raw = typeof body === 'string' || Buffer.isBuffer(body);
    const all = { ...bearer, ...(body !== undefined && { 'content-type': 'application/json' }), ...headers };
    const given = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
    const payload = raw ? body : JSON.stringify(body);
    if (payload && !given['transfer-encoding']) given['content-length'] = Buffer.byteLength(payload);
    const sent = http.request(origin, { method, path, headers: given, agent: false }).end(payload);
    const [response] = await once(sent, 'response');
    sent.on('error', () => {}); // A refusal may come before the whole body has gone.
    const bytes = await buffer(response);
    const isJson = response.headers['content-type']?.includes('json') && !response.headers['content-encoding'];
    return {
      status: response.statusCode,
      headers: response.headers,
      bytes,
      json: isJson ? JSON.parse(bytes) : undefined,
    };
  }

  /** Such as `api('GET /chats')`. Expects success, and gives the JSON. */
  async function api(route, body) {
    const { status, json } = await request(route.replace(' ', ' /api'), { body });
    expect(status, JSON.stringify(json)).toBeLessThan(300);
    return json;
  }

  const stream = (watch = {}, headers = bearer) => openStream(origin, headers, watch);

  return {
    /** As `start` in coppice.ts gives it. */
    process,
    url,
    origin,
    token,
    port: Number(new URL(origin).port),
    /** A link that signs in and opens this path. */
    link: (path, at = origin) => `${at}${path}${path.includes('?') ? '&' : '?'}token=${token}`,
    request,
    api,
    stream,
    relay: () => openRelay(new URL(origin).port),
    startChat: (text, settings) => api('POST /chats', { text, settings: { model: coppice.model, ...settings } }),
    command: (chatId, command) => api(`POST /chats/${chatId}/commands`, command),
    /** Resolves to the agent of that name, by default the chat's own, once it is in that state. */
    async until(chatId, state, name) {
      const reader = await stream({ [`tree:${chatId}`]: 0 });
      const wanted = (agent) => (name ? agent.name === name : agent.id === chatId) && agent.state === state;
      return reader.until(({ agents }) => Object.values(agents).find(wanted)).finally(() => reader.socket.close());
    },
  };
}

/** Takes the options of `setUp`, and the server's `args`. */
export async function startWorkbench({ args = [], ...options } = {}) {
  const coppice = await setUp(options);
  return { ...coppice, ...(await serve(coppice, { args: ['--no-open', ...args], env: options.env })) };
}
