import { dirname, join } from 'node:path';
import { setImmediate as tick } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { createApp } from '../../src/app/app.ts';
import { pacedSnapshots } from '../../src/server/shares/snapshots.ts';
import { Shares } from '../../src/store/shares.ts';
import { BIN, call, delegate, hold } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';
import { agentsOf, finish, withDatabase } from './support.ts';

const KEY = 'planted0provider0key0Zq8vT3mK9x';
const ANONYMOUS = { headers: { authorization: undefined } };

const share = async (bench, id, body = {}) =>
  new URL((await bench.api(`PUT /chats/${id}/share`, body)).link.url).pathname;
const open = (bench, path) => bench.request(`GET ${path}`, ANONYMOUS);

test('paths and a key planted in every kind of entry reach neither a share nor an export', async () => {
  let planted = '';
  const writing = hold();
  const bench = await startWorkbench({
    agents: {
      ROOT: [() => ({ thinking: planted, text: planted, ...delegate([`CHILD ${planted}`, 'FAILS']) }), () => planted],
      CHILD: [
        () => ({
          toolCalls: [
            {
              name: 'write',
              input: { path: `${bench.workspace}/out.txt`, content: planted, [planted]: 1 },
            },
            { name: 'bash', input: { command: `echo '${planted}'; pwd; echo $HOME $TMPDIR; seq 20000; exit 1` } },
            { name: 'read', input: { path: '/srv/clientname/missing.txt' } },
            { name: 'read', input: `{"path": "${planted}` },
            {
              name: 'table',
              input: {
                title: planted,
                path: '/srv/clientname folder/clientname/d.txt',
                columns: [planted],
                rows: [[planted]],
              },
            },
            {
              name: 'chart',
              input: { title: planted, spec: { mark: 'bar', data: { values: [{ [planted]: planted, sent: 7 }] } } },
            },
          ],
        }),
        () => `${planted} ${bench.workspace}/clientname/${'long/'.repeat(30)}end.txt`,
      ],
      DRAFTING: [() => ({ ...writing.reply, text: planted + ' and more'.repeat(300), holdAfter: 150 })],
      FAILS: [() => ({ status: 400, body: { error: { message: planted } } })],
    },
  });
  planted = `MARK ${bench.workspace}/clientname/a.txt /srv/clientname/b.txt ${bench.env.HOME}/clientname/c.txt ${KEY} ${bench.token}`;
  const uploaded = await bench.request(`POST /api/attachments?name=${KEY}`, {
    body: planted,
    headers: { 'content-type': 'application/octet-stream' },
  });
  const settings = { model: bench.model, permissions: 'full', tools: ['chart', 'table'] };
  const { id } = await bench.api('POST /chats', {
    text: `ROOT ${KEY} ${planted}`,
    attachments: [uploaded.json.id],
    settings,
  });
  await bench.until(id, 'completed');
  // Saved only now, the key is in the record as it was written.
  await bench.api('PUT /providers/openai/key', { key: KEY });
  // A compaction and an excerpt, as the runtime writes them.
  withDatabase(join(bench.home, 'coppice.db'), (db) => {
    const { prefix } = JSON.parse(db.prepare("SELECT body FROM entries WHERE kind = 'epoch'").pluck().get());
    const add = db.prepare('INSERT INTO entries SELECT change + ?, ?, ?, ?, ? FROM counter');
    add.run(1, id, 'fit', Date.now(), JSON.stringify({ chars: 100 }));
    add.run(2, id, 'epoch', Date.now(), JSON.stringify({ model: bench.model, prefix, summary: `DRAFTING ${planted}` }));
    db.exec('UPDATE counter SET change = change + 2');
  });
  const stream = await bench.stream({ [`record:${id}`]: 0 });
  await bench.command(id, { type: 'message', agent: id, text: planted });
  await stream.until(({ records }) => records[id]?.draft?.includes(bench.token));

  const path = await share(bench, id);
  const answers = [
    await open(bench, path),
    await open(bench, `${path}/snapshot`),
    await bench.request(`GET /api/chats/${id}/export`),
  ];
  for (const { status, bytes, headers } of answers) {
    expect(status).toBe(200);
    const text = `${bytes}${JSON.stringify(headers)}`;
    expect(text).toContain('MARK a.txt b.txt c.txt [secret]');
    for (const secret of [
      bench.root.split('/').at(-1),
      'clientname/',
      '/clientname',
      'clientname folder',
      'long/long',
      KEY.slice(0, 12),
      bench.token.slice(0, 12),
    ]) {
      expect(text.includes(secret), `${secret} in ${text.substr(text.indexOf(secret) - 100, 200)}`).toBe(false);
    }
  }
  const { records } = answers[1].json;
  const entries = records.flatMap((record) => record.entries);
  const kinds = (list) => [...new Set(list.map(({ kind }) => kind))].sort().join(' ');
  expect(kinds(entries)).toBe('call child ending epoch fit message note result start step text thought');
  expect(kinds(entries.filter((entry) => JSON.stringify(entry).includes('MARK')))).toBe(
    'call ending epoch message note result text thought',
  );
  expect(entries.filter(({ artifact }) => artifact)).toHaveLength(2);
  expect(entries.find(({ tool }) => tool === 'chart').input).toContain('"sent":7');
  expect(records[0].draft.text).toContain('MARK a.txt');
  expect(JSON.stringify(records)).not.toContain('signature');
  writing.release();
});

