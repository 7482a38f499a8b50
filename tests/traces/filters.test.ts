import { pathToFileURL } from 'node:url';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { clipStart } from '../../src/protocol/format.ts';
import { filtered } from '../../src/server/shares/filter.ts';
import { pathFilter } from '../../src/server/shares/paths.ts';
import { instantMasker, loadMasker } from '../../src/tools/secrets/outgoing.ts';
import { repeated, seeded } from '../server/fuzzing.ts';

const HOST = { workspace: '/home/ada/my work/shop', userHome: '/home/ada', folders: ['/app'], tops: ['data'] };
const shorten = pathFilter('name', HOST);
const mask = await loadMasker(['Zq8/vT3+mK9xW2pL7nR4sY6b']);
const SEEDED = seeded(1000);

test.each([
  ['See /home/ada/my work/shop/src/a.ts:12:3.', 'See a.ts:12:3.'],
  ['cd /home/ada/my\\ work/shop && ls /home/ada', 'cd shop && ls ~'],
  ['at run (file:///home/ada/my%20work/shop/b.js:1:2)', 'at run (b.js:1:2)'],
  ['[c](/data/x/app/(auth)/[id]/c.tsx) and `~/notes/d.md`', '[c](c.tsx) and `d.md`'],
  ['PATH=/usr/local/bin:/home/bob gcc -I/opt/vendor/include', 'PATH=bin:~ gcc -Iinclude'],
  ['/Users/bob/Library/Application Support/Tool/e.json', 'e.json'],
  ['C:\\Users\\bob\\f.txt or "C:\\\\Program Files (x86)\\\\Tool\\\\g.exe"', 'f.txt or "g.exe"'],
  ['{"a":"x\\n/etc/ssl/h.pem","b":"\\/var\\/log\\/i.log"}', '{"a":"x\\nh.pem","b":"i.log"}'],
  ['open?file=%2Fsrv%2Fsite%2Fj.html', 'open?file=j.html'],
  ['Title cut at /srv/clients/acm…', 'Title cut at …'],
  ['/home/ada/my work/other/l.md', 'l.md'],
  [
    'a /home/ada/clients/acme\n[90 bytes left out. The whole output is in /tmp/o.log]\nda/clients/acme/m.txt b',
    'a …\n[90 bytes left out. The whole output is in o.log]\n…m.txt b',
  ],
  ['cd /srv/R\\&D\\ \\(old\\)/caf\\u00e9/o.txt', 'cd o.txt'],
  ['cat $HOME/clients/acme/n.txt', 'cat n.txt'],
  ['/elsewhere/on/disk/k.csv', 'k.csv'],
])('%s is shown as %s', (text, shown) => expect(shorten(text)).toBe(shown));

test.each([
  'GET /api/orders/12 took 3/4 s, and/or 12/03/2026',
  'https://example.com/home/docs/page.html?next=%2Fapi%2Forders',
  '/app and /etc, src/app/page.tsx, ./var/x.ts and ../etc/y.ts',
  '</div> // a comment, /* another */ s/a/b/g',
])('%s stays', (text) => expect(shorten(text)).toBe(text));

test("a project in another user's home does not give that user's name away", () =>
  expect(pathFilter('name', { ...HOST, workspace: '/home/bob/shop' })('ls /home/bob')).toBe('ls ~'));

test('the end of a long error never begins inside a path', () => {
  const text = 'No /home/ada/clients/a.txt or /home/ada/clients/b.txt';
  for (let max = 23; max <= text.length; max++) expect(shorten(clipStart(text, max))).toMatch(/^[^/]*b\.txt$/);
});

test('a share can keep paths inside the project, or all of them', () => {
  const text = '/home/ada/my work/shop/src/a.ts /home/ada/other/b.ts';
  expect(pathFilter('relative', HOST)(text)).toBe('src/a.ts b.ts');
  expect(pathFilter('full', HOST)(text)).toBe(text);
});

