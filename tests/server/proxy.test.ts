// Runs the recipe in docs/server.md through real nginx.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import net from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { setUp } from '../support/coppice.ts';
import { serve } from '../support/server.ts';

const missing = ['nginx', 'openssl'].filter((program) => spawnSync(program, ['-v']).error);
const NAME = 'coppice.example.com';

test('a device pairs, uploads and streams through nginx with TLS', async ({ skip }) => {
  skip(missing.length > 0, `${missing.join(' and ')} must be installed`);
  const coppice = await setUp({ agents: { ROOT: ['Done.'] } });
  const served = await serve(coppice, { args: ['--no-open', '--public-url', `https://${NAME}`] });
  const [socketPath, certificate, key, config] = ['tls.sock', 'cert.pem', 'key.pem', 'nginx.conf'].map((name) =>
    join(coppice.root, name),
  );
  const subject = ['-subj', `/CN=${NAME}`, '-addext', `subjectAltName=DNS:${NAME}`];
  execFileSync(
    'openssl',
    ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', certificate, ...subject],
    { stdio: 'ignore' },
  );

  const recipe = /```nginx\n(.*?)```/s
    .exec(readFileSync(new URL('../../docs/server.md', import.meta.url), 'utf8'))[1]
    .replace('listen 443', `listen unix:${socketPath}`)
    .replace(/\S+fullchain.pem/, certificate)
    .replace(/\S+privkey.pem/, key)
    .replace(':4280', `:${served.port}`);
  const scratch = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi']
    .map((kind) => `${kind}_temp_path ${kind};`)
    .join(' ');
  writeFileSync(
    config,
    `daemon off; master_process off; pid pid; events {} http { access_log off; ${scratch} ${recipe} }`,
  );
  const nginx = spawn('nginx', ['-p', coppice.root, '-e', 'stderr', '-c', config], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  onTestFinished(() => (nginx.kill() ? once(nginx, 'exit') : undefined));
  await expect.poll(() => once(net.connect(socketPath).end(), 'connect'), { timeout: 30_000 }).toEqual([]);

  const agent = new https.Agent({ socketPath, ca: readFileSync(certificate) });
  const headers = { origin: `https://${NAME}` };
  async function send(url, body, type = 'application/json') {
    const options = { agent, method: body ? 'POST' : 'GET', headers: { ...headers, 'content-type': type } };
    const [response] = await once(https.request(new URL(url, headers.origin), options).end(body), 'response');
    return { status: response.statusCode, body: await text(response) };
  }

  expect((await send('/api/chats')).status).toBe(401);
  const code = new URL((await served.api('POST /devices/pairings')).url).searchParams.get('token');
  const { token } = JSON.parse((await send('/sign-in', JSON.stringify({ code }))).body);
  headers['x-coppice-token'] = token;
  const upload = await send(
    '/api/attachments?name=big.txt',
    Buffer.alloc(5 * 1024 * 1024, 'x'),
    'application/octet-stream',
  );
  expect(upload.status).toBe(200);

  const { id } = JSON.parse((await send('/api/chats', '{"text": "ROOT"}')).body);
  const socket = new WebSocket(`wss://${NAME}/api/stream`, ['coppice', `coppice.token.${token}`], {
    agent,
    origin: headers.origin,
  });
  await once(socket, 'open');
  expect(socket.protocol).toBe('coppice');
  socket.send('{"watch": {"home": 0}}');
  const [frame] = await once(socket, 'message');
  socket.terminate();
  expect(JSON.parse(frame).updates[0].chats[0].id).toBe(id);
});
