import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Validator } from '@cfworker/json-schema';
import { describe, expect, test } from 'vitest';
import { call, delegate, hold } from '../support/coppice.ts';
import { serve, startWorkbench } from '../support/server.ts';

const said = ({ entries }) =>
  entries.filter(({ kind, topic }) => /^(message|text)$/.test(kind) && !topic).map(({ text }) => text);

async function finish(bench, text, settings) {
  const { id } = await bench.startChat(text, settings);
  await bench.until(id, 'completed');
  return id;
}

async function followUp(bench, id, text) {
  await bench.command(id, { type: 'message', agent: id, text });
  await bench.until(id, 'completed');
}

describe('chats', () => {
  test('what the API returns is what its OpenAPI document says', async () => {
    const ROOT = [delegate('CHILD'), call('write', { path: 'made.txt', content: 'Made.' }), 'Done.'];
    const bench = await startWorkbench({ agents: { ROOT, CHILD: ['Found it.'] } });
    execFileSync('git', ['init', '-q'], { cwd: bench.workspace });
    const id = await finish(bench, 'ROOT', { permissions: 'workspace' });
    bench.write('in.csv', 'n\n1\n');
    const job = await bench.api('POST /csv-jobs', { text: 'CHILD', csv: 'in.csv' });
    await bench.until(job.id, 'completed');
    await bench.api('POST /routines', { name: 'Digest', prompt: 'ROOT' });
    const { paths, components } = await bench.api('GET /openapi.json');
    const readable = Object.keys(paths).filter(
      (path) => paths[path].get && !/stream|attachments|log|entries|export|output|sign-in|pull-request/.test(path),
    );
    expect(readable.length).toBeGreaterThan(12);
    const queries = {
      'csv-header': '?csv=in.csv',
      step: '?step=1',
      blame: `?folder=${bench.workspace}&file=in.csv`,
      'review/diff': '?path=made.txt',
      'review/lines': '?path=made.txt',
    };
    for (const path of readable) {
      const { schema } = paths[path].get.responses[200].content['application/json'];
      const validator = new Validator({ ...schema, components }, '2020-12');
      const query = queries[path.split('/').slice(-2).join('/')] ?? queries[path.split('/').at(-1)] ?? '';
      const answer = await bench.api(
        `GET ${path.replace('/api', '').replace('{id}', path.includes('csv') ? job.id : id)}${query}`,
      );
      expect(validator.validate(answer).errors, path).toEqual([]);
      expect(validator.validate('text').valid, path).toBe(false);
    }
    const [, child] = await bench.api(`GET /chats/${id}/agents`);
    expect(await bench.api(`GET /agents/${child.id}`)).toMatchObject({ task: 'CHILD', result: 'Found it.' });
  });

  test('a request that is sent again takes effect once, across a restart too', async () => {
    const bench = await startWorkbench({ agents: { ROOT: ['One.', 'Two.'] } });
    const send = (server, key, route, body) => server.request(route, { body, headers: { 'idempotency-key': key } });
    const start = (server) => send(server, 'a', 'POST /api/chats', { text: 'ROOT' });
    const [first, second] = await Promise.all([start(bench), start(bench)]);
    const { id } = first.json;
    expect(second.json.id).toBe(id);
    await bench.until(id, 'completed');
    const message = (server) =>
      send(server, 'b', `POST /api/chats/${id}/commands`, { type: 'message', agent: id, text: 'More' });
    await Promise.all([message(bench), message(bench)]);
    await bench.until(id, 'completed');

    bench.process.signal('SIGTERM');
    await bench.process.exited;
    const again = await serve(bench);
    expect((await start(again)).json.id).toBe(id);
    expect((await message(again)).status).toBe(204);
    expect(said(await again.api(`GET /agents/${id}/record`))).toEqual(['ROOT', 'One.', 'More', 'Two.']);
    await send(again, 'c', `POST /api/chats/${id}/fork`);
    await send(again, 'c', `POST /api/chats/${id}/fork`);
    expect(await again.api('GET /chats')).toHaveLength(2);
  });

  test('bad input is refused with its cause', async () => {
    const bench = await startWorkbench({ agents: { ROOT: ['Done.'] } });
    const id = await finish(bench, 'ROOT');
    for (const [route, body, status, cause] of [
      ['POST /chats', '{"text":', 400, 'not valid JSON'],
      ['POST /chats', { txet: 'ROOT' }, 400, 'Unrecognized key: "txet"'],
      ['POST /chats', { text: 7 }, 400, 'text: Invalid input: expected string'],
      ['POST /chats', { text: ' ' }, 400, 'empty'],
      ['POST /chats', { text: 'ROOT', settings: { 'subagents.dept': 1 } }, 400, '"subagents.depth"'],
      ['POST /chats', { text: 'ROOT', folder: bench.root }, 404, 'is not a project'],
      ['POST /chats', { text: 'ROOT', attachments: ['nope'] }, 404, 'attachment'],
      [`PATCH /chats/${id}`, { title: '  ' }, 400, 'title: must not be blank'],
      [`POST /chats/${id}/commands`, { type: 'configure', set: { permissions: 'root' } }, 400, 'must be one of'],
      [`POST /chats/${id}/commands`, { type: 'stop', agent: 'nobody' }, 404, 'nobody'],
      [`GET /agents/${id}/record?limit=2001`, undefined, 400, '2000'],
      ['DELETE /chats/nope', undefined, 404, 'no chat nope'],
      ['GET /entries/x', undefined, 404, 'no entry x'],
      ['GET /chat', undefined, 404, 'no route GET /api/chat'],
    ]) {
      const response = await bench.request(route.replace(' ', ' /api'), { body });
      expect([response.status, response.json.error.message], route).toEqual([status, expect.stringContaining(cause)]);
    }
    expect(await bench.api('GET /chats')).toHaveLength(1);
  });

  test("an approval takes the user's verdicts, and not the runtime's", async () => {
    const bench = await startWorkbench({ agents: { ROOT: [call('write', { path: 'a.txt', content: 'a' }), 'Done.'] } });
    const { id } = await bench.startChat('ROOT');
    await bench.until(id, 'waiting');
    const [approval] = await bench.api('GET /approvals');
    const answer = (verdict) => ({ type: 'answer', approval: approval.id, answer: { verdict } });
    for (const verdict of ['unanswered', 'withdrawn']) {
      expect((await bench.request(`POST /api/chats/${id}/commands`, { body: answer(verdict) })).status).toBe(400);
    }
    await bench.command(id, answer('once'));
    await bench.until(id, 'completed');
    expect(bench.read('a.txt')).toBe('a');
  });

  test('a folder where coppice has run is a project that takes new chats', async () => {
    const bench = await startWorkbench({ agents: { ROOT: ['Done.'] } });
    const folder = join(bench.root, 'other');
    mkdirSync(folder);
    await bench.start(['run', 'ROOT'], { cwd: folder }).exited;
    expect((await bench.api('GET /projects')).map(({ name }) => name)).toEqual(['workspace', 'other']);
    const { id } = await bench.api('POST /chats', { text: 'ROOT', folder });
    await bench.api(`PATCH /chats/${id}`, { title: ' Second ' });
    const chats = await bench.api(`GET /chats?${new URLSearchParams({ folder })}`);
    expect(chats.map(({ title }) => title)).toEqual(['Second', 'ROOT']);
  });

  test('file search ranks names first and leaves out what is ignored', async () => {
    const files = {
      '.gitignore': 'dist\n',
      'dist/main.js': '',
      'src/domain.ts': '',
      'src/Main.ts': '',
      'main/x.ts': '',
      'my/plain.md': '',
      'b.md': '',
    };
    const bench = await startWorkbench({ files });
    expect(await bench.api('GET /projects/files?search=main')).toEqual([
      'src/Main.ts',
      'src/domain.ts',
      'main/x.ts',
      'my/plain.md',
    ]);
    expect((await bench.request(`GET /api/projects/files?folder=${bench.home}`)).status).toBe(404);
  });

  test("a background command's log is read from its end", async () => {
    const command = 'seq 20000; printf "\\033[32mready\\033[0m\\n"; sleep 600';
    const bench = await startWorkbench({ agents: { ROOT: [call('bash', { command, background: true }), 'Started.'] } });
    const id = await finish(bench, 'ROOT', { permissions: 'full' });
    const reader = await bench.stream({ [`tree:${id}`]: 0 });
    const job = await reader.until(({ jobs }) => Object.values(jobs)[0]);
    const log = () => bench.api(`GET /chats/${id}/jobs/${job.id}/log`);
    await expect.poll(async () => (await log()).text, { timeout: 30_000 }).toMatch(/20000\nready\n$/);
    expect((await log()).size).toBeGreaterThan(100_000);
    expect((await log()).text.length).toBeLessThan(33_000);
    await bench.command(id, { type: 'end_job', job: job.id });
    await reader.until(({ jobs }) => jobs[job.id].endedAt);
  });

  test('a server that is killed resumes its runs when it starts again', async () => {
    const held = hold();
    let tries = 0;
    const bench = await startWorkbench({
      agents: { ROOT: [delegate('CHILD'), 'Done.'], CHILD: () => (tries++ ? 'Found.' : held.reply) },
    });
    const { id } = await bench.startChat('ROOT');
    await held.reached;
    bench.process.signal('SIGKILL');
    await bench.process.exited;
    await (await serve(bench)).until(id, 'completed');
    expect(bench.requests.map(({ agent }) => agent)).toEqual(['ROOT', 'CHILD', 'CHILD', 'ROOT']);
  });
});

