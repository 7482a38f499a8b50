import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { UserError } from '../../src/protocol/errors.ts';
import { loadSettings } from '../../src/settings/index.ts';
import { world } from '../tools/support.ts';

/** A loopback server. `answer` gives `{ status, headers, body }`, where an object body is sent as JSON. */
export async function service(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const asked = { url: new URL(request.url, origin), headers: request.headers, body: await text(request) };
    requests.push(asked);
    const { status = 200, headers, body = '' } = await answer(asked);
    response.writeHead(status, headers).end(body.constructor === Object ? JSON.stringify(body) : body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${server.address().port}`;
  const origin = `http://${host}`;
  onTestFinished(() => server.close().closeAllConnections());
  return { origin, host, port: server.address().port, requests };
}

/** Calls one tool in a throw-away workspace, under real settings. */
export function using(tool, files = {}, chat = {}) {
  const place = world(files);
  const { context, stop } = place.agent();
  async function call(input) {
    context.settings = loadSettings({ home: place.home, folder: place.root, chat });
    try {
      const { intent, execute } = await tool.prepare(input, context);
      const outcome = await execute();
      return { ...outcome, text: context.redactor.mask(outcome.text), intent }; // As the record masks it.
    } catch (error) {
      if (error instanceof UserError) return { text: error.message, error: true };
      throw error;
    }
  }
  return { ...place, stop, call, ask: async (input) => (await call(input)).text };
}

export async function completes(run) {
  const exited = await run.exited;
  expect(exited.code, exited.stderr + exited.stdout.slice(-2000)).toBe(0);
  return exited;
}

export const toolsOf = (coppice, agent) =>
  coppice
    .requestsOf(agent)
    .at(-1)
    .tools.map(({ name }) => name);
export const resultsOf = (coppice, agent) =>
  coppice
    .requestsOf(agent)
    .at(-1)
    .messages.flatMap(({ role, text }) => (role === 'tool' ? text : []));
export const definition = (fields) => `---\ndescription: A role.\n${fields}\n---\nWork.`;
