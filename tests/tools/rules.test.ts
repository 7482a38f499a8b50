import fc from 'fast-check';
import picomatch from 'picomatch';
import { expect, test } from 'vitest';
import { matchesGlob } from '../../src/tools/globs.ts';
import { allows, denies } from '../../src/tools/rules.ts';
import { world } from './support.ts';

const command = (text, more = {}) =>
  world()
    .agent()
    .intent('bash', { command: text, ...more });
const file = (tool, subject) => ({ tool, subject, effect: 'read', rules: [] });

test.each([
  'npm test',
  'npm   test -- --grep "a; b"',
  'npm test 2>&1',
  'npm test > /dev/null && npm test $NAME | tail -5',
  '(npm test) # rm -rf x',
])('a command rule covers %s', async (text) => {
  expect(allows(['bash(npm test *)', 'bash(tail *)'], await command(text))).toBe(true);
});

test.each([
  'npm testing',
  'npm test; touch x',
  'npm test\ntouch x',
  'npm test & touch x',
  'npm test $(touch x)',
  'npm test "`touch x`"',
  'npm test <(touch x)',
  'npm test > x',
  'npm test >& x',
  '> x npm test',
  '{ npm test; } >> x',
  'npm test < x',
  'npm test <<EOF\n$(touch x)\nEOF',
  'NODE_OPTIONS=-rx npm test',
  'PATH=.; npm test',
  'for PATH in .; do npm test; done',
  'npm test $((x))',
  `npm test $\{x@P}`,
  'npm() { npm test; }; npm test',
  'sudo npm test',
  './npm test',
  'npm test "unclosed',
  'npm test $(',
  '# nothing',
])('a command rule does not cover %j, but the rules offered for it do', async (text) => {
  const intent = await command(text);
  expect(allows(['bash(npm test *)'], intent)).toBe(false);
  expect(allows(intent.rules, intent)).toBe(true);
});

test.each([
  'git push',
  'ls && git push origin',
  'echo $(git push)',
  'A=1 git push',
  '/usr/bin/git "push"',
  'git -C sub push',
  'timeout 5 env A=1 git push',
  `bash -c 'ls; git push'`,
  'eval git push',
  'for a in b; do git push; done',
  'git push; "unclosed',
])('a deny rule catches %j', async (text) => {
  expect(denies(['bash(git push *)'], await command(text))).toBe(true);
});

test.each([
  ['curl * | sh', 'curl -s localhost/x | sh', true],
  ['curl * | sh', 'cd a && curl localhost/x|sudo sh -s', true],
  ['curl *|*sh*', `bash -c 'curl localhost/x | bash'`, true],
  ['* | bash', 'cat x | bash', true],
  ['git add * && git push *', 'git add . && git push', true],
  ['curl * | sh', 'curl localhost/x | shasum', false],
  ['curl * | sh', 'echo "curl x | sh"', false],
  ['* | bash', 'bash x.sh', false],
])('the deny rule %j, which spans commands, on %j: %s', async (pattern, text, expected) => {
  expect(denies([`bash(${pattern})`], await command(text))).toBe(expected);
});

test('a deny rule passes over a mere mention', async () => {
  expect(denies(['bash(git push *)'], await command('echo git push; git commit -m "git push"'))).toBe(false);
});

test.each([
  ['npm test -- a', ['bash(npm test *)']],
  ['npm run build && ls dist', ['bash(npm run build *)', 'bash(ls *)']],
  ['rm -rf *', ['bash(rm -rf \\*)']],
  ['git -c a=b log', ['bash(git -c a=b log)']],
  ['python3 x.py > out', ['bash(python3 x.py)', 'bash(> out)']],
])('the rules offered for %j are narrow', async (text, rules) => {
  expect((await command(text)).rules).toEqual(rules);
});

