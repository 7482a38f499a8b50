import assert from 'node:assert';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';

/** What these cost depends on a chat's changes, its programs or the set-up, and not on the size of the home. */
const OF_FEATURES =
  /\/(review|ship|rewind|retry|bisect|blame|step|conflicts|ports|forward|preview|demo|memory|mcp|stream)(\/|$)/;

/** Each other route of the OpenAPI document. Where a route is about a chat, that is the widest one. */
export async function routes(time, { site, api: { origin, request }, chats, provider }) {
  const { wide, settings } = chats;
  const timed = new Set();

  /** `prepare` gives the values of the path's parameters, in order. */
  function route(name, prepare = () => [], body = undefined) {
    const [method, path] = name.split(' ');
    timed.add(`${method} ${path.replace(/\?.*/, '')}`);
    const sent = () => (method === 'GET' ? undefined : typeof body === 'function' ? body() : (body ?? {}));
    const send = (values) =>
      request(
        path.replace(/:\w+/g, () => values.shift()),
        method,
        sent(),
      );
    return time(name, send, async () => [await prepare()].flat());
  }
  const post = async (path, body) => (await request(path, 'POST', body)).id;
  const [none, chat] = [() => [], () => wide];

  for (const path of [
    ...['/session', '/projects', '/projects/files?search=file99', '/chats', '/approvals', '/routines', '/workers'],
    ...['/traces', '/traces?search=w30', '/traces/stats', '/settings', '/definitions', '/models', '/providers'],
    ...['/devices', '/openapi.json', '/overview', '/setup', '/projects/commands'],
  ])
    await route(`GET ${path}`);
  for (const rest of ['', '/agents', '/jobs', '/timeline', '/share', '/export'])
    await route(`GET /chats/:id${rest}`, chat);
  for (const rest of ['', '/record', '/changes', '/context', '/history', '/merges'])
    await route(`GET /agents/:id${rest}`, chat);
  const step = (await request(`/agents/${wide}/record`)).entries.findLast(({ kind }) => kind === 'step').id;
  for (const rest of ['', '/request']) await route(`GET /entries/:id${rest}`, () => step);

  await route('POST /chats', none, { text: 'Hello', settings });
  await route('PATCH /chats/:id', chat, { title: 'Wide' });
  await route('POST /chats/:id/commands', chat, { type: 'configure', set: { 'subagents.depth': 2 } });
  await route('POST /chats/:id/fork', chat);
  await route('DELETE /chats/:id', () => post(`/chats/${wide}/fork`, {}));
  await route('POST /chats/:id/move', () => post(`/chats/${wide}/fork`, {}), { folder: join(site.cwd, 'part0') });
  await route('POST /projects', none, { folder: site.cwd });
  await route('GET /commands/:id', randomUUID);
  await route('PUT /chats/:id/share', chat);
  await route('DELETE /chats/:id/share', chat);
  await route('POST /chats/:id/share/previews', chat);
  await route('GET /chats/:id/jobs/:job/log', async () => {
    const id = await chats.settled(await chats.start('JOB'));
    return [id, (await request(`/chats/${id}/jobs`))[0].id];
  });
  await route('POST /agents/:id/merge', chats.checkout);
  await route('POST /agents/:id/undo', chats.merged);

  const rows = Buffer.from('name,size\nash,1\nelm,2\n');
  const attach = () => post('/attachments?name=rows.csv', rows);
  const job = { text: 'Describe {name}', attachment: undefined, settings };
  const nextJob = async () => Object.assign(job, { attachment: await attach(), out: `${randomUUID()}.csv` });
  await route('POST /attachments', none, rows);
  await route('GET /attachments/:id', attach);
  await route('POST /csv-jobs', nextJob, job);
  await route('GET /csv-header?attachment=:id', attach);
  for (const rest of ['', '/output'])
    await route(`GET /csv-jobs/:id${rest}`, async () => chats.settled(await post('/csv-jobs', await nextJob())));

  const routine = () => ({ name: randomUUID(), prompt: 'Hello', schedule: '0 9 29 2 *', settings });
  const saved = () => post('/routines', routine());
  await route('POST /routines', none, routine);
  await route('PATCH /routines/:id', saved, { paused: true });
  await route('POST /routines/:id/runs', saved);
  await route('DELETE /routines/:id', saved);

  const custom = () => 'custom';
  const webhook = (set) => request('/settings', 'PATCH', set);
  await route('PUT /projects/trust', none, { folder: site.cwd, trusted: false });
  await route('PATCH /settings', none, { set: { 'subagents.depth': 2 } });
  await webhook({ set: { 'notify.webhook': `${provider.origin}/count_tokens` } });
  await route('POST /settings/webhook-test');
  await webhook({ unset: ['notify.webhook'] });
  await route('PUT /providers/:name/key', custom, { key: 'dummy-key-for-the-benchmark' });
  for (const name of ['DELETE /providers/:name/key', 'POST /providers/:name/test', 'POST /providers/:name/trial'])
    await route(name, custom);
  await route('POST /devices/pairings');
  await route('DELETE /devices/:id', async () => {
    const { url } = await request('/devices/pairings', 'POST', {});
    const body = JSON.stringify({ code: new URL(url).searchParams.get('token') });
    await fetch(`${origin}/sign-in`, { method: 'POST', headers: { 'content-type': 'application/json' }, body });
    return (await request('/devices'))[0].id;
  });

  const documented = Object.entries((await request('/openapi.json')).paths).flatMap(([path, methods]) =>
    Object.keys(methods).map(
      (method) => `${method.toUpperCase()} ${path.replace(/^\/api/, '').replace(/{(\w+)}/g, ':$1')}`,
    ),
  );
  assert.deepEqual(
    documented.filter((name) => !timed.has(name) && !OF_FEATURES.test(name)),
    [],
  );
}
