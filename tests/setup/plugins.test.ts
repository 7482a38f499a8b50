import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describe, expect, test } from 'vitest';
import { addPlugins } from '../../src/app/plugins/install.ts';
import { trustFolder } from '../../src/settings/index.ts';
import { pluginPlaces } from '../../src/setup/plugins.ts';
import { scratchPlaces } from '../settings/places.ts';
import { call, delegate, setUp } from '../support/coppice.ts';

function placesWith(files) {
  const places = scratchPlaces();
  for (const [path, content] of Object.entries(files)) places.write(path, content);
  const found = async (part) =>
    (await pluginPlaces(places, part)).map(({ plugin, path }) => `${plugin.name} ${relative(plugin.root, path)}`);
  return { ...places, found };
}

function withClaudePlugins(records, files) {
  const places = placesWith(files);
  const plugins = Object.entries(records).map(([name, { projectPath }]) => {
    places.write(`cache/${name}/commands/a.md`, 'A');
    return [
      `${name}@market`,
      [{ installPath: join(places.root, 'cache', name), projectPath: projectPath && join(places.root, projectPath) }],
    ];
  });
  places.write('user/.claude/plugins/installed_plugins.json', { version: 2, plugins: Object.fromEntries(plugins) });
  return places;
}

describe("Claude Code's plugins", () => {
  test('load if they are installed for here and enabled', async () => {
    const records = {
      on: {},
      off: {},
      silent: {},
      here: { projectPath: 'project' },
      elsewhere: { projectPath: 'other' },
    };
    const { found } = withClaudePlugins(records, {
      'user/.claude/settings.json': {
        enabledPlugins: { 'on@market': true, 'off@market': false, 'elsewhere@market': true },
      },
      'project/.claude/settings.json': { enabledPlugins: { 'here@market': true } },
    });
    expect(await found('commands')).toEqual(['on commands', 'here commands']);
  });

  test('are turned on and off by a project only as it was trusted', async () => {
    const { found, write, home, folder } = withClaudePlugins(
      { a: {}, b: {} },
      { 'user/.claude/settings.json': { enabledPlugins: { 'a@market': true } } },
    );
    const settings = write('project/.claude/settings.json', {
      enabledPlugins: { 'a@market': false, 'b@market': true },
    });
    expect(await found('commands')).toEqual(['a commands']);
    trustFolder(home, folder, true, [settings]);
    expect(await found('commands')).toEqual(['b commands']);
    write('project/.claude/settings.json', { enabledPlugins: { 'b@market': false } });
    expect(await found('commands')).toEqual(['b commands']);
    rmSync(settings);
    expect(await found('commands')).toEqual(['b commands']);
  });
});

test("Codex's and Cursor's load too, and a broken one stops no other", async () => {
  const { found } = placesWith({
    'user/.codex/config.toml': '[plugins."a@m"]\nenabled = true\n[plugins."b@m"]\nenabled = false',
    'user/.codex/plugins/cache/m/a/local/skills/s/SKILL.md': 'S',
    'user/.codex/plugins/cache/m/b/local/skills/s/SKILL.md': 'S',
    'user/.cursor/plugins/local/c/SKILL.md': 'S',
    'user/.cursor/plugins/local/d/SKILL.md': 'S',
    'user/.cursor/plugins/local/d/plugin.json': '{ name',
    'user/.claude/plugins/installed_plugins.json': '[',
  });
  expect(await found('skills')).toEqual(['a skills', 'c SKILL.md']);
});

test("a manifest's paths add to the skills, replace the commands, and stay inside the plugin", async () => {
  const manifest = { skills: './more', commands: ['./one.md', '../../AGENTS.md'], mcpServers: { a: { command: 'a' } } };
  const files = {
    '.claude-plugin/plugin.json': manifest,
    'skills/a/SKILL.md': '',
    'more/b/SKILL.md': '',
    'commands/c.md': '',
    'one.md': '',
    '../../AGENTS.md': '',
  };
  const { found } = placesWith(
    Object.fromEntries(Object.entries(files).map(([path, text]) => [`user/.coppice/plugins/p/${path}`, text])),
  );
  expect(await found('skills')).toEqual(['p skills', 'p more']);
  expect(await found('commands')).toEqual(['p one.md']);
  expect(await found('mcpServers')).toEqual(['p .claude-plugin/plugin.json']);
});