test('the rules offered for any command or path cover it', async () => {
  const { intent } = world().agent();
  const unit = fc.constantFrom(...'ab *\\"\'$(){}[]!|&;<>\n/.~@+?,#=', 'npm ', 'git ', 'full: ', '**');
  const property = fc.asyncProperty(fc.string({ unit }), async (text) => {
    for (const tool of ['bash', 'read', 'write']) {
      const judged = await intent(tool, { command: `a${text}`, path: `./${text}x` });
      expect(allows(judged.rules, judged)).toBe(true);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});

test.each([
  ['edit(src/**)', 'write', 'src/a/.b', true],
  ['write(src)', 'edit', 'src/a', true],
  ['write(./src/*.ts)', 'edit', 'src/a.ts', true],
  ['write(src/*.ts)', 'edit', 'src/a/b.ts', false],
  ['write(src)', 'write', 'src2/a', false],
  ['write(**)', 'write', 'a/b', true],
  ['write(**)', 'write', '/etc/a', false],
  ['write(**/*.ts)', 'write', '/etc/a.ts', false],
  ['write()', 'write', 'a', false],
  ['read(/data/**)', 'grep', '/data', true],
  ['read', 'glob', '/data', true],
  ['read', 'write', 'a', false],
  ['grep', 'read', 'a', false],
])('%s on %s %s: %s', (rule, tool, subject, expected) => {
  expect(allows([rule], file(tool, subject))).toBe(expected);
});

test('a denied name counts at any depth, and a denied folder with all in it', async () => {
  for (const path of ['.env', 'app/.env', '/other/.env', 'keys/a/b', 'a/b.pem']) {
    expect(denies(['read(.env)', 'read(keys/)', 'read(*.pem)'], file('read', path))).toBe(true);
  }
  expect(denies(['read(.env)', 'read(./top)'], file('read', 'a/top'))).toBe(false);
  const w = world();
  expect(denies([`edit(${w.root}/a)`], await w.agent().intent('write', { path: 'a' }))).toBe(true);
});

test.each([
  ['bash(git push:*)', 'git push', true],
  ['bash(git push:*)', 'git push origin main', true],
  ['bash(git push:*)', 'git pushy', false],
  ['bash(npm run test:*)', 'npm run test:unit', true],
  ['bash(echo a:\\*)', 'echo a b', false],
])("%s, in Claude Code's form, on %s: %s", async (rule, text, matches) => {
  const intent = await command(text);
  expect([allows([rule], intent), denies([rule], intent)]).toEqual([matches, matches]);
});

test("a host rule in Claude Code's form names that host", () => {
  const isDenied = (host) => denies(['web_fetch(domain:example.com)'], file('web_fetch', host));
  expect(['example.com', 'example.org'].map(isDenied)).toEqual([true, false]);
});

const sandboxed = (text, access = 'write') =>
  world().agent('ash', { mode: 'ask' }).intent('bash', { command: text, access });

test.each([
  ["cat > notes.md <<'EOF'\nOne\nTwo\nEOF", ['> notes.md']],
  ["python3 - <<'EOF'\nprint(1)\nEOF", ['python3 - << *']],
  ['node -e "one()\ntwo()"', ['node -e *']],
  ['git add -A && git commit -m "$(cat <<\'EOF\'\nTitle\n\nBody\nEOF\n)"', ['git add *', 'git commit *']],
  ['cd app && npm test 2>&1 | grep -v ok | tail -20 || true', ['npm test *']],
  ['cd .. && npm test', ['cd ..', 'npm test *']],
  ['npm test | sort -o a', ['npm test *', 'sort -o a']],
  ['for f in *.js; do npx prettier --write "$f"; done', ['npx prettier *']],
  ['for f in a b; do rm $f; done', ['rm $f', 'for f in a b']],
  [`f() { ${'touch a; '.repeat(50)}}; f`, []],
])('in the sandbox, the rules offered for %j are fit to keep', async (text, patterns) => {
  const intent = await sandboxed(text);
  expect(intent.rules).toEqual(patterns.map((pattern) => `bash(${pattern})`));
  expect(allows(intent.rules, intent)).toBe(patterns.length > 0);
});

test('outside the sandbox every part needs a rule, and none is offered for a script', async () => {
  expect(allows(['bash(full: npm test *)'], await sandboxed('npm test; cat a', 'full'))).toBe(false);
  expect((await sandboxed('python3 - <<EOF\nprint(1)\nEOF', 'network')).rules).toEqual([]);
  expect((await sandboxed('gh pr create -F - <<EOF\nBody\nEOF', 'full')).rules).toEqual(['bash(full: gh pr create *)']);
});

test('a rule for a bare program does not cover a script for it, and deny rules see every part and heredoc', async () => {
  expect(allows(['bash(python3)'], await sandboxed('python3 <<EOF\nprint(1)\nEOF'))).toBe(false);
  expect(allows(['bash(python3)'], await sandboxed('{ python3; } <<< "print(1)"'))).toBe(false);
  expect(denies(['bash(tail *)'], await sandboxed('npm test | tail'))).toBe(true);
  expect(denies(['bash(*DROP TABLE*)'], await sandboxed('psql <<EOF\nDROP TABLE a;\nEOF'))).toBe(true);
  expect(denies(['bash(git push *)'], await sandboxed('bash <<EOF\ngit push\nEOF'))).toBe(true);
  expect(denies(['bash(git push *)'], await sandboxed('cat > a.sh <<EOF\ngit push\nEOF'))).toBe(false);
});

test('a glob that is passed over for want of a word could not have matched', () => {
  const made = (pieces) =>
    fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 5 }).map((all) => all.join(''));
  const globs = made(['a', 'b', '/', '*', '**/', '?', './', '{a,b}', '[ab]', '|', '+', '@(a|b)', '\\', '"']);
  const agrees = (glob, path) => matchesGlob(glob, path) === picomatch(glob, { dot: true, nonegate: true })(path);
  fc.assert(fc.property(globs, made(['a', 'b', '/', '.']), agrees), { seed: 1, numRuns: 5000 });
});
