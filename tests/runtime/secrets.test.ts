import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call, delegate, setUp } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';
import { bash, FULL, heard, lastOf, openApp } from './driving.ts';

const DOTENV = 'PORT=3000\nDB_PASSWORD=postgres\nAPI_TOKEN=hidden-in-file-1\n';
const env = { GITHUB_TOKEN: 'hidden-in-env-1' };

/** Every byte in the home, spilled output included, but for the copies of files that serve only to restore them. */
const stored = ({ home }) =>
  readdirSync(home, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.parentPath.startsWith(join(home, 'history/mirrors')))
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'))
    .join('');
const sent = ({ requests }) => JSON.stringify(requests.map(({ system, messages }) => [system, messages]));
const results = (coppice, agent = 'ROOT') =>
  coppice.requestsOf(agent).flatMap(({ toolResults }) => toolResults.map(({ text }) => text));

test('no tool carries a secret to a model, a record or a trace, and programs still get it', async () => {
  const coppice = await setUp({
    env,
    files: {
      '.gitignore': '.env\n',
      'deep/er/.env': DOTENV,
      'db.js': "import 'postgres'; // hidden-in-file-1",
      '.env': 'TOP_TOKEN=hidden-at-top-1',
      'AGENTS.md': 'Sign in with hidden-at-top-1.',
    },
    agents: {
      ROOT: [
        call('grep', { pattern: 'postgres' }),
        call('read', { path: 'deep/er/.env' }),
        bash('env; cat deep/er/.env; grep -r TOKEN .; seq 20000; echo $GITHUB_TOKEN; seq 20000'),
        bash('. deep/er/.env; echo "lengths $(printf $API_TOKEN$GITHUB_TOKEN | wc -c)"'),
        'Done.',
      ],
    },
  });
  const { code, stdout } = await coppice.run('ROOT', ...FULL).exited;
  const told = heard(lastOf(coppice, 'ROOT'));
  expect(code).toBe(0);
  for (const readable of [
    "import 'postgres'; // [redacted:API_TOKEN]",
    'PORT=3000\n2\tDB_PASSWORD=[redacted:DB_PASSWORD]',
    'GITHUB_TOKEN=[redacted:GITHUB_TOKEN]',
    'lengths 31',
  ])
    expect(told).toContain(readable);
  const trace = await coppice.cli('trace');
  expect(stdout + trace.stdout + sent(coppice) + stored(coppice)).not.toMatch(/hidden-|DB_PASSWORD=postgres/);
});

test('a secret is masked though the command that prints it has only just written its file', async () => {
  const fetch = bash('mkdir new; echo "NEW_TOKEN=hidden-$((6 * 7))" > new/.env; cut -d= -f2 new/.env');
  const coppice = await setUp({ agents: { ROOT: [fetch, 'Done.'] } });
  await coppice.run('ROOT', ...FULL).exited;
  expect(results(coppice)).toEqual(['[redacted:NEW_TOKEN]']);
});

test("a short secret is masked when a command echoes it, and so are those in git's history", async () => {
  const steps = [
    '. ./.env; echo "It is $DB_PASSWORD."; grep DB_PASSWORD .env | cut -d= -f2',
    'git show HEAD~1:.env',
    'git log -p',
    'ls; cat .env.example',
  ];
  const coppice = await setUp({
    files: { '.env': 'PORT=1\nOLD_PASS=hidden&1\n', '.env.example': 'SMTP_PASS=mailpit\n', 'shop/a.txt': '' },
    agents: { ROOT: [...steps.map((step) => bash(step)), 'Done.'] },
  });
  const commit = 'git add -A && git -c user.name=T -c user.email=t@example.com commit -qm Change';
  const script = `git init -q && ${commit} && echo DB_PASSWORD=shop > .env && ${commit}`;
  execFileSync('sh', ['-c', script], { cwd: coppice.workspace, env: coppice.env });
  await coppice.run('ROOT', ...FULL).exited;
  const [echoed, old, log, listed] = lastOf(coppice, 'ROOT').toolResults.map(({ text }) => text);
  expect(echoed).toBe('It is [redacted:DB_PASSWORD].\n[redacted:DB_PASSWORD]');
  expect(old).toBe('PORT=1\nOLD_PASS=[redacted:OLD_PASS]');
  expect(log).toContain('-OLD_PASS=[redacted:OLD_PASS]\n+DB_PASSWORD=[redacted:DB_PASSWORD]');
  expect(listed).toBe('shop\nSMTP_PASS=mailpit');
  expect(sent(coppice) + stored(coppice)).not.toContain('hidden');
});

