import { spawnSync } from 'node:child_process';
import { readdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { findProgram } from '../../src/tools/local/programs.ts';
import { Zones } from '../../src/tools/local/zones.ts';
import { allows, denies, literalPath, literalText } from '../../src/tools/rules.ts';
import { analyse } from '../../src/tools/shell/parse.ts';
import { planCommand } from '../../src/tools/shell/plan.ts';
import { filled, finishes, madeOf, orRefusal, RUNS, refusalOf } from './fuzzing.ts';
import { put, world } from './support.ts';

const about = (tool, subject) => ({ tool, subject, effect: 'read', rules: [] });
const commandOf = (text) => ({ ...about('bash', text), ...analyse(text) });

describe('rules', () => {
  const wild = madeOf([...'ab/.*?[]{}()!+@|"\\~,-^$: ', '**', '..', '{1..9}', '[[:alpha:]]', 'full: ']);
  const name = madeOf([...'ab.-+@!$^ é', '(a)', '[id]'], 4).filter((text) => /[^.]/.test(text));

  test('any pattern gives a verdict, and what a rule allows the same rule denies', () => {
    const property = fc.property(fc.constantFrom('read', 'web_fetch'), wild, wild, (tool, pattern, subject) => {
      const judge = (by) => by([`${tool}(${pattern})`], about(tool, subject));
      expect(judge(denies) || !judge(allows)).toBe(true);
    });
    fc.assert(property, RUNS);
  });

  test('a text pattern matches as its regular expression does', () => {
    const property = fc.property(madeOf([...'ab*'], 7), madeOf([...'ab*'], 7), (pattern, text) => {
      const expected = new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(text);
      expect(allows([`web_fetch(${pattern})`], about('web_fetch', text))).toBe(expected);
      expect(allows([`web_fetch(${literalText(pattern)})`], about('web_fetch', text))).toBe(pattern === text);
    });
    fc.assert(property, RUNS);
  });

  test('the rule offered for a folder covers no other', () => {
    const property = fc.property(name, name, (folder, other) => {
      expect(allows([`edit(${literalPath(folder)}/**)`], about('edit', `${other}/x`))).toBe(folder === other);
    });
    fc.assert(property, RUNS);
  });

  test("a folder's name means itself before a wildcard, as with a web framework's routes", () => {
    const route = fc.constantFrom(
      '(admin)',
      '[id]',
      '[...all]',
      '[[...all]]',
      '(.)photo',
      '@modal',
      'c++',
      '$id',
      'a b',
    );
    const property = fc.property(fc.array(route, { minLength: 1, maxLength: 3 }), (folders) => {
      const rules = [`edit(app/${folders.join('/')}/*.ts)`];
      expect(denies(rules, about('edit', `app/${folders.join('/')}/page.ts`))).toBe(true);
    });
    fc.assert(property, RUNS);
    expect(allows(['edit(app/(admin)/*.ts)'], about('edit', 'app/admin/page.ts'))).toBe(false);
  });

  test.each([
    [`${'*a'.repeat(12)}b`, `ab${'a'.repeat(200)}`, 'takes too long to match'],
    [filled('{a,', 60_000), 'a', 'is over 4096 characters'],
    [filled('*', 100_000), 'a', 'is over 4096 characters'],
  ])('a pattern that is slow or huge is refused (%#)', (pattern, path, why) => {
    expect(refusalOf(() => denies([`read(${pattern})`], about('read', path)))).toContain(why);
  });
});

describe('commands', () => {
  const word = madeOf(
    ['a', 'no', '"', "'", '\\', '$', '$a', '`', '$(', '(', ')', '{', '}', '${', '#', '*', '=', '!'],
    3,
  );
  const glue = fc.constantFrom(
    ...[' ', ' ', ' ', ';', '\n', '|', '&&', '||', '\\\n', '\r', '\t', '>', '<', '>&', '2>&1', '<(', '<<E\n', '\nE\n'],
    ...[
      ' #',
      "$'",
      '$"',
      '$((',
      '))',
      '$[',
      ']',
      '<<<',
      ' time ',
      '; ok ',
      '; no ',
      '$(no)',
      '`no`',
      '$(ok)',
      '\u00a0',
    ],
  );
  const text = fc.array(fc.oneof(word, glue), { maxLength: 7 }).map((pieces) => `ok ${pieces.join('')}`);

  test('whatever a rule allows, bash runs no other command and writes no file', () => {
    const { root } = world();
    const bash = findProgram('bash', process.env);
    // No program can be found, so each command only leaves its name.
    const prelude = 'command_not_found_handle() { printf "%s\\0" "$1" >&3; }; eval "$1"; wait';
    let allowed = 0;
    const property = fc.property(text, (command) => {
      if (!allows(['bash(ok *)'], commandOf(command))) return;
      allowed++;
      const options = { cwd: root, env: { PATH: root }, stdio: ['ignore', 'ignore', 'ignore', 'pipe'] };
      const ran = spawnSync(bash, ['--norc', '-c', prelude, 'bash', command], options).output[3].toString().split('\0');
      const made = readdirSync(root);
      for (const name of made) rmSync(join(root, name));
      expect([...ran.filter((name) => name && name !== 'ok'), ...made]).toEqual([]);
    });
    fc.assert(property, RUNS);
    expect(allowed).toBeGreaterThan(RUNS.numRuns / 10);
  });

  test('a denied command is found under any stack of wrappers, or the whole is refused', () => {
    const quoted = (command) => `'${command.replaceAll("'", "'\\''")}'`;
    const wrappers = [
      ...['ls; ', 'ls && ', 'ls | ', '! ', 'A=1 '].map((before) => (command) => `${before}eval ${quoted(command)}`),
      ...['', 'sudo ', 'timeout 5 ', 'xargs -n1 '].map((before) => (command) => `${before}sh -c ${quoted(command)}`),
      (command) => `echo "$( ${command} )"`,
      (command) => `if true; then ${command}; fi`,
      (command) => `for a in b; do ${command}; done`,
    ];
    const property = fc.property(fc.array(fc.constantFrom(...wrappers), { maxLength: 6 }), (stack) => {
      const command = stack.reduce((inner, wrap) => wrap(inner), 'git -C a "push" origin');
      expect(orRefusal(() => denies(['bash(git push *)'], commandOf(command)))).not.toBe(false);
    });
    fc.assert(property, RUNS);
  });

  test('a denied command is found far into the arguments of find', () => {
    expect(denies(['bash(rm *)'], commandOf(`find . ${'-name a -o '.repeat(12)}-name b -exec rm {} +`))).toBe(true);
  });

  test('a plan reaches no further than the gate is told, and a rule opens no more than it names', async () => {
    const choices = fc.record({
      mode: fc.constantFrom('read-only', 'ask', 'workspace'),
      access: fc.constantFrom(undefined, 'write', 'network', 'full'),
      allow: fc.subarray(['bash(ok *)', 'bash(network: ok *)']),
      online: fc.boolean(),
      available: fc.boolean(),
    });
    const property = fc.asyncProperty(text, choices, async (command, { mode, access, allow, online, available }) => {
      const settings = new Map(
        Object.entries({ 'sandbox.enabled': true, 'sandbox.network': online, allow, ask: [], deny: [] }),
      );
      const workspace = { sandbox: async () => ({ available }) };
      const { confinement, intent } = await planCommand(command, access, { mode, settings, workspace });
      const effects = { read: 'read', write: 'change', network: online ? 'change' : 'outside', full: 'outside' };
      expect(intent.effect).toBe(effects[confinement]);
      expect(confinement === 'full').toBe(!available || access === 'full');
      expect(allows(intent.rules, intent)).toBe(intent.rules.length > 0);
      if (available && intent.effect === 'outside') expect(allows(['bash(ok *)'], intent)).toBe(false);
      if (available && confinement === 'full') expect(allows(allow, intent)).toBe(false);
    });
    await fc.assert(property, RUNS);
  });

  test('any text is taken apart into parts that its own patterns cover', () => {
    const property = fc.property(fc.oneof(text, fc.string({ unit: 'binary' })), (command) => {
      const intent = commandOf(command);
      const rules = intent.patterns.map((pattern) => `bash(${pattern})`);
      expect(allows(rules, intent)).toBe(true);
    });
    fc.assert(property, RUNS);
  });

  test.each(['$(', '(', 'if a; then ', 'sudo eval '])('the longest command of nothing but %j is refused', (unit) => {
    expect(refusalOf(() => analyse(filled(unit, 120_000)))).toContain('too complex to check');
  });

  test.each(['a;', 'git -a ', '`'])('the longest command of nothing but %j is taken apart or refused', (unit) => {
    finishes(() => expect(analyse(filled(unit, 120_000)).parts).toHaveLength(1));
  });

  test.each(['$(', '(', 'if a; then ', 'sudo eval ', 'a;', 'git -a ', '`'])(
    'a long, unbalanced command of %j is refused, or no rule for its program allows it',
    (unit) => {
      const command = `git ${filled(unit, 3000)}${filled(')', 1500)}`;
      finishes(() => expect(allows(['bash(git *)'], commandOf(command))).toBe(false));
    },
  );
});

describe('paths', () => {
  test('a path is judged where the system takes it, whatever links it passes', () => {
    const { base, root, user, home } = world({ 'src/a': '', '.git/config': '' });
    put(base, { 'other/a': '', 'user/.ssh/a': '', 'user/data/a': '' });
    const links = {
      out: '../other',
      keys: '../user/.ssh',
      git: '.git',
      self: '.',
      loop: 'loop',
      dangling: '../other/new',
    };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(root, name));
    symlinkSync(join(root, 'src'), join(base, 'other/back'));
    const zones = new Zones({ root, home, userHome: user });
    const reach = { scratch: join(home, 'scratch/chat/ash'), read: [], denyRead: [], deny: [] };
    const zoneOf = (real) => {
      if (/^\/user\/(\.ssh|data)(\/|$)/.test(real.slice(base.length))) return 'secret';
      if (/\/\.git(\/|$)/.test(real)) return 'guarded';
      return `${real}/`.startsWith(`${root}/`) ? 'workspace' : 'outside';
    };
    const step = fc.constantFrom(
      ...Object.keys(links),
      ...'.. .. . src a new back project user .ssh data .git'.split(' '),
      '',
    );
    const property = fc.property(
      fc.constantFrom('./', '~/', `${root}/`),
      fc.array(step, { maxLength: 6 }),
      (start, steps) => {
        const given = start + steps.join('/');
        const place = orRefusal(() => zones.locate(given, reach));
        if (!place) return void expect(steps).toContain('loop');
        if (place.path.startsWith(base)) expect(place.zone).toBe(zoneOf(place.path));
        expect(place.inside).toBe(`${place.path}/`.startsWith(`${root}/`));
        expect(zones.resolve(place.path)).toBe(place.path);
        let real = place.path;
        try {
          real = realpathSync.native(given.replace(/^~/, user).replace(/^\./, root));
        } catch {
          // It does not exist.
        }
        expect(place.path).toBe(real);
      },
    );
    fc.assert(property, RUNS);

    const any = fc.oneof(fc.string({ unit: 'binary' }), madeOf([...'/.~\0\\\n', 'loop/', 'self/', 'x'.repeat(300)]));
    fc.assert(
      fc.property(any, (given) => void orRefusal(() => expect(zones.locate(given, reach).path).toMatch(/^\//))),
      RUNS,
    );
    for (const unit of ['a/', '../', 'self/', '/']) {
      finishes(() => zones.locate(filled(unit, 4096), reach));
      expect(refusalOf(() => zones.locate(filled(unit, 1e6), reach))).toContain('over 4096 characters');
    }
  });
});
