// Features that act in a turn. Each is timed from a new chat's first message to its answer, through every interface.
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import sharp from 'sharp';
import { pdf } from '../../tests/support/pictures.mjs';
import { range } from '../page.mjs';
import { ANSWER, bash, call } from './site.mjs';

const MCP_SERVER = fileURLToPath(new URL('../../tests/investigations/mock-mcp.mjs', import.meta.url));
const FILE = 'part0/module1/file20.ts';
const read = call('read', { path: FILE });
const change = bash(`date +%N >> ${FILE}`);
const prose = (lines) => 'Do the next step, and then check it.\n'.repeat(lines);
const document = (fields, lines) => `---\n${fields.join('\n')}\n---\n${prose(lines)}`;
const about = (n) => `description: Handles task ${n}. ${'Use it when the user asks for such work. '.repeat(5)}`;

/** Each writes this many things of its kind. */
export const SET_UP = {
  instructions({ write }, count) {
    write('AGENTS.md', prose(50));
    for (const n of range(count))
      write(`.claude/rules/rule${n}.md`, `${document([`paths: "**/file${20 + n}.ts"`], 20)}Rule ${n}.`);
  },
  skills({ write }, count) {
    for (const n of range(count)) {
      const more = n % 10 ? 'license: MIT' : 'allowed-tools: Read, Bash(git log *)';
      write(`.claude/skills/task-${n}/SKILL.md`, `${document([`name: task-${n}`, about(n), more], 280)}Skill ${n}.`);
      write(`.claude/skills/task-${n}/references/more.md`, 'More.');
    }
  },
  commands({ write }, count) {
    for (const n of range(count)) write(`.claude/commands/do-${n}.md`, `${document([about(n)], 30)}Do $ARGUMENTS`);
  },
  hooks({ write }, count) {
    const hook = (n) => ({
      type: 'command',
      command: `echo '{"hookSpecificOutput":{"additionalContext":"Hook ${n}."}}'`,
    });
    write('.claude/settings.json', { hooks: { PostToolUse: [{ matcher: 'Read', hooks: range(count).map(hook) }] } });
  },
  rules({ write }, count) {
    const rules = (make) => range(count / 2).map(make);
    const deny = rules((n) => (n % 5 ? `Bash(danger${n} *)` : `Read(**/private${n}/**)`));
    write('.claude/settings.local.json', { permissions: { deny, allow: rules((n) => `Bash(tool${n} *)`) } });
  },
  servers({ write, base }, count) {
    const server = {
      command: process.execPath,
      args: [MCP_SERVER, join(base, 'pids'), 196],
      env: { OBEYS_SIGTERM: 1 },
    };
    write('../.coppice/mcp.json', { mcpServers: Object.fromEntries(range(count).map((n) => [`s${n}`, server])) });
  },
  async plugins({ write, cli }, count) {
    for (const n of range(count)) {
      write(`../plugin${n}/.claude-plugin/plugin.json`, { name: `plugin${n}` });
      for (const part of range(5)) {
        for (const path of [`skills/skill${part}/SKILL.md`, `commands/do${part}.md`, `agents/role${part}.md`])
          write(`../plugin${n}/${path}`, document([about(part)], 50));
      }
    }
    await cli('add', ...range(count).map((n) => `../plugin${n}`));
  },
  notes({ write, cwd }, count) {
    for (const name of ['MEMORY', ...range(count - 1).map((n) => `note${n}`)])
      write(`../.coppice/memory/projects/${cwd}/.chat/${name}.md`, `Remember ${name}.\n${prose(40)}`);
  },
};

/** `attaches` names a file of the project, and its type. */
function turn(name, sizes, unit, { says = () => 'Go!', shows = () => new RegExp(ANSWER), attaches, ...input }) {
  const [file, mimeType] = attaches ?? [];
  const flags = file ? ['--attach', file] : [];
  const bytes = ({ cwd }) => readFileSync(join(cwd, file));
  const row = {
    name,
    shows,
    cli: (site) => site.cli('run', ...flags, says(site)),
    chat: (site) => site.terminal(...flags, says(site)),
    async api(site) {
      const attachments = file && [(await site.api(`POST /attachments?name=${file}`, bytes(site))).id];
      return site.start(says(site), { attachments });
    },
    browser: (site) => site.submit('/', says(site), file && join(site.cwd, file)),
    async acp(site) {
      const { sessionId } = await site.acp('session/new');
      const resource = file && { uri: `file:///${file}`, mimeType, blob: bytes(site).toString('base64') };
      const prompt = [{ type: 'text', text: says(site) }, ...(file ? [{ type: 'resource', resource }] : [])];
      return site.acp('session/prompt', { sessionId, prompt });
    },
    library: async (site) =>
      (await site.library.run(says(site), {}, file && [{ name: file, content: bytes(site) }])).done,
  };
  return { ...input, sizes, unit, rows: [row] };
}

