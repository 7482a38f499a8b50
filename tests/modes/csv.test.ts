import { execFileSync } from 'node:child_process';
import { existsSync, linkSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readTable } from '../../src/tools/tables/read.ts';
import { exampleIn } from '../docs/examples.ts';
import { ATTENDED, heard, asked as question, WRITABLE } from '../safety/support.ts';
import { BIN, call, hold, setUp } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';
import { numbered, rowOf } from './csv-support.ts';

const JOB = ['--csv', 'in.csv', '--out', 'out.csv'];
const double = (request) => String(2 * rowOf(request).n);
const doubled = (count) =>
  `n,status,result,error\n${Array.from({ length: count }, (_, at) => `${at + 1},completed,${2 * at + 2},\n`).join('')}`;
const asked = (coppice, n) => coppice.requestsOf('EACH').filter((request) => rowOf(request).n === String(n)).length;

test('each row goes to a worker as data, and the output keeps the rows and adds the fields as inert text', async () => {
  const coppice = await setUp({
    files: { 'in.csv': 'id,status,note\na,open,"one, </row>\ntwo"\nb,=1+1,\n' },
    agents: { EACH: (request) => JSON.stringify({ verdict: `=SUM(${rowOf(request).id})`, score: -2 }) },
  });
  const schema = '{"type":"object","properties":{"verdict":{"type":"string"},"score":{"type":"number"}}}';
  const { code, result } = await coppice.run('EACH', ...JOB, '--id-column', 'ID', '--schema', schema).exited;
  expect([code, result]).toEqual([0, expect.stringContaining('2 of 2 rows completed')]);
  expect(coppice.read('out.csv')).toBe(
    `id,status,note,status_2,verdict,score,error\na,open,"one, </row>\ntwo",completed,'=SUM(a),-2,\nb,=1+1,,completed,'=SUM(b),-2,\n`,
  );
  expect(coppice.requests.map(rowOf)).toContainEqual({ id: 'a', status: 'open', note: 'one, </row>\ntwo' });
  expect(coppice.requests[0].tools.map(({ name }) => name)).not.toContain('delegate');
});

test("a job has its own parallelism and bound on starts, and its workers' spending is counted", async () => {
  let arrived = 0;
  const all = hold();
  const coppice = await setUp({
    files: { 'in.csv': numbered(40) },
    agents: {
      async EACH(request) {
        if (++arrived === 16) all.release();
        await all.reply.release;
        return { text: double(request), usage: { input: 10, output: 1 } };
      },
    },
  });
  const { code, done, stdout } = await coppice.run('EACH', ...JOB, '--set', 'subagents.total=1').exited;
  expect([code, coppice.read('out.csv')]).toEqual([0, doubled(40)]);
  expect(done.usage).toMatchObject({ modelCalls: 40, outputTokens: 40 });
  expect(stdout).toMatch(/Judging by the first 10, all 40 rows will cost (about|under) \S*\$/);
});

test.each([
  ['could you retry the rows that failed', 'EACH\n\nDo this'],
  ['Try again, but be brief.', 'EACH\n\nbe brief.\n\nDo this'],
  ['Be brief.', 'EACH\n\nBe brief.\n\nDo this'],
])('after failures, %j retries them, and only what is no order reaches the workers', async (message, opening) => {
  let broken = true;
  const coppice = await setUp({
    files: { 'in.csv': numbered(2) },
    agents: {
      EACH: (request) => (broken && rowOf(request).n === '2' ? { text: 'No.', finish: 'refusal' } : double(request)),
    },
  });
  await coppice.run('EACH', ...JOB).exited;
  broken = false;
  expect((await coppice.resume(message).exited).code).toBe(0);
  expect([coppice.read('out.csv'), coppice.requests.length]).toEqual([doubled(2), 3]);
  expect(heard(coppice, 'EACH')).toContain(opening);
});

test('a trial does the first rows, and only failures and the rest are run later', async () => {
  let broken = true;
  const coppice = await setUp({
    files: { 'in.csv': numbered(5) },
    agents: {
      EACH: (request) => (broken && rowOf(request).n === '2' ? { text: 'No.', finish: 'refusal' } : double(request)),
    },
  });
  expect((await coppice.run('EACH', ...JOB, '--limit', '3').exited).code).toBe(1);
  expect(coppice.read('out.csv')).toMatch(
    /^1,completed,2,\n2,failed,,The model refused.*\n3,completed,6,\n4,not_started,,$/m,
  );
  broken = false;
  expect((await coppice.resume('--all-rows', '--out', 'other.csv').exited).code).toBe(2);
  expect((await coppice.resume('--retry-failed').exited).code).toBe(0);
  coppice.write('out.csv', 'my notes');
  expect((await coppice.resume('--all-rows').exited).result).toContain('out-2.csv');
  expect([coppice.read('out.csv'), coppice.read('out-2.csv')]).toEqual(['my notes', doubled(5)]);
  expect([1, 2, 3, 4, 5].map((n) => asked(coppice, n))).toEqual([1, 2, 1, 1, 1]);
});