describe('records', () => {
  test('a long result or input comes as its first 4 KB with its size, and whole on request', async () => {
    const content = `${'é'.repeat(50)}\n`.repeat(100);
    const report = 'word '.repeat(1000).trim();
    const steps = [call('write', { path: 'big.txt', content }), call('read', { path: 'big.txt' }), delegate('CHILD')];
    const bench = await startWorkbench({
      agents: { ROOT: [...steps, { thinking: 'Hm.', text: 'Done.' }], CHILD: [report] },
    });
    const { entries } = await bench.api(`GET /agents/${await finish(bench, 'ROOT', { permissions: 'full' })}/record`);
    const [write, read, delegated, ...others] = entries.filter(({ cut }) => cut);
    expect(others).toEqual([]);

    expect(JSON.parse(write.input)).toEqual({ path: 'big.txt', content: content.slice(0, 40 * 51 + 28) });
    expect(JSON.parse((await bench.api(`GET /entries/${write.id}`)).input).content).toBe(content);
    const { text } = await bench.api(`GET /entries/${read.id}`);
    expect([read.size, text.startsWith(read.text)]).toEqual([Buffer.byteLength(text), true]);
    expect(Buffer.byteLength(read.text)).toBeOneOf([4095, 4096]);
    expect(delegated.reports[0].result).toBe(report.slice(0, 4096));
    expect((await bench.api(`GET /entries/${delegated.reports[0].id}`)).result).toBe(report);
    expect(entries.find(({ kind }) => kind === 'thought')).not.toHaveProperty('opaque');
  });

  test("a fork's window is as full as its source's, before it has run", async () => {
    const bench = await startWorkbench({ agents: { ROOT: ['Done.'] } });
    const source = await finish(bench, 'ROOT');
    const fork = (await bench.api(`POST /chats/${source}/fork`)).id;
    const fill = async (id) => ({
      tokens: (await bench.api(`GET /chats/${id}/agents`))[0].contextTokens,
      parts: await bench.api(`GET /agents/${id}/context`),
    });
    expect((await fill(source)).tokens).toBeGreaterThan(0);
    expect(await fill(fork)).toEqual(await fill(source));
  });

  test('a fork shows the history that it carries, in pages either way, even once its source is deleted', async () => {
    const bench = await startWorkbench({ agents: { ROOT: ({ step }) => `Reply ${step}` } });
    const source = await finish(bench, 'ROOT');
    const fork = (await bench.api(`POST /chats/${source}/fork`)).id;
    await followUp(bench, source, 'Only in the source');
    await followUp(bench, fork, 'In the fork');
    const last = (await bench.api(`POST /chats/${fork}/fork`)).id;
    await followUp(bench, last, 'In its fork');
    await bench.api(`DELETE /chats/${source}`);

    const read = (query) => bench.api(`GET /agents/${last}/record?${query}`);
    const all = await read('');
    expect(said(all)).toEqual(['ROOT', 'Reply 0', 'In the fork', 'Reply 1', 'In its fork', 'Reply 2']);
    expect(all.chats).toEqual([last, fork, source]);
    for (const limit of [1, 3, 4]) {
      const [forward, backward] = [await read(`limit=${limit}&after=0`), await read(`limit=${limit}`)];
      for (let page = forward; page.more; forward.entries.push(...page.entries)) {
        page = await read(`limit=${limit}&after=${forward.entries.at(-1).id}`);
      }
      for (let page = backward; page.more; backward.entries.unshift(...page.entries)) {
        page = await read(`limit=${limit}&before=${backward.entries[0].id}`);
      }
      expect([forward.entries, backward.entries]).toEqual([all.entries, all.entries]);
    }
  });
});