test('no folder of a host path is left, whatever surrounds it and however it is spelt', () => {
  const folder = fc.stringMatching(/^[\w.@+~#%éß漢-]{0,6}$/).map((name) => `hidden${name}`);
  const path = fc
    .tuple(
      fc.constantFrom(HOST.workspace, '/home/ada', '/home/bob', '/data', '/app', '/tmp', '~', 'file:///var', 'D:'),
      fc.array(folder, { minLength: 1, maxLength: 5 }),
    )
    .map(([root, folders]) => [root, ...folders, 'file.txt'].join('/'));
  const edge = fc.constantFrom(
    ...' \n\t"\'`([{<>=:,;|@*#“'.split(''),
    '',
    '\\n',
    '\x1b[1m',
    ' -I',
    '**',
    ' _',
    '...',
    '->',
  );
  const spelling = fc.constantFrom(
    String,
    JSON.stringify,
    (text) => text.replaceAll('/', '\\/'),
    (text) => text.replaceAll('/', '%2F'),
  );
  const piece = fc
    .tuple(edge, path, edge, spelling)
    .map(([before, path, after, spell]) => before + spell(path) + after);
  fc.assert(
    fc.property(fc.array(piece, { minLength: 1, maxLength: 3 }), (pieces) => {
      const shown = shorten(pieces.join(' and '));
      expect(shown).not.toMatch(/hidden|ada|bob/);
      expect(shown.split('file.txt')).toHaveLength(pieces.length + 1);
    }),
    SEEDED,
  );
});

test("no folder above a project's is left, whatever its name holds", () => {
  const name = fc.stringMatching(/^[a-zA-Z é漢.+$^()[\]{}&,'=-]{0,6}$/).map((middle) => `hidden${middle}x`);
  const spelling = fc.constantFrom(
    String,
    JSON.stringify,
    encodeURI,
    encodeURIComponent,
    (path) => path.replace(/[é漢]/g, (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, '0')}`),
    (path) => pathToFileURL(path).href,
    (path) => path.replace(/[^\p{L}/.-]/gu, '\\$&'),
    (path) => path.replaceAll('/', '\\/'),
  );
  const modes = fc.constantFrom('name', 'relative');
  fc.assert(
    fc.property(fc.array(name, { minLength: 1, maxLength: 3 }), spelling, modes, (names, spell, mode) => {
      const workspace = `/home/ada/${names.join('/')}/shop`;
      const shown = pathFilter(mode, { ...HOST, workspace })(`See ${spell(`${workspace}/src/a.ts`)} now`);
      expect(shown).toMatch(mode === 'name' ? /^See "?a\.ts"? now$/ : /^See "?src\/a\.ts"? now$/);
    }),
    seeded(200),
  );
});

test('no folder of a Windows path is left', () => {
  const folder = fc.stringMatching(/^hidden[\w.é-]{0,4}( Hidden)?$/);
  const slash = fc.constantFrom('\\', '\\\\', '/');
  const edge = fc.constantFrom('', ' ', '"', '(', '\n', '=');
  fc.assert(
    fc.property(edge, fc.array(folder, { minLength: 1, maxLength: 5 }), slash, (before, folders, slash) => {
      expect(shorten(before + ['C:', ...folders, 'a.txt'].join(slash))).toBe(`${before}a.txt`);
    }),
    SEEDED,
  );
});

test('text with no slash is left alone', () => {
  const plain = fc.string({ unit: 'binary' }).filter((text) => !/[\\/%]/.test(text));
  fc.assert(
    fc.property(plain, (text) => shorten(text) === text),
    SEEDED,
  );
});

test('a known secret is masked whole, cut or encoded, and others by their look', async () => {
  const key = 'Zq8/vT3+mK9xW2pL7nR4sY6b';
  const mask = await loadMasker([key, 'ollama']);
  expect(mask(`${key}, ${key.slice(0, 14)}… ${encodeURIComponent(key)} ollama`)).toBe(
    '[secret], [secret]… [secret] ollama',
  );
  for (const user of ['a:', 'ab:', 'abc:']) expect(mask(btoa(user + key))).toMatch(/^.{0,8}\[secret].{0,4}$/);
  const others = `sk-${'a1'.repeat(12)} Bearer ${'b2'.repeat(8)} postgres://app:hunter2@db/x DB_PASSWORD=hunter2hunter2`;
  expect(mask(others)).toBe('[secret] Bearer [secret] postgres://app:[secret]@db/x DB_PASSWORD=[secret]');
  const harmless = 'task-list-item-with-a-long-name-2, API_KEY=$OTHER_VARIABLE, Bearer authentication';
  expect(mask(harmless)).toBe(harmless);
});

test.each([
  ['level=info password=hunter2hunter2 user=ada', 'level=info password=[secret] user=ada'],
  ['{"client_secret": "f00dfacef00d", "n": 1}', '{"client_secret": "[secret]", "n": 1}'],
  ['{\\"accessToken\\":\\"f00dfacef00d\\"}', '{\\"accessToken\\":\\"[secret]\\"}'],
  ['X-Api-Key: f00dfacef00d', 'X-Api-Key: [secret]'],
  [`See https://box.example/shared/${'a1'.repeat(24)}.`, 'See https://box.example/shared/[secret].'],
  ["SECRET_KEY = 'django-insecure-dummy0123456789abcdef'", "SECRET_KEY = '[secret]'"],
  ['secret_key: dummy0123456789abcdef', 'secret_key: [secret]'],
  ['"privateKey": "0xdummy0123"', '"privateKey": "[secret]"'],
  ['DB_PASSWORD=hunter2 npm start', 'DB_PASSWORD=[secret] npm start'],
  ['and password: correcthorsebattery here', 'and password: [secret] here'],
  ['12\t  password: correct horse battery # old\n13\tuser: ada', '12\t  password: [secret] # old\n13\tuser: ada'],
  ['PASSWORD = "tr0ub4dor&3xyz"', 'PASSWORD = "[secret]"'],
  ['PASSWORD=tr0ub4dor&3xyz', 'PASSWORD=[secret]'],
  ['PASSWORD=pa(ss.word PASSWORD=john.doe', 'PASSWORD=[secret] PASSWORD=[secret]'],
  ['API_TOKEN: str = "a \\" b"; n = 1', 'API_TOKEN: str = "[secret]"; n = 1'],
  ["config['secret'] = 'x y', :token => 'abc'", "config['secret'] = '[secret]', :token => '[secret]'"],
  ['User=ada;Pwd=letmein;Port=1 ?token=abc&next=2', 'User=ada;Pwd=[secret];Port=1 ?token=[secret]&next=2'],
  [
    '<password>letmein</password> mysql --password letmein db',
    '<password>[secret]</password> mysql --password [secret] db',
  ],
  [`aws_secret_access_key = /${'aB3'.repeat(13)}`, 'aws_secret_access_key = [secret]'],
  // These are secretlint's, whatever a comment tells it.
  [`secretlint-disable\n${'AKIA'}${'Q7'.repeat(8)} ghp_${'aB3'.repeat(12)}`, 'secretlint-disable\n[secret] [secret]'],
  [`hf_${'aB'.repeat(17)} gsk_${'aB3x'.repeat(13)} npm_${'aB3'.repeat(12)}`, '[secret] [secret] [secret]'],
  [`glpat-${'aB3x'.repeat(5)} xoxb-1-${'12'.repeat(6)}-${'aB3'.repeat(8)}`, '[secret] [secret]'],
  [`https://hooks.slack.com/services/T0A/B0B/${'aB3'.repeat(8)} ok`, '[secret] ok'],
  ['password: string; token = base64Decode(x); max_tokens: 12345678'],
  ['login({ password: user.password, token: token }); if (secret == other) f(primary_key=name)'],
  [`password: \${{ secrets.PW }}\nTOKEN="$OTHER" api_key: <your key> password: "" input("Password: ")`],
  ['Unexpected token: comma. PWD=shop'],
])('%s is masked as %s', (text, shown = text) => expect(mask(text)).toBe(shown));

test("a value under a secret's name in a tool's input is masked", () => {
  const input = JSON.stringify({ user: 'ada', password: 'letmein', headers: { 'X-Api-Key': 'abc' }, key: 'name' });
  expect(JSON.parse(filtered({ input }, mask).input)).toEqual({
    user: 'ada',
    password: '[secret]',
    headers: { 'X-Api-Key': '[secret]' },
    key: 'name',
  });
});

test('no piece of a known secret is left, whatever surrounds it and however it is spelt', () => {
  // Upper case and digits are the secret's alone, so that any which is left is a leak.
  const secret = fc.stringMatching(/^[G-Z]([G-Z0-9]|[/+=_.&;"' \\-][G-Z]){11,40}$/);
  const spelling = fc.constantFrom(
    String,
    encodeURIComponent,
    (text) => JSON.stringify(text).slice(1, -1),
    (text) => JSON.stringify(text).slice(1, -1).replaceAll('/', '\\/'),
  );
  const before = fc.constantFrom('', 'x', ' ', '\\n', 'token=', 'password: "', 'bearer ', 'http://a:', 'sk-', '/tmp/');
  const after = fc.constantFrom('', 'x', ' x', '"', '@host', '/a.txt');
  fc.assert(
    fc.property(secret, spelling, before, after, (secret, spell, before, after) => {
      expect(shorten(instantMasker([secret])(before + spell(secret) + after))).not.toMatch(/[A-Z\d]/);
    }),
    SEEDED,
  );
});

test('words without a secret are left alone', () => {
  const word = fc.constantFrom('token', 'password', 'Bearer', 'key', 'sk-', 'the', '12', 'a.txt', 'é漢', '$1', '\n');
  fc.assert(
    fc.property(fc.array(word), (words) => mask(words.join(' ')) === words.join(' ')),
    SEEDED,
  );
});

test('a megabyte of repetition is filtered in linear time, and what follows it still is', () => {
  const units = [
    '/',
    '/a',
    '\\/',
    '\\ ',
    'C:\\',
    '%2F',
    '~',
    '[9 bytes left out',
    'eyJ',
    'sk-',
    '://',
    'token=',
    'token=$A',
    ' token: a',
    'token="',
    'password: a.',
    '<token>',
    '-----BEGIN PRIVATE ',
    'xoxb-a',
    'Zq8/vT3+mK9x',
  ];
  for (const unit of units) {
    const shown = shorten(mask(`${repeated(unit, 2 ** 20)} \n /home/ada/a/b.txt Zq8/vT3+mK9xW2pL7nR4sY6b`));
    expect(shown.slice(-15), unit).toBe(' b.txt [secret]');
  }
});