test.each(['SIGKILL', 'SIGINT'])('after %s a job goes on, and no finished row runs twice', async (signal) => {
  const held = hold();
  let first = true;
  const coppice = await setUp({
    files: { 'in.csv': numbered(6) },
    agents: { EACH: (request) => (first && rowOf(request).n === '4' ? held.reply : double(request)) },
  });
  const running = coppice.run('EACH', ...JOB, '--parallel', '1');
  await held.reached;
  running.signal(signal);
  await running.exited;
  if (signal === 'SIGINT') expect(coppice.read('out.csv')).toContain('3,completed,6,\n4,stopped,,\n5,not_started,,');
  first = false;
  expect((await coppice.resume().exited).code).toBe(0);
  expect(coppice.read('out.csv')).toBe(doubled(6));
  expect([1, 2, 3, 4, 5, 6].map((n) => asked(coppice, n))).toEqual([1, 1, 1, 2, 1, 1]);
});

test('a job that runs out of budget fails no row, and goes on with more', async () => {
  const coppice = await setUp({
    files: { 'in.csv': numbered(8) },
    agents: { EACH: (request) => ({ text: double(request), usage: { input: 100_000, output: 1 } }) },
  });
  const { code, done } = await coppice.run('EACH', ...JOB, '--budget', '1', '--parallel', '1').exited;
  expect([code, done.reason]).toEqual([1, 'budget']);
  expect(coppice.read('out.csv')).toMatch(/1,completed[^f]*8,not_started/);
  expect((await coppice.resume('--budget', '10').exited).code).toBe(0);
  expect(coppice.read('out.csv')).toBe(doubled(8));
});

test('a mistake is named before anything starts, and no file is overwritten', async () => {
  const coppice = await setUp({ files: { 'in.csv': 'id,n\na,1\nb,2\na,3\n', 'mine.csv': 'kept' } });
  symlinkSync('in.csv', join(coppice.workspace, 'soft.csv'));
  symlinkSync('.', join(coppice.workspace, 'here'));
  linkSync(join(coppice.workspace, 'in.csv'), join(coppice.workspace, 'hard.csv'));
  const refusals = [
    [['--csv', 'soft.csv', '--out', 'here/in.csv'], 'would overwrite the input'],
    [['--csv', 'in.csv', '--out', 'soft.csv'], 'would overwrite the input'],
    [['--csv', 'in.csv', '--out', 'hard.csv'], 'would overwrite the input'],
    [['--csv', 'in.csv', '--out', './in.csv'], 'would overwrite the input'],
    [['--csv', 'in.csv', '--out', 'mine.csv'], 'mine.csv exists'],
    [[...JOB, '--id-column', 'id'], 'Rows 1 and 3 of in.csv have the same id, "a"'],
    [[...JOB, '--schema', '{"properties":{"type":{"items":{"type":"String"}}}}'], 'no type "String". Valid: object'],
    [[...JOB, '--agent', 'nobody'], 'There is no agent "nobody"'],
    [[...JOB, '--pool', 'gpu'], 'has not set workers.temporal'],
    [[...JOB, '--id-column', 'key'], 'Valid: id, n'],
  ];
  for (const [flags, message] of refusals) {
    const { code, stderr } = await coppice.run('EACH', ...flags).exited;
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  }
  expect([coppice.read('mine.csv'), existsSync(join(coppice.workspace, 'out.csv'))]).toEqual(['kept', false]);
  expect(JSON.parse((await coppice.cli('list', '--json')).stdout)).toEqual([]);
});