test('a token opens its own chat and nothing else, until it is revoked or the chat is deleted', async () => {
  const bench = await startWorkbench({ agents: { ROOT: ['Shared words.'], OTHER: ['Private words.'] } });
  const [id, other] = [await finish(bench, 'ROOT'), await finish(bench, 'OTHER')];
  const path = await share(bench, id);
  const token = path.split('/').at(-1);
  const page = await open(bench, path);
  expect(String(page.bytes)).toContain('Shared words.');
  expect(String(page.bytes)).not.toContain('Private words.');
  expect(page.headers['set-cookie']).toBeUndefined();
  expect(await share(bench, id, { paths: 'relative' })).toBe(path);

  for (const route of [`/api/chats/${id}`, `/api/chats/${other}/export`, `${path}/../../api/chats`]) {
    expect((await bench.request(`GET ${route}`, { headers: { authorization: `Bearer ${token}` } })).status, route).toBe(
      401,
    );
  }
  expect((await bench.request('POST /sign-in', { ...ANONYMOUS, body: { code: token } })).status).toBe(401);
  await expect(bench.stream({}, { authorization: `Bearer ${token}` })).rejects.toThrow('401');
  expect((await bench.request(`POST ${path}`, ANONYMOUS)).status).toBe(404);
  expect((await bench.request(`GET ${path}`, { headers: { host: 'elsewhere.test' } })).status).toBe(403);
  expect((await open(bench, `/shared/${id}`)).status).toBe(404);

  await bench.api(`DELETE /chats/${id}/share`);
  const next = await share(bench, id);
  expect((await open(bench, next)).status).toBe(200);
  await bench.api(`DELETE /chats/${id}`);
  for (const gone of [path, `${path}/snapshot`, next]) expect((await open(bench, gone)).status).toBe(404);
});

test('a link or a preview that a device has copied ends when the device is revoked, and other links go on', async () => {
  const bench = await startWorkbench({ agents: { ROOT: ['Done.'] }, args: ['--public-url', 'https://coppice.test'] });
  const id = await finish(bench, 'ROOT');
  const path = await share(bench, id);
  const code = new URL((await bench.api('POST /devices/pairings')).url).searchParams.get('token');
  const { token } = (await bench.request('POST /sign-in', { ...ANONYMOUS, body: { code } })).json;
  const headers = { authorization: `Bearer ${token}` };
  const copied = new URL((await bench.request(`GET /api/chats/${id}/share`, { headers })).json.link.url).pathname;
  const page = await open(bench, copied);
  expect([page.status, String(page.bytes).includes(path)]).toEqual([200, false]);
  const preview = async () =>
    (await bench.request(`POST /api/chats/${id}/share/previews`, { headers, body: {} })).json.path;
  const [used, unused] = [await preview(), await preview()];
  expect([(await open(bench, used)).status, (await open(bench, used)).status]).toEqual([200, 404]);

  await bench.api(`DELETE /devices/${(await bench.api('GET /devices'))[0].id}`);
  for (const gone of [copied, `${copied}/snapshot`, unused]) expect((await open(bench, gone)).status).toBe(404);
  expect((await open(bench, path)).status).toBe(200);
});