describe('attachments', () => {
  const PNG = Buffer.from(
    'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
    'base64',
  );
  const upload = (bench, name, body) =>
    bench.request(`POST /api/attachments?${new URLSearchParams({ name })}`, {
      body,
      headers: { 'content-type': 'application/octet-stream' },
    });

  test('images and text reach the model, and markup is served as text', async () => {
    const bench = await startWorkbench({ agents: { ROOT: ['Seen.'] } });
    const markup = '<svg xmlns="http://www.w3.org/2000/svg"><script>window.marker = 1</script></svg>';
    const image = (await upload(bench, 'shot.txt', PNG)).json;
    const drawing = (await upload(bench, `l'été "1"\r\n.svg`, `\uFEFF${markup}`)).json;
    expect([image.mediaType, drawing.mediaType]).toEqual(['image/png', 'text/plain']);
    const served = await bench.request(`GET /api/attachments/${drawing.id}`);
    expect(String(served.bytes)).toBe(markup);
    expect(served.headers).toMatchObject({
      'content-type': 'text/plain; charset=utf-8',
      'content-disposition': "inline; filename*=UTF-8''l%27%C3%A9t%C3%A9%20%221%22%20.svg",
      'content-security-policy': expect.stringContaining('sandbox'),
      'x-content-type-options': 'nosniff',
    });
    const { id } = await bench.api('POST /chats', { text: 'ROOT', attachments: [image.id, drawing.id] });
    await bench.until(id, 'completed');
    expect(bench.requests[0].raw).toContain(PNG.toString('base64'));
    expect(bench.requests[0].raw).toContain('window.marker = 1');
  });

  test('what is too large, empty or not text is refused by name', async () => {
    const bench = await startWorkbench();
    const refusal = async (...file) => (await upload(bench, ...file)).json.error.message;
    expect(await refusal('big.log', Buffer.alloc(5 * 1024 * 1024 + 1, 'x'))).toBe(
      'big.log is larger than the limit of 5 MB for an attachment.',
    );
    expect(await refusal('none.txt', '')).toBe('none.txt is empty.');
    for (const encoding of ['utf16le', 'latin1']) {
      expect(await refusal('notes.md', Buffer.from('café', encoding))).toMatch(/^notes.md .* saved as UTF-8/);
    }
  });
});

test("only a chat's own agent is told that its background command outlasts the turn", async () => {
  const serve = call('bash', { command: 'sleep 600', background: true });
  const bench = await startWorkbench({
    agents: { ROOT: [serve, delegate('CHILD'), 'Done.'], CHILD: [serve, 'Done.'] },
  });
  const { id } = await bench.startChat('ROOT', { permissions: 'workspace' });
  await bench.until(id, 'completed');
  const told = (name) => bench.requestsOf(name)[1].toolResults[0].text;
  expect(told('ROOT')).toContain('It runs after this turn too');
  expect(told('CHILD')).toContain('It runs until you finish');
});