test('a short secret that a command echoes stays out of its log and its saved output', async () => {
  const steps = [
    call('bash', { command: 'echo $DB_PASSWORD; sleep 600', background: true }),
    bash('until grep -h . $TMPDIR/background-*.log; do sleep 0.05; done'),
    bash('seq 9000; echo $DB_PASSWORD; seq 9000'),
  ];
  const coppice = await setUp({ env: { DB_PASSWORD: 'hidden7' }, agents: { ROOT: [...steps, 'Done.'] } });
  await coppice.run('ROOT', ...FULL).exited;
  expect(results(coppice)).toContain('[redacted:DB_PASSWORD]');
  expect(sent(coppice) + stored(coppice)).not.toContain('hidden');
});

test("a checkout's own secrets are masked, in its record and in its diff", async () => {
  const fetch = bash('echo "NEW_TOKEN=hidden-$((6 * 7))" > new.env; cut -d= -f2 new.env');
  const coppice = await setUp({
    files: { 'a.txt': '' },
    agents: { ROOT: [delegate('KID', { isolation: 'checkout' }), 'Done.'], KID: [fetch, 'Fetched.'] },
  });
  const script = 'git init -q && git add -A && git -c user.name=T -c user.email=t@example.com commit -qm Start';
  execFileSync('sh', ['-c', script], { cwd: coppice.workspace, env: coppice.env });
  await coppice.run('ROOT', ...FULL).exited;
  expect(results(coppice, 'KID')).toEqual(['[redacted:NEW_TOKEN]']);
  expect((await coppice.cli('diff', 'alder')).stdout).toContain('+NEW_TOKEN=[redacted:NEW_TOKEN]\n');
});

test('a command that holds a mask does not run, and one that appends does', async () => {
  const overwrite = bash('echo "API_TOKEN=[redacted:API_TOKEN]" > .env');
  const coppice = await setUp({
    files: { '.env': DOTENV },
    agents: { ROOT: [overwrite, bash('echo DB_PASSWORD=postgres >> .env'), 'Done.'] },
  });
  await coppice.run('ROOT', ...FULL).exited;
  expect(results(coppice)[0]).toMatch(/^Not run: \[redacted:API_TOKEN\] only masks a secret/);
  expect(coppice.read('.env')).toBe(`${DOTENV}DB_PASSWORD=postgres\n`);
});

test('a message, an attachment and the preview of an edit are masked', async () => {
  const edit = call('edit', { path: 'app/.env', old: 'PORT=3000', new: 'PORT=1' });
  const coppice = await setUp({
    files: { 'app/.env': DOTENV },
    agents: { ROOT: [call('read', { path: 'app/.env' }), edit, 'Done.'] },
  });
  const live = openApp(coppice);
  const uploads = [
    await live.app.input.upload('server.log', 'text/plain', Buffer.from('Logged hidden-in-file-1'), []),
    await live.app.input.upload('other.env', 'text/plain', Buffer.from('SMTP_PASS=hidden'), []),
  ];
  const attachments = uploads.map(({ id }) => id);
  const settings = { model: coppice.model };
  await live.app.start({ folder: coppice.workspace, text: 'ROOT hidden-in-file-1', attachments, settings });
  const [approval] = await live.asked();
  expect(approval.question.changes[0].patch).toContain('+PORT=1\n DB_PASSWORD=[redacted:DB_PASSWORD]\n');
  await live.answer(approval, 'once');
  await live.settled();
  for (const text of ['ROOT [redacted:API_TOKEN]', 'Logged [redacted:API_TOKEN]', 'SMTP_PASS=[redacted:SMTP_PASS]'])
    expect(heard(lastOf(coppice, 'ROOT'))).toContain(text);
  expect(sent(coppice) + JSON.stringify([approval, live.chat()])).not.toContain('hidden');
  expect(live.store.files.attachment(uploads[0].id).content.toString()).toBe('Logged [redacted:API_TOKEN]');
});

test("an upload is stored without the project's secrets, before any chat has begun", async () => {
  const bench = await startWorkbench({ files: { 'app/.env': DOTENV } });
  const headers = { 'content-type': 'application/octet-stream' };
  const { json } = await bench.request('POST /api/attachments?name=a.log', {
    headers,
    body: 'Logged hidden-in-file-1',
  });
  expect((await bench.request(`GET /api/attachments/${json.id}`)).bytes.toString()).toBe('Logged [redacted:API_TOKEN]');
  expect(stored(bench)).not.toContain('hidden');
});

