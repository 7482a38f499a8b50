import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as z from 'zod/mini';
import { ROUTES } from '../../src/protocol/api/routes.ts';
import { call } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';
import { repeated, seeded } from './fuzzing.ts';

// None of these is an address, a program or a provider, so no request leaves for anything but the scripted model.
const TEXTS = [
  ...['', ' ', 'x', '0', '-1', '1.5', '1e99', 'NaN', 'null', '.', '..', '../x', 'in.csv', 'in.csv/x', 'n', 'general'],
  ...['\0', 'a\0b', '\ud800', 'é漢😀', '\r\n', '%', '"', "'", '\\', '*', '(', 'a OR', 'a:b', '$.x', '{', 'edit(', '@x'],
  ...['__proto__', 'constructor', 'toString', 'x'.repeat(300), 'x'.repeat(4000), '0 9 * * *', '0 0 31 2 *', 'UTC'],
];
const KEYS = [
  ...['model', 'mode', 'permissions', 'thinking', 'allow', 'deny', 'budget.usd', 'subagents.depth', 'subagents'],
  ...['retention.days', 'agents.__proto__.model', 'providers.constructor.concurrency', '__proto__', 'constructor', ''],
  ...['type', 'properties', 'pattern', 'required'],
];
const number = fc.constantFrom(0, 1, 2, -1, 0.5, 257, 2 ** 31, 2 ** 53 - 1, 1e308);
const text = fc.constantFrom(...TEXTS);
const { anything } = fc.letrec((tie) => ({
  anything: fc.oneof(
    { maxDepth: 2 },
    ...[text, number, fc.constantFrom(null, true, false), fc.array(tie('anything'), { maxLength: 2 })],
    fc.dictionary(fc.constantFrom(...KEYS), tie('anything'), { maxKeys: 2 }),
  ),
}));
const mostly = (usual, rare, weight) => fc.oneof({ arbitrary: usual, weight }, { arbitrary: rare, weight: 1 });

/** Values that nearly always have the schema's shape, so that they get past its check. `real` has good ones by field. */
function near(schema, real, field) {
  const shaped = () => {
    const choices = schema.oneOf ?? schema.anyOf;
    if (choices) return fc.oneof(...choices.map((choice) => near(choice, real, field)));
    if (schema.enum || schema.const) return fc.constantFrom(...(schema.enum ?? [schema.const]));
    if (schema.type === 'array') return fc.array(near(schema.items, real, field), { maxLength: 2 });
    if (schema.type === 'boolean') return fc.boolean();
    if (schema.type === 'string') return field in real ? mostly(fc.constantFrom(...real[field]), text, 3) : text;
    if (schema.type !== 'object') return number;
    if (!schema.properties) return fc.dictionary(fc.constantFrom(...KEYS), anything, { maxKeys: 1 });
    const fields = Object.entries(schema.properties).map(([name, part]) => {
      const value = near(part, real, name);
      return [name, schema.required?.includes(name) ? value : mostly(fc.constant(undefined), value, 1)];
    });
    return fc.record(Object.fromEntries(fields));
  };
  return mostly(shaped(), anything, 30);
}

const inUrl = (value) => encodeURIComponent((typeof value === 'string' ? value : JSON.stringify(value)).toWellFormed());

async function startFilled() {
  const script = ({ toolResults, tools }) =>
    toolResults.length || !tools.length ? 'Done.' : call('glob', { pattern: '*' });
  const bench = await startWorkbench({ script, files: { 'in.csv': 'n\nx\n' } });
  const chat = await bench.startChat('Hello');
  const job = await bench.api('POST /csv-jobs', { text: 'Each', csv: 'in.csv' });
  const routine = await bench.api('POST /routines', { name: 'Daily', prompt: 'Hello' });
  const upload = { headers: { 'content-type': 'application/octet-stream' }, body: 'n\ny\n' };
  const { json: attachment } = await bench.request('POST /api/attachments?name=up.csv', upload);
  await Promise.all([chat, job].map(({ id }) => bench.until(id, 'completed')));
  const { entries } = await bench.api(`GET /agents/${chat.id}/record`);
  const chats = [chat.id, job.id];
  const real = {
    ...{ chats, agents: chats, agent: chats, chat: chats, 'csv-jobs': [job.id], routines: [routine.id] },
    ...{ entries: entries.map(({ id }) => String(id)), providers: ['anthropic'], folder: [bench.workspace] },
    ...{ csv: ['in.csv'], attachment: [attachment.id], attachments: [attachment.id], unset: KEYS },
  };
  return { bench, real };
}

