// Tables as spreadsheets save them, from the folder or attached, and where their results go.
import { encode } from 'iconv-lite';
import { expect, test } from 'vitest';
import { readTable } from '../../src/tools/tables/read.ts';
import { hold, setUp } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';
import { numbered, rowOf, workbook } from './csv-support.ts';

async function read(content) {
  const { columns, rows } = await readTable({ name: 'in.csv', content: Buffer.from(content) });
  const all = [columns];
  for await (const { cells } of rows) all.push(cells);
  return all;
}

const PLAIN_ROWS = 'a plain row,of text\n'.repeat(20_000);

test.each([
  ['windows-1252', '', 'It’s très bien – 5 €'],
  ['windows-1252', '', '£5'],
  ['windows-1252', '', 'Zoë'],
  ['windows-1252', '', 'crème brûlée à Tromsø'],
  ['windows-1252', PLAIN_ROWS, 'Zoë'],
  ['windows-1251', '', 'Москва это столица и большой город'],
  ['windows-1251', '', 'Москва'],
  ['windows-1253', '', 'Αθήνα'],
  ['gbk', '', '北京是中国的首都'],
  ['shiftjis', '', '東京はとても大きい'],
  ['utf-8', PLAIN_ROWS, 'Zoë'],
  ['utf-8', '', '<meta charset=windows-1252>café'],
  // Its first letter outside ASCII begins with the last byte of a chunk.
  ['utf-8', `a,${'x'.repeat(65_536 - 'name,note\na,\nlast,'.length - 1)}\n`, 'é'],
  ['utf-16le', '', 'Zoë 😀'],
  ['utf-16be', '', 'Zoë 😀'],
])('a file in %s is read as it was typed (%#)', async (encoding, above, note) => {
  const bytes = encode(`name,note\n${above}last,${note}`, encoding, { addBOM: encoding.startsWith('utf-16') });
  const rows = await read(bytes);
  expect([rows[0], rows.at(-1)]).toEqual([
    ['name', 'note'],
    ['last', note],
  ]);
});

test.each([
  ['windows-1251', 'Иван', 'Èâàí'],
  ['windows-1251', 'Да', 'Äà'],
  ['windows-1251', 'Нет', 'Νες'],
  ['windows-1250', 'Paweł Wałęsa mieszka w Łodzi', 'Pawe³'],
  ['windows-1250', 'Dvořák řekl, že děti čtou', 'Dvoøák'],
])('a file in %s that could be in another code page is refused: %s', async (encoding, note, garbled) => {
  await expect(read(encode(`note\n"${note}"\n`, encoding))).rejects.toThrow(`it has "${garbled}"`);
});

test.each(['ID,Name,1,2,3\na7,Jo,yes,no,yes\n', 'ID,Model,36,40\n1,Boot,4,0\n2,Clog,1,7\n'])(
  'numbers may name columns: %j',
  async (text) => {
    expect((await read(text))[0].join()).toBe(text.split('\n')[0]);
  },
);

const upload = (bench, name, body) =>
  bench.request(`POST /api/attachments?name=${name}`, {
    headers: { 'content-type': 'application/octet-stream' },
    body,
  });

async function finish(bench, job) {
  const { id } = await bench.api('POST /csv-jobs', { text: 'EACH', ...job });
  await bench.until(id, 'completed');
  return (await bench.api(`GET /csv-jobs/${id}`)).job;
}

test("each of Excel's formats gives its results in its own separator, from the folder and attached", async () => {
  const sheet = [
    ['name', 'since', 'share', 'active'],
    ['Zoë; Jo', new Date('2024-03-14'), 0.1 + 0.2, true],
    ['=1+1', new Date('2024-03-14T09:30:00Z'), 12345678901, false],
  ];
  const saved = [
    [
      'plain.csv',
      encode('name;price\r\nZoë;1,5 €\r\n', 'windows-1252'),
      'plain-results.csv',
      'name;price;status;result;error\nZoë;1,5 €;completed;Zoë;\n',
    ],
    [
      'unicode.txt',
      encode('name\tprice\r\nZoë\t1,5\r\n', 'utf-16'),
      'unicode-results.txt',
      'name\tprice\tstatus\tresult\terror\nZoë\t1,5\tcompleted\tZoë\t\n',
    ],
    [
      'book.xlsx',
      workbook({ Blank: [], People: sheet.map((row) => [null, ...row]) }),
      'book-results.csv',
      "name,since,share,active,status,result,error\nZoë; Jo,2024-03-14,0.3,TRUE,completed,Zoë; Jo,\n'=1+1,2024-03-14 09:30:00,12345678901,FALSE,completed,'=1+1,\n",
    ],
  ];
  const bench = await startWorkbench({
    files: Object.fromEntries(saved),
    agents: { EACH: (request) => rowOf(request).name },
  });
  for (const [name, bytes, output, results] of saved) {
    await finish(bench, { csv: name });
    await finish(bench, { attachment: (await upload(bench, name, bytes)).json.id });
    expect([bench.read(output), bench.read(output.replace('.', '-2.'))]).toEqual(Array(2).fill(`\uFEFF${results}`));
  }
});