const inRepository = (name, input) => turn(name, [100, 30_000], 'files', { files: (size) => size, ...input });

export const TURNS = [
  inRepository('A plain answer', {}),
  inRepository('A sandboxed command that writes', { plays: () => ({ Go: [change] }) }),
  inRepository('A sub-agent in a checkout', {
    plays: () => ({ Go: [call('delegate', { prompt: 'Leaf!', isolation: 'checkout' })], Leaf: [change] }),
    sends: () => FILE,
  }),
  turn('Requests through the proxy', [1, 100], 'requests', {
    settings: (_, model) => ({ 'sandbox.hosts': [new URL(model.origin).host] }),
    plays: (size, { env }) => ({
      Go: [
        bash(
          `curl -s --noproxy '' '${env.CUSTOM_BASE_URL}/models?[1-${size}]' | grep -o '"data"' | wc -l | sed 's/$/ lists/'`,
        ),
      ],
    }),
    sends: (size) => `${size} lists`,
  }),
  turn('Masking secrets', [5, 1000], 'secrets', {
    prepare: ({ write }, size) =>
      write(
        '.env',
        range(size)
          .map((n) => `KEY${n}_TOKEN=${randomBytes(16).toString('hex')}\n`)
          .join(''),
      ),
    plays: () => ({ Go: [bash('cat .env')] }),
    sends: () => 'KEY0_TOKEN=[',
  }),
  turn('Instructions by path', [3, 600], 'rules', {
    prepare: SET_UP.instructions,
    plays: () => ({ Go: [read] }),
    sends: () => 'Rule 0.',
  }),
  turn('Loading a skill', [5, 1500], 'skills', {
    prepare: SET_UP.skills,
    plays: () => ({ Go: [call('skill', { name: 'task-3' })] }),
    sends: () => 'Skill 3.',
  }),
  turn('A saved command', [5, 1000], 'commands', {
    prepare: SET_UP.commands,
    says: () => '/do-3 Go!',
    sends: () => 'Do Go!',
  }),
  turn('Hooks after a call', [1, 30], 'hooks', {
    prepare: SET_UP.hooks,
    plays: () => ({ Go: [read] }),
    sends: (size) => `Hook ${size - 1}.`,
  }),
  turn('Permission rules', [10, 1000], 'rules', {
    files: () => 2000,
    prepare: SET_UP.rules,
    plays: () => ({ Go: [call('grep', { pattern: 'value' }), read, change] }),
  }),
  turn('An MCP call', [1, 10], 'servers of 200 tools', {
    settings: () => ({ allow: ['mcp__s0__peek'] }),
    prepare: SET_UP.servers,
    plays: () => ({ Go: [call('mcp__s0__peek', { text: 'this' })] }),
    sends: () => 'peek {',
  }),
  turn('Plugins', [1, 40], 'plugins of 15 parts', { prepare: SET_UP.plugins, sends: () => 'plugin0:skill0' }),
  turn('Memory', [2, 200], 'notes', {
    settings: () => ({ 'memory.enabled': true }),
    prepare: SET_UP.notes,
    plays: () => ({ Go: [call('memory', { action: 'add', name: 'note0', text: 'More.' })] }),
    sends: () => 'Remember MEMORY',
  }),
  turn('An attached photo', [1, 24], 'megapixels', {
    async prepare({ write }, size) {
      const noise = { type: 'gaussian', mean: 128, sigma: 10 };
      const [width, height] = [1.5, 1 / 1.5].map((ratio) => Math.round(Math.sqrt(size * 1e6 * ratio)));
      write(
        'photo.jpg',
        await sharp({ create: { width, height, channels: 3, noise } })
          .jpeg()
          .toBuffer(),
      );
    },
    attaches: ['photo.jpg', 'image/jpeg'],
    sends: () => 'data:image/',
  }),
  turn('An attached PDF', [2, 1000], 'pages', {
    prepare: ({ write }, size) => write('report.pdf', pdf(...range(size).map((n) => `Leaf number ${n}`))),
    attaches: ['report.pdf', 'application/pdf'],
    sends: () => 'Leaf number 1',
  }),
  turn('A workflow', [2, 150], 'agents', {
    prepare: ({ write }, size) =>
      write(
        '.coppice/workflows/wide.js',
        `const all = await pipeline(${JSON.stringify(range(size))}, (n) => agent('Leaf! ' + n));
        return all.filter((answer) => answer === '${ANSWER}').length + ' answered'`,
      ),
    plays: () => ({ Leaf: [read] }),
    says: () => '/wide all',
    shows: (size) => new RegExp(`${size} answered`),
  }),
  turn('A comparison', [2, 8], 'models', {
    plays: () => ({ Go: [change] }),
    says: ({ size }) => `/compare ${range(size).map((n) => `custom/m${n}`)} --check true Go!`,
    shows: (size) => new RegExp(`(m\\d\\W*completed\\W*passed.*?){${size}}`, 'is'),
  }),
];