const OUTSIDE_THE_TABLE = {
  'GET /chats/:id/export': { query: z.object({ paths: z.optional(z.string()) }) },
  'GET /csv-jobs/:id/output': {},
  'GET /attachments/:id': {},
};

test('every route answers any input with success or a clear refusal', async () => {
  const { bench, real } = await startFilled();
  const faults = new Map();
  // What is deleted comes last, so that the other routes find it.
  const routes = Object.entries({ ...ROUTES, ...OUTSIDE_THE_TABLE }).sort(
    ([a], [b]) => Number(a.startsWith('DELETE')) - Number(b.startsWith('DELETE')),
  );
  for (const [name, route] of routes) {
    const part = (schema) => (schema ? near(z.toJSONSchema(schema), real) : fc.constant(undefined));
    const id = near({ type: 'string' }, real, name.split('/')[1]);
    const inputs = fc.tuple(id, text, part(route.query), part(route.body));
    for (const [id, other, query, body] of fc.sample(inputs, seeded(8))) {
      const pairs = Object.entries(query ?? {}).filter(([, value]) => value !== undefined);
      const search = pairs.slice(0, 8).map((pair) => pair.map(inUrl).join('='));
      const path = name.replace(' ', ' /api').replace(/:\w+/, inUrl(id)).replace(/:\w+/, inUrl(other));
      const sent = `${path}?${search.join('&')}`.slice(0, 15_000);
      const { status, json } = await bench.request(sent, { body: JSON.stringify(body) });
      const isClear = status < 400 || (status < 500 && /\w+ \w+/.test(json?.error.message ?? ''));
      if (!isClear)
        faults.set(`${name} ${status} ${json?.error.message.slice(0, 80)}`, `${sent} ${JSON.stringify(body)}`);
    }
  }
  expect([...faults].map((fault) => fault.join(': ').replaceAll(/x{20,}/g, 'x…'))).toEqual([]);
});

test('every route of the table has a handler', async () => {
  const bench = await startWorkbench({ script: () => 'Done.' });
  // With this type, a route that would change anything refuses first.
  const headers = { 'content-type': 'text/plain' };
  for (const name of Object.keys(ROUTES)) {
    const { json } = await bench.request(name.replace(' ', ' /api').replaceAll(/:\w+/g, 'x'), { headers });
    expect(json?.error?.message ?? '').not.toContain('There is no route');
  }
});

test('a body of great depth or length gets an answer too', async () => {
  const { bench, real } = await startFilled();
  const deep = `${'{"properties":'.repeat(100_000)}1${'}'.repeat(100_000)}`;
  const long = (unit) => JSON.stringify(repeated(unit));
  const requests = [
    ['PATCH /settings', `{"set":${deep}}`],
    ['PATCH /settings', `{"set":{"model":${deep}}}`],
    ['PATCH /settings', `{"set":{${long('a.')}:1}}`],
    ['POST /csv-jobs', `{"text":"Each","csv":"in.csv","schema":${deep}}`],
    ['POST /csv-jobs', `{"text":"Each","csv":${long('a/')}}`],
    ['POST /routines', `{"name":"a","prompt":"b","schedule":${JSON.stringify(`${repeated('1,')}x * * * *`)}}`],
    ['POST /chats', `{"text":"Hello",${long('x')}:1}`],
    [`POST /chats/${real.chats[0]}/commands`, `{"type":"resume","agent":${long('x')}}`],
  ];
  for (const [route, body] of requests) {
    const { status, json } = await bench.request(route.replace(' ', ' /api'), { body });
    expect([route, Math.floor(status / 100), json.error.message.length < 5000]).toEqual([route, 4, true]);
  }
});