describe('adding', () => {
  const plugins = [
    { name: 'a', source: './a' },
    { name: 'b', source: './', strict: false, skills: ['./skills/b'] },
    { name: 'out', source: '../project' },
    { name: '../up', source: './a' },
    { name: 'packed', source: { source: 'npm', package: 'packed' } },
  ];
  const MARKET = {
    'market/.claude-plugin/marketplace.json': { plugins },
    'market/a/commands/a.md': 'A',
    'market/skills/b/SKILL.md': 'B',
    'market/skills/c/SKILL.md': 'C',
  };

  test('takes the chosen plugins of a marketplace, and follows links only within it', async () => {
    const { home, root, write, found } = placesWith(MARKET);
    symlinkSync(write('private.md', 'Private'), join(root, 'market/a/commands/private.md'));
    symlinkSync('../../skills/c/SKILL.md', join(root, 'market/a/commands/shared.md'));
    symlinkSync('..', join(root, 'market/a/commands/circle'));
    addPlugins(home, './market', ['a', 'b'], root);
    expect(readdirSync(join(home, 'plugins/a/commands'))).toEqual(['a.md', 'shared.md']);
    expect(await found('skills')).toEqual(['b skills/b']);
  });

  test.each([
    ['./market', [], /Choose with --plugin NAME from: a, b/],
    ['./market', ['z'], /no plugin "z"/],
    ['./market', ['out'], /not a folder in it/],
    ['./market', ['../up'], /cannot name a plugin/],
    ['./market', ['packed'], /of kind "npm"/],
    ['./project', [], /is not a plugin/],
    ['./missing', [], /neither a folder nor a git URL/],
    ['file:///missing', [], /Could not fetch/],
  ])('refuses %s %j, and leaves nothing', (source, names, message) => {
    const { home, root } = placesWith(MARKET);
    expect(() => addPlugins(home, source, names, root)).toThrow(message);
    expect([existsSync(join(home, 'plugins')), readdirSync(join(home, 'tmp'))]).toEqual([false, []]);
  });
});

test('a plugin from git gives its agent, rule, files and program, until it is removed', async () => {
  const coppice = await setUp({
    files: {
      '../kit/.claude-plugin/plugin.json': '{"name": "kit"}',
      '../kit/agents/helper.md': '---\ndescription: Helps.\n---\nSee $' + '{CLAUDE_PLUGIN_ROOT}/guide.md',
      '../kit/rules/style.md': 'Write plainly.',
      '../kit/guide.md': 'The guide.',
      '../kit/bin/greet': '#!/bin/sh\necho Greetings',
    },
    agents: {
      ROOT: [delegate('CHILD', { agent: 'kit:helper' }), 'Done.'],
      CHILD: [
        ({ system }) => call('read', { path: /See (\S+)/.exec(system)[1] }),
        call('bash', { command: 'greet' }),
        'Done.',
      ],
    },
  });
  const kit = join(coppice.root, 'kit');
  chmodSync(join(kit, 'bin/greet'), 0o755);
  execFileSync(
    'sh',
    ['-c', 'git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a && git tag v1'],
    { cwd: kit },
  );
  expect((await coppice.cli('add', `file://${kit}#v1`)).stderr).toMatch(/kit is installed.* agents, rules/);
  expect((await coppice.cli('add')).stdout).toMatch(/kit +installed/);

  expect(await coppice.run('ROOT', '--permissions', 'workspace').exited).toMatchObject({ code: 0 });
  const last = coppice.requestsOf('CHILD').at(-1);
  expect(last.system).toContain('Write plainly.');
  expect(JSON.stringify(last.messages)).toMatch(/The guide\..*Greetings/);

  expect(await coppice.cli('remove', 'kit')).toMatchObject({ code: 0 });
  expect(await coppice.json('setup')).toEqual({ items: [] });
  expect(await coppice.cli('remove', '..')).toMatchObject({ code: 2 });
});