test('a guessed encoding and a sheet that is left out are named, and what cannot be read says why', async () => {
  const book = workbook({ Notes: [['Ask Jo']], Prices: [['name'], ['Tea'], ['Total']] });
  const files = {
    'book.xlsx': book,
    'plain.csv': encode('name\nZoë\n', 'windows-1252'),
    'units.csv': 'name,price,weight\n,$,(kg)\nTea,3,1\n',
    'old.xls': Buffer.from('d0cf11e0a1b11ae1'.padEnd(1024, '0'), 'hex'),
    'cut.xlsx': book.subarray(0, 200),
    'huge.xlsx': workbook({ Big: [['x'.repeat(101 * 2 ** 20)]] }),
  };
  const bench = await startWorkbench({ files, agents: { EACH: ['Ok.'] } });
  expect((await finish(bench, { csv: 'book.xlsx' })).remark).toMatch(
    /Only the sheet "Prices" is read, not Notes.*totals/,
  );
  expect((await upload(bench, 'book.xlsx', book)).json.name).toBe('book (Prices).xlsx');
  expect((await finish(bench, { csv: 'plain.csv' })).remark).toContain('read as windows-1252');
  const hungarian = await upload(bench, 'names.csv', encode('name\nGyőr\n', 'windows-1250'));
  expect(hungarian.json.name).toBe('names (read as windows-1252).csv');
  expect((await finish(bench, { attachment: hungarian.json.id })).remark).toContain('read as windows-1252');
  expect((await finish(bench, { csv: 'units.csv' })).remark).toContain('first row seems to hold units');
  for (const [job, message] of [
    [{ csv: 'old.xls' }, 'old .xls format, or has a password'],
    [{ csv: 'cut.xlsx' }, 'cut.xlsx cannot be read as an .xlsx workbook'],
    [{ csv: 'huge.xlsx' }, 'limit of 100 MB'],
    [{ csv: 'book.xlsx', out: 'out.xlsx' }, 'ends in .csv'],
  ]) {
    const { json } = await bench.request('POST /api/csv-jobs', { body: { text: 'EACH', ...job } });
    expect(JSON.stringify(json)).toContain(message);
  }
});

test('a note in an unnamed last column is kept, and the preview refuses what the job would', async () => {
  const files = {
    'first.csv': 'a,b,\nx,y,see Jo\nz,w,\n',
    'later.csv': 'a,b,,\nx,y,,\nz,w,see Jo,\n',
    'wide.csv': 'a,b\nx,y\nx,y\nz,w,v\n',
  };
  const bench = await startWorkbench({ files, agents: { EACH: ['Ok.'] } });
  await finish(bench, { csv: 'first.csv' });
  await finish(bench, { csv: 'later.csv' });
  expect(bench.read('first-results.csv')).toBe(
    'a,b,,status,result,error\nx,y,see Jo,completed,Ok.,\nz,w,,completed,Ok.,\n',
  );
  expect(bench.read('later-results.csv')).toBe(
    'a,b,,status,result,error\nx,y,,completed,Ok.,\nz,w,see Jo,completed,Ok.,\n',
  );
  expect(JSON.stringify((await bench.request('GET /api/csv-header?csv=wide.csv')).json)).toContain(
    'Line 4 of wide.csv',
  );
});

test("a second job never costs the first one's results", async () => {
  const bench = await startWorkbench({ files: { 'in.csv': numbered(5) }, agents: { EACH: ['Ok.'] } });
  await finish(bench, { csv: 'in.csv' });
  const results = bench.read('in-results.csv');
  expect((await finish(bench, { csv: 'in.csv', limit: 2 })).output).toMatch(/in-results-2\.csv$/);
  const trial = { text: 'EACH', csv: 'in.csv', out: 'in-results.csv', limit: 2 };
  const { json } = await bench.request('POST /api/csv-jobs', { body: trial });
  expect(JSON.stringify(json)).toContain('holds results for 5 rows');
  expect(bench.read('in-results.csv')).toBe(results);
});

test('a job that is taken up again leaves alone what a later job wrote under its name', async () => {
  const coppice = await setUp({ files: { 'in.csv': numbered(2) }, agents: { FIRST: ['one'], SECOND: ['two'] } });
  const job = ['--csv', 'in.csv', '--out', 'out.csv'];
  await coppice.run('FIRST', ...job, '--limit', '1').exited;
  const [{ id }] = JSON.parse((await coppice.cli('list', '--json')).stdout);
  await coppice.run('SECOND', ...job).exited;
  await coppice.cli('run', '--resume', id, '--all-rows');
  expect(coppice.read('out.csv')).toContain('2,completed,two');
  expect(coppice.read('out-2.csv')).toContain('2,completed,one');
});

test('a download says that a row is running until the job stops', async () => {
  const held = hold();
  const bench = await startWorkbench({ files: { 'in.csv': numbered(1) }, agents: { EACH: [held.reply] } });
  const { id } = await bench.api('POST /csv-jobs', { text: 'EACH', csv: 'in.csv' });
  const download = async () => (await bench.request(`GET /api/csv-jobs/${id}/output`)).bytes.toString();
  await held.reached;
  expect(await download()).toContain('1,running,');
  await bench.cli('stop', id);
  await bench.until(id, 'stopped');
  expect(await download()).toContain('1,stopped,');
});