test("the agent's tool is offered only when a table is spoken of, needs leave to write, and survives a crash", async () => {
  const held = hold();
  let first = true;
  const job = call('csv_job', { csv: 'in.csv', out: 'out.csv', instruction: 'EACH', parallel: 1 });
  const coppice = await setUp({
    files: { 'in.csv': numbered(3) },
    agents: {
      PLAIN: ['Done.'],
      ROOT: [job, ({ messages }) => messages.at(-1).text],
      EACH: (request) => (first && rowOf(request).n === '2' ? held.reply : double(request)),
    },
  });
  await coppice.run('PLAIN').exited;
  expect(coppice.requests[0].tools.map(({ name }) => name)).not.toContain('csv_job');
  expect((await coppice.run('ROOT in.csv', '--permissions', 'read-only').exited).result).toContain('read-only');

  const running = coppice.run('ROOT in.csv', '--permissions', 'workspace');
  await held.reached;
  running.signal('SIGKILL');
  await running.exited;
  first = false;
  expect((await coppice.resume().exited).result).toMatch(/state="completed"[\s\S]*3 of 3 rows completed/);
  expect([coppice.read('out.csv'), asked(coppice, 1)]).toEqual([doubled(3), 1]);
});

const TRIAL = call('csv_job', { csv: 'in.csv', out: 'out.csv', instruction: 'EACH', limit: 1 });
const GO_ON = call('message_agent', { id: 'alder', message: 'Do the remaining rows.' });

test("an agent's job asks about its cost before it goes past a cheap trial", async () => {
  const coppice = await setUp({
    files: { 'in.csv': numbered(100) },
    agents: { ROOT: ({ step }) => [TRIAL, GO_ON][step] ?? 'Done.', EACH: double },
  });
  const running = coppice.run('ROOT in.csv', ...WRITABLE, ATTENDED);
  const approval = await question(running, 'fan-out');
  expect(approval.question).toMatchObject({ count: 100, started: 1 });
  await coppice.cli('deny', approval.id);
  await running.exited;
  expect([coppice.requestsOf('EACH').length, heard(coppice, 'ROOT')]).toEqual([
    1,
    expect.stringContaining('99 sub-agents did not start'),
  ]);
});

test("an agent's job writes nothing while the chat is being planned", async () => {
  const coppice = await setUp({
    files: { 'in.csv': numbered(2) },
    agents: { ROOT: ({ step }) => [TRIAL, 'Tried.', GO_ON][step] ?? 'Done.', EACH: double },
  });
  await coppice.run('ROOT in.csv', ...WRITABLE).exited;
  await coppice.resume('--plan', 'Plan the rest.').exited;
  expect(heard(coppice, 'ROOT')).toContain('The chat is read-only now');
  expect(coppice.read('out.csv')).toContain('2,not_started');
});

test('a row that went without an approval fails, and is retried with the rule that allows it', async () => {
  const write = call('write', { path: 'a.txt', content: 'a' });
  const coppice = await setUp({ files: { 'in.csv': numbered(1) }, agents: { EACH: [write, double] } });
  const { code, stderr } = await coppice.run('EACH', ...JOB).exited;
  expect([code, coppice.read('out.csv')]).toEqual([3, expect.stringContaining('1,failed,2,It needed an approval')]);
  expect(stderr).toMatch(/--allow 'edit\(a.txt\)'\n/);
  expect((await coppice.resume('--allow', 'edit(a.txt)').exited).code).toBe(0);
  expect([coppice.read('out.csv'), coppice.read('a.txt')]).toEqual([doubled(1), 'a']);
});