test('readers of a link share one snapshot until something changes', async () => {
  const bench = await startWorkbench({ agents: { ROOT: ['Done.'] } });
  const { id } = await bench.startChat('ROOT');
  await bench.until(id, 'completed');
  const path = `${await share(bench, id)}/snapshot`;
  const read = async () => (await open(bench, path)).json;
  const first = await read();
  expect(await Promise.all([read(), read()])).toEqual([first, first]);
  await bench.api(`PATCH /chats/${id}`, { title: 'Renamed' });
  expect((await read()).title).toBe('Renamed');
});

test('a snapshot that is under way heeds a change of its link, a revocation and a deletion', async () => {
  const bench = await startWorkbench({ agents: { ROOT: [delegate(['CHILD']), 'Done.'], CHILD: ['/srv/site/a.txt'] } });
  const chatId = await finish(bench, 'ROOT');
  const app = createApp({ env: { COPPICE_HOME: bench.home }, kind: 'run', attended: false });
  onTestFinished(() => app.close());
  const shares = new Shares(app.store.db);
  async function readDuring(change) {
    shares.save({ token: 'token', chatId, paths: 'full' });
    await app.store.db.committed();
    const reading = pacedSnapshots({ app, credentials: bench, built: dirname(BIN) }, (token) =>
      shares.withToken(token),
    )('token');
    await tick();
    change();
    const snapshot = await reading;
    return snapshot && String(Buffer.from(snapshot.json));
  }
  expect(await readDuring(() => {})).toContain('/srv/site/a.txt');
  expect(await readDuring(() => shares.save({ chatId, paths: 'name' }))).toContain('"a.txt"');
  expect(await readDuring(() => shares.revoke(chatId))).toBeUndefined();
  expect(await readDuring(() => app.store.chats.delete(chatId))).toBeUndefined();
});

test("a fork's share has the history that it carries, and nothing that its source did later", async () => {
  const bench = await startWorkbench({
    agents: {
      ROOT: [delegate('CHILD', { continuable: true }), 'Done.', 'Later work.'],
      CHILD: [call('glob', { pattern: '*' }), 'Early work.', 'Later work.'],
    },
  });
  const id = await finish(bench, 'ROOT');
  const fork = await bench.api(`POST /chats/${id}/fork`, {});
  await bench.command(id, { type: 'message', agent: (await agentsOf(bench, id)).CHILD.id, text: 'Later work.' });
  await bench.until(id, 'completed');
  const { json } = await open(bench, `${await share(bench, fork.id)}/snapshot`);
  expect(json.records[1]).toMatchObject({ agent: { parentId: fork.id }, details: { result: 'Early work.' } });
  expect(JSON.stringify(json)).not.toContain('Later work.');
});

test("a refused write does not put another chat's task into a share", async () => {
  const held = hold();
  const write = (content) => call('write', { path: 'a.txt', content });
  const bench = await startWorkbench({
    files: { 'a.txt': 'first' },
    agents: {
      ROOT: [call('read', { path: 'a.txt' }), { ...held.reply, ...write('third') }, 'Done.'],
      OTHER: [delegate('PRIVATE'), 'Done.'],
      PRIVATE: [call('read', { path: 'a.txt' }), write('second'), 'Done.'],
    },
  });
  const { id } = await bench.startChat('ROOT', { permissions: 'workspace' });
  await held.reached;
  const other = await finish(bench, 'OTHER', { permissions: 'workspace' });
  held.release();
  await bench.until(id, 'completed');
  const shared = JSON.stringify((await open(bench, `${await share(bench, id)}/snapshot`)).json);
  expect(shared).toContain(`an agent of the chat ${other}`);
  expect(shared).not.toContain('PRIVATE');
});
