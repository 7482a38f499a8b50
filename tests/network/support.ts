import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const WITH_TEST_NAMES = { NODE_OPTIONS: `--require ${fileURLToPath(new URL('names.cjs', import.meta.url))}` };

export async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.closeAllConnections?.();
    server.close();
  });
  return server.address().port;
}

/** A host on this machine's loopback, which answers with the name that it was called by. */
export async function startHost() {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, body: await text(request) });
    response.end(`Hello from ${request.headers.host.replace(/:\d+$/, '')}\n`);
  });
  return { server, port: await listen(server), requests };
}

/** Serves this text on port 3000 of its loopback. The sandbox may hide the file that NODE_OPTIONS preloads. */
export const devServer = (page, host = '127.0.0.1') =>
  `env -u NODE_OPTIONS node -e "http.createServer((_, r) => r.end('${page}')).listen(3000, '${host}')"`;
export const AWAIT_DEV_SERVER = 'until curl -s --noproxy "*" localhost:3000; do sleep 0.05; done';

const VITE = join(dirname(createRequire(import.meta.url).resolve('vite/package.json')), 'bin/vite.js');
/** A real Vite server for the workspace, on port 3000. */
export const VITE_SERVER = `node ${VITE} --port 3000`;
/** The sandbox hides /tmp, where a clone and its packages may be. */
export const VITE_SETTINGS = { 'sandbox.read': [join(VITE, '../../..')] };