test('the header that was taken is named before any worker starts, and a file can be said to have none', async () => {
  const coppice = await setUp({
    files: { 'in.csv': 'Apple,red\nPear,green\n' },
    agents: { EACH: (request) => Object.values(rowOf(request)).join(' is ') },
  });
  const { stdout } = await coppice.run('EACH', ...JOB).exited;
  expect(stdout).toMatch(/Apple, red\\" was taken for the header.*--headerless.*1 of 1 row/s);
  expect((await coppice.run('EACH', ...JOB, '--headerless').exited).code).toBe(0);
  expect(coppice.read('out.csv')).toBe(
    'column_1,column_2,status,result,error\nApple,red,completed,Apple is red,\nPear,green,completed,Pear is green,\n',
  );
});

test('the API shows the header ahead of a job, and takes a headerless file', async () => {
  const bench = await startWorkbench({
    files: { 'in.csv': 'Fruit\n\nApple,red\nPear,green\n' },
    agents: { EACH: ['Ok.'] },
  });
  expect(await bench.api('GET /csv-header?csv=in.csv')).toEqual({ columns: ['Apple', 'red'], title: 'Fruit' });
  expect((await bench.request('GET /api/csv-header?csv=../home/token')).status).toBe(400);
  const job = { text: 'EACH', csv: 'in.csv', headerless: true, settings: { model: bench.model } };
  const { id } = await bench.api('POST /csv-jobs', job);
  await bench.until(id, 'completed');
  expect((await bench.api(`GET /csv-jobs/${id}`)).rows.map(({ cells }) => cells[0])).toEqual([
    'Fruit',
    'Apple',
    'Pear',
  ]);
});

test('a file from Excel keeps its BOM through an upload', async () => {
  const bench = await startWorkbench({ agents: { EACH: ['Ok.'] } });
  const upload = { headers: { 'content-type': 'application/octet-stream' }, body: '\uFEFFname\r\nCafé\r\n' };
  const { json } = await bench.request('POST /api/attachments?name=up.csv', upload);
  const { id } = await bench.api('POST /csv-jobs', { text: 'EACH', attachment: json.id });
  await bench.until(id, 'completed');
  expect(bench.read('up-results.csv')).toBe('\uFEFFname,status,result,error\nCafé,completed,Ok.,\n');
});

async function cellsOf(text) {
  const { columns, rows } = await readTable({ name: 'in.csv', content: Buffer.from(text) });
  const all = [columns];
  for await (const { cells } of rows) all.push(cells);
  return all;
}

test.each([
  ['semicolons', 'name;price\nTea, green;1,5\n"a\nb";\n'],
  ['tabs, a BOM and CRLF', '\uFEFFname\tprice\r\nTea, green\t1,5\r\n"a\nb"\t\r\n'],
  ['UTF-16', Buffer.from('\uFEFFname\tprice\r\nTea, green\t1,5\r\n"a\nb"\t\r\n', 'utf16le')],
  ['empty rows and columns', '\nname,price,,\n,,,\n"Tea, green","1,5",,\n\n"a\nb"\n,,,\n'],
  ['a title', 'Prices, as of May\n\nname;price\nTea, green;1,5\n"a\nb";\n'],
  ['a padded title', 'Prices;\nname;price\nTea, green;1,5\n"a\nb";\n'],
  ['spaces after its commas', 'name, price\n"Tea, green", "1,5"\n"a\nb", \n'],
  ['a code fence', '```csv\nname;price\nTea, green;1,5\n"a\nb";\n```\n'],
  ['a declared separator', 'sep=;\nname;price\nTea, green;1,5\n"a\nb";'],
])('a file with %s is read like a clean one', async (_, text) => {
  expect(await cellsOf(text)).toEqual([
    ['name', 'price'],
    ['Tea, green', '1,5'],
    ['a\nb', ''],
  ]);
});

test.each([
  ['a,b\n1,2\n3,4\n5,6,7\n', 'Line 4 of in.csv has 3 cells'],
  ['name\nSmith, Jo\nDoe, Al\n', 'Line 2 of in.csv has 2 cells'],
  ['a,b\n1,2\n3,"4\n5,6\n', 'a quote that is never closed'],
  ['id,n\n1,"a\n2,b\n3,"c"\n4,d\n', 'a quote that is never closed, at line 2'],
  ['1,Tea\n2,Coffee\n', 'no header: "1"'],
  ['Jo;jo@example.org\nAl;al@example.org\n', 'no header: "jo@example.org"'],
  ['https://example.org/a\nhttps://example.org/b\n', 'no header'],
  ['price\n1,5\n2,5\n3,5\n', 'no header'],
  ['Company (legal name)\nAcme\n\nGlobex\nInitech\n', 'a header or a title'],
  ['Guests\n\nname\nJo\n', 'a header or a title'],
  [Buffer.concat([Buffer.from(`a,b\n${'é,x\n'.repeat(50_000)}`), Buffer.from('é,x\n', 'latin1')]), 'mixes encodings'],
  ['Tea,3,5\nCoffee,4,6\n', 'no header: "3"'],
  ['Person,,Sum\nname,city,amount\nJo,Rome,1\n', 'Column 2 of in.csv has no name'],
  ['\n,,\n', 'is empty'],
])('a faulty or ambiguous file gets a message (%#)', async (text, message) => {
  await expect(cellsOf(text)).rejects.toThrow(message);
});

test('a value that only begins like a code fence is a row', async () => {
  expect(await cellsOf('code\n```python\n')).toEqual([['code'], ['```python']]);
});

test('years may name columns, and quotes may stand in a cell of several lines', async () => {
  expect(await cellsOf('note,2024,2025\r\n"""Hi"", she said\r\nand left",5" disk,2\r\n')).toEqual([
    ['note', '2024', '2025'],
    ['"Hi", she said\r\nand left', '5" disk', '2'],
  ]);
});

test.each([
  'question\nWhat is it?\n\nA city, any\nWhy; how?\n',
  'Survey of May 2024\n\nquestion\nWhat is it?\n"A city, any"\nWhy; how?\n',
  '# Exported: today\nquestion\nWhat is it?\nA city, any\nWhy; how?\n',
])('one column keeps its values whole: %j', async (text) => {
  expect((await cellsOf(text)).flat()).toEqual(['question', 'What is it?', 'A city, any', 'Why; how?']);
});

test("the manual's examples run as written", async () => {
  const coppice = await setUp({
    files: {
      'examples/reviews/reviews.csv': readFileSync(new URL('../../examples/reviews/reviews.csv', import.meta.url)),
    },
    agents: {
      'Is this review': ['{"positive":true,"reason":"It says so."}'],
      'List the TODO': ['There are none.'],
      'Start a separate chat': [call('agent_chat', { action: 'start', text: 'SIDE' }), 'Started.'],
      SIDE: ['Done.'],
    },
  });
  const alias = `set -e; coppice() { "${process.execPath}" "${BIN}" "$@"; }`;
  for (const example of [
    exampleIn('modes', 'CSV jobs'),
    exampleIn('modes', 'Routines'),
    exampleIn('sub-agents', 'Agent chats'),
  ]) {
    const { code, stderr } = await coppice.start([`${alias}\n${example}`], { command: ['sh', '-c'] }).exited;
    expect(code, stderr).toBe(0);
  }
  expect(coppice.read('rated.csv')).toContain('r5,Café press,Cracked after 2 weeks.,completed,true,It says so.,\n');
});

const piped = (coppice, producer, name) =>
  coppice.start(
    [
      `${producer} | "${process.execPath}" "${BIN}" run EACH --model ${coppice.model} --csv ${name} --out out.csv --limit 2`,
    ],
    {
      command: ['sh', '-c'],
    },
  ).exited;

test.each(['-', '/dev/stdin'])('a table that is piped to --csv %s is no part of the prompt', async (name) => {
  const coppice = await setUp({ files: { 'in.csv': numbered(60_000) }, agents: { EACH: double } });
  const { code, stderr } = await piped(coppice, 'cat in.csv', name);
  expect(code, stderr).toBe(0);
  expect(coppice.read('out.csv')).toBe(
    doubled(60_000).replace(/^(\d+),completed,\d+/gm, (row, n) => (n > 2 ? `${n},not_started,` : row)),
  );
  expect(heard(coppice, 'EACH')).not.toContain('59999');
});

test('a program can send the table, or the schema, over a socket', async () => {
  const coppice = await setUp({ files: { 'in.csv': numbered(2) }, agents: { EACH: double } });
  const send = (stdin, ...flags) =>
    coppice.start(['run', 'EACH', '--model', coppice.model, '--out', 'out.csv', ...flags], { stdin }).exited;
  expect((await send('{"type":"objct"}', '--csv', 'in.csv', '--schema', '-')).stderr).toContain('no type "objct"');
  expect((await send(numbered(2), '--csv', '-')).code).toBe(0);
  expect(coppice.read('out.csv')).toBe(doubled(2));
});

test('a file on stdin is read from where the shell left it', async () => {
  const coppice = await setUp({ files: { 'in.csv': `left,out\n${numbered(2)}` }, agents: { EACH: double } });
  const job = `"${process.execPath}" "${BIN}" run EACH --model ${coppice.model} --csv - --out out.csv`;
  await coppice.start([`{ read line; ${job}; } < in.csv`], { command: ['sh', '-c'] }).exited;
  expect(coppice.read('out.csv')).toBe(doubled(2));
});

test('an endless pipe of long rows is refused for its size, and leaves no file', async () => {
  const coppice = await setUp();
  const before = readdirSync(coppice.workspace);
  const { code, stderr } = await piped(coppice, `yes ${'a'.repeat(4000)}`, '-');
  expect([code, stderr]).toEqual([2, 'stdin is over the limit of 1 GB.\n']);
  expect(readdirSync(coppice.workspace)).toEqual(before);
});

test('too many rows in a pipe are refused before any is read, and before the pipe ends', async () => {
  const path = join((await setUp()).workspace, 'pipe');
  execFileSync('mkfifo', [path]);
  const reading = readTable({ name: 'pipe', path });
  const writer = await open(path, 'w');
  const written = writer.writeFile(numbered(1_100_000)).catch(() => {});
  const table = await reading;
  await expect(table.checkLength()).rejects.toThrow('limit of 1,000,000 rows');
  table.close();
  await written;
  await writer.close();
});