test('a diff masks an old version after its secrets were replaced, and no hash of them is kept', async () => {
  const edit = call('edit', { path: '.env', old: 'PORT=3000', new: 'PORT=1' });
  const coppice = await setUp({
    files: { '.env': DOTENV, '../home/key-prints/686964-16-0123': '' },
    agents: { ROOT: [call('read', { path: '.env' }), edit, 'Done.'] },
  });
  const { done } = await coppice.run('ROOT', ...FULL).exited;
  coppice.write('.env', 'PORT=1\n');
  const { stdout } = await coppice.cli('diff', done.id);
  expect(stdout).toContain('+PORT=1\n DB_PASSWORD=[redacted:DB_PASSWORD]\n API_TOKEN=[redacted:API_TOKEN]\n');
  expect(existsSync(join(coppice.home, 'key-prints'))).toBe(false);
});

test('a secret that is revealed to one chat stays masked in another', async () => {
  const steps = [bash('echo $GITHUB_TOKEN; cat .env'), 'Done.'];
  const coppice = await setUp({ env, files: { '.env': DOTENV }, agents: { ROOT: steps, OTHER: steps } });
  const live = openApp(coppice);
  const revealing = await live.start({ permissions: 'full', 'secrets.reveal': ['GITHUB_TOKEN', 'DB_PASSWORD'] });
  const other = await live.start({ permissions: 'full' }, 'OTHER');
  await Promise.all([revealing, other].map(({ id }) => live.app.settled(id)));
  expect(results(coppice)).toEqual([
    'hidden-in-env-1\nPORT=3000\nDB_PASSWORD=postgres\nAPI_TOKEN=[redacted:API_TOKEN]',
  ]);
  expect(results(coppice, 'OTHER')[0]).not.toMatch(/hidden|postgres/);
});

test('a flag reveals a secret, and no file can, even in a trusted folder', async () => {
  const coppice = await setUp({ env, agents: { ROOT: [bash('echo $GITHUB_TOKEN'), 'Done.'] } });
  await coppice.run('ROOT', ...FULL, '--set', 'secrets.reveal=GITHUB_TOKEN').exited;
  expect(results(coppice)).toEqual([env.GITHUB_TOKEN]);

  const refusal = { code: 2, stderr: expect.stringContaining('No file can hold "secrets.reveal"') };
  expect(await coppice.cli('config', 'set', 'secrets.reveal', 'GITHUB_TOKEN')).toMatchObject(refusal);
  coppice.write('.coppice/settings.json', '{"secrets": {"reveal": ["GITHUB_TOKEN"]}}');
  expect(await coppice.run('ROOT', '--trust').exited).toMatchObject(refusal);
});

test('a secret that instructions or a skill quote is masked, however long its file takes to find', async () => {
  const crowd = Object.fromEntries(Array.from({ length: 4000 }, (_, index) => [`some-file-number-${index}.txt`, '']));
  const files = {
    ...crowd,
    'deep/down/.env': 'DEEP_TOKEN=hidden-far-down-1',
    'AGENTS.md': 'Sign in with hidden-far-down-1.',
    '.claude/skills/go/SKILL.md': '---\ndescription: Goes.\n---\nROOT uses hidden-far-down-1.',
  };
  const coppice = await setUp({ files, script: 'Done.' });
  expect((await coppice.run('/go').exited).code).toBe(0);
  expect(coppice.requests[0].raw).toMatch(/Sign in with \[redacted.*ROOT uses \[redacted/s);
  expect(coppice.requests[0].raw).not.toContain('hidden-far-down');
});

test("an edit's result and recorded diff have none of the secrets on the lines around it", async () => {
  const body = [...['a', 'b', 'c'].map((seed) => hash('sha384', seed, 'base64')), 'yWcb786OGsHRaIbr7G9RAzk='];
  const pem = `${['-----BEGIN PRIVATE', 'KEY-----'].join(' ')}\n${body.join('\n')}\n-----END PRIVATE KEY-----\n`;
  const password = 'vN8rQ2xLk4TzW7pYs9Bd';
  const coppice = await setUp({
    files: { 'key.js': `const key = \`${pem}\`;\nconst port = 1;\n`, '.env': `DB_PASSWORD=${password}\nPORT=1\n` },
    agents: {
      ROOT: [
        call('edit', { path: 'key.js', old: 'port = 1', new: 'port = 2' }),
        call('edit', { path: '.env', old: 'PORT=1', new: 'PORT=2' }),
        'Done.',
      ],
    },
  });
  await coppice.run('ROOT', ...FULL).exited;
  const { store } = openApp(coppice);
  const record = JSON.stringify(store.records.page(store.chats.list()[0].id));
  expect(record).toContain('+const port = 2');
  for (const secret of [password, ...body]) expect(record).not.toContain(secret);
});
