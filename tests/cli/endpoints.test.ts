import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { call, setUp } from '../support/coppice.ts';

/** Puts `server` in front of the scripted one, with answers of its own for some paths. Gives its host. */
async function front(server, coppice, answers = {}) {
  server.on('request', (asked, response) => {
    if (answers[asked.url]) return response.end(JSON.stringify(answers[asked.url]));
    const { method, headers } = asked;
    const relay = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    asked.pipe(request(coppice.server.origin + asked.url, { method, headers, agent: false }, relay));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

test('a server behind TLS is reached once its authority is trusted, and gets nothing before', async () => {
  const coppice = await setUp({ wire: 'chat', agents: { ROOT: ['Done.'] } });
  const openssl = (name, flags) => {
    const common = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=${name}`;
    const words = `${common} -keyout ${name}.key -out ${name}.pem ${flags}`.trim().split(' ');
    execFileSync('openssl', words, { cwd: coppice.root, stdio: 'pipe' });
  };
  openssl('authority', '');
  openssl('server', '-CA authority.pem -CAkey authority.key -addext subjectAltName=IP:127.0.0.1');
  const [key, cert] = ['key', 'pem'].map((ending) => readFileSync(join(coppice.root, `server.${ending}`)));
  const CUSTOM_BASE_URL = `https://${await front(createTlsServer({ key, cert }), coppice)}/v1`;
  const run = (env) => coppice.start(['run', '--model', coppice.model, 'ROOT'], { env: { CUSTOM_BASE_URL, ...env } });

  expect(await run().exited).toMatchObject({ code: 1, stderr: expect.stringContaining('NODE_EXTRA_CA_CERTS') });
  expect(coppice.requests).toEqual([]);
  const trusting = run({ NODE_EXTRA_CA_CERTS: join(coppice.root, 'authority.pem') });
  expect(await trusting.exited).toMatchObject({ code: 0, stdout: 'Done.\n' });
});

const shown = (trained, parameters) => ({
  '/api/show': { parameters, model_info: { 'general.architecture': 'qwen3', 'qwen3.context_length': trained } },
});

test.each([
  ['llamacpp', 12_000, { '/v1/models': { data: [{ id: 'other-name.gguf', meta: { n_ctx: 12_000 } }] } }],
  ['ollama', 16_384, shown(16_384)],
  ['ollama', 32_768, shown(262_144)],
  ['ollama', 60_000, shown(262_144, 'stop "x"\nnum_ctx    60000')],
  ['ollama', 32_768, {}],
])('a named model on %s gets the window of %i that its server gives', async (provider, window, answers) => {
  const coppice = await setUp({ agents: { ROOT: ['Done.'] } });
  const address = `providers.${provider}.baseUrl=http://${await front(createServer(), coppice, answers)}`;
  expect((await coppice.run('ROOT', '--model', `${provider}/x`, '--set', address).exited).code).toBe(0);
  const { max_tokens, options } = coppice.requests[0].body;
  expect(options?.num_ctx ?? max_tokens * 4).toBe(window);
});

test('each sub-agent reaches the endpoint of its model, and an unknown name gets the valid ones', async () => {
  const models = ['anthropic/claude-haiku-5-5', 'anthropic/claude-opus-5-6', 'deepseek/deepseek-flash', 'large'];
  const toolCalls = models.map((model) => ({
    name: 'delegate',
    input: { description: 'Look', prompt: 'CHILD', model },
  }));
  const other = await setUp({ agents: { CHILD: ['Found.'] } });
  const coppice = await setUp({
    agents: { ROOT: [{ toolCalls }, 'Done.'], CHILD: ['Found.'] },
    env: { DEEPSEEK_BASE_URL: other.server.origin, DEEPSEEK_API_KEY: 'the-other-dummy-key' },
  });
  const sets = ['enabled=true', 'automatic=true', 'allowed=deepseek'].map((each) => `otherProviders.${each}`);
  expect((await coppice.run('ROOT', ...sets.flatMap((each) => ['--set', each])).exited).code).toBe(0);

  const sentTo = (each) => each.requestsOf('CHILD').map(({ model }) => model);
  expect([sentTo(coppice).sort(), sentTo(other)]).toEqual([
    ['claude-haiku-5-5', 'claude-opus-5-6'],
    ['deepseek-flash'],
  ]);
  expect(other.requests[0].headers.authorization).toBe('Bearer the-other-dummy-key');
  const { tools, toolResults } = coppice.requestsOf('ROOT')[1];
  const offered = tools.find(({ name }) => name === 'delegate').schema.properties.model.description;
  for (const model of models.slice(0, 3)) {
    expect(offered).toContain(model);
    expect(toolResults[3].text).toContain(model);
  }
});

test('roles alternate on the Chat wire, and a request that got no reply is only added to', async () => {
  let fails = true;
  const coppice = await setUp({ wire: 'chat', script: () => (fails ? { status: 400 } : 'Done.') });
  await coppice.run('First.').exited;
  await coppice.resume('Second.').exited;
  fails = false;
  expect((await coppice.resume('Third.').exited).code).toBe(0);
  const sent = coppice.requests.map(({ raw }) => raw.slice(raw.indexOf('"messages"'), -2));
  expect([sent[1].startsWith(sent[0]), sent[2].startsWith(sent[1])]).toEqual([true, true]);
  const roles = coppice.requests[2].body.messages.map(({ role }) => role);
  expect(roles).toEqual(['system', 'user', 'assistant', 'user', 'assistant', 'user']);
});

test('a key in a message, the instructions or a definition is neither stored nor sent', async () => {
  const key = 'dummy-key-for-tests';
  const coppice = await setUp({
    files: { 'AGENTS.md': `Use ${key}`, '.claude/agents/a.md': `---\nname: a\ndescription: ${key}\n---\n${key}` },
    agents: {
      ROOT: [call('delegate', { description: 'Look', prompt: 'CHILD', agent: 'a' }), 'Done.', 'Again.'],
      CHILD: ['Found.'],
    },
  });
  const first = await coppice.run(`ROOT ${key}`).exited;
  expect((await coppice.resume(`Try ${key}`).exited).result).toBe('Again.');
  const seen = [
    first.stdout,
    readFileSync(join(coppice.home, 'coppice.db')),
    ...coppice.requests.map(({ raw }) => raw),
  ];
  expect(seen.filter((each) => each.includes(key))).toHaveLength(0);
});
