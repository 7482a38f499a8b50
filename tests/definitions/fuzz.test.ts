import fc from 'fast-check';
import { stringify as toToml } from 'smol-toml';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { DefinitionError } from '../../src/definitions/fields.ts';
import { FORMATS } from '../../src/definitions/formats.ts';
import { readFrontMatter } from '../../src/definitions/front-matter.ts';
import { ALL_TOOLS } from '../../src/definitions/grant.ts';
import { parseDefinition } from '../../src/definitions/parse.ts';

const RUNS = { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 1000) };
const format = fc.constantFrom(...FORMATS.filter(({ tool }) => tool !== 'codex'));
const pieces = (...units) => fc.array(fc.constantFrom(...units), { maxLength: 25 }).map((parts) => parts.join(''));
const noise = pieces(
  ...[
    '\n',
    '\n',
    '\n  ',
    '\n- ',
    '\t',
    ' ',
    ': ',
    ':',
    ',',
    '#',
    '"',
    "'",
    '[',
    ']',
    '{',
    '}',
    '(',
    ')',
    '|',
    '>',
    '*',
  ],
  ...['&a', '\\', '\\n', 'description: ', 'tools: ', 'permission:', 'user: ', 'model: ', 'Bash', 'allow', 'true', 'é'],
);

test('whatever surrounds a tools line, the role gets no other tool', async () => {
  let loaded = 0;
  const property = fc.asyncProperty(format, noise, noise, async (format, before, after) => {
    const text = `---\nname: a\ndescription: ${before}\ntools: Read\ncolor: ${after}\n---\nBody.`;
    const parsed = await parseDefinition(text, format).catch((error) => {
      expect(error).toBeInstanceOf(DefinitionError);
    });
    if (!parsed) return;
    loaded++;
    expect(parsed.role.tools.filter((tool) => tool !== 'read')).toEqual([]);
    expect(parsed.role.prompt).toBe('Body.');
  });
  await fc.assert(property, RUNS);
  expect(loaded).toBeGreaterThan(RUNS.numRuns / 2);
});

test('what the yaml library writes is read back the same', async () => {
  const word = pieces('git', 'a b', '*', ':', ': ', ' #x', '"', "'", ',', '/', 'é', '-', '[', '}', '\\d')
    .map((text) => text.trim())
    .filter(Boolean);
  const map = (value) => fc.dictionary(word, value, { minKeys: 1, maxKeys: 3, noNullPrototype: true });
  const fields = fc.record({
    description: fc.array(word, { minLength: 1, maxLength: 3 }).map((lines) => lines.join('\n')),
    tools: fc.array(word, { maxLength: 4 }),
    permission: map(fc.oneof(word, map(word))),
  });
  const style = fc.record({
    collectionStyle: fc.constantFrom('block', 'any'),
    defaultStringType: fc.constantFrom('PLAIN', 'QUOTE_DOUBLE', 'QUOTE_SINGLE'),
    defaultKeyType: fc.constant('PLAIN'),
    indent: fc.constantFrom(2, 4),
    indentSeq: fc.boolean(),
  });
  const plain = (value) =>
    Array.isArray(value) || typeof value === 'string'
      ? value
      : Object.fromEntries(value.entries.map(([key, item]) => [key, plain(item)]));
  const property = fc.asyncProperty(fields, style, fc.boolean(), async (fields, style, flow) => {
    const inFlow = ([key, value]) =>
      `${key}: ${stringify(value, { collectionStyle: 'flow' }).replaceAll('\n', '\n  ')}\n`;
    const { description, ...limits } = fields;
    const rest = flow ? Object.entries(limits).map(inFlow).join('') : stringify(limits, style);
    const read = await readFrontMatter(`---\n${stringify({ description }, style)}${rest}---\n`);
    expect(Object.fromEntries(read.fields.map(({ key, value }) => [key, plain(value)]))).toEqual(fields);
  });
  await fc.assert(property, RUNS);
});

const CODEX = FORMATS.find(({ tool }) => tool === 'codex');
const KEYS = ['name', 'description', 'tools', 'tool', 'disallowedTools', 'permission', 'permissionMode', 'readOnly']
  .concat(['agents', 'features', 'model', 'fallbackModels', 'thinking', 'maxTurns', 'engine', 'pool', 'mode'])
  .concat(['developer_instructions', 'sandbox_mode', 'constructor', 'other']);
const WORDS = [
  'Read',
  'Bash',
  'bash(git *)',
  'edit',
  'Wirte',
  '*',
  'mcp__a__*',
  'a/b',
  'allow',
  'deny',
  'high',
  'toString',
];
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom(...WORDS, true, false, 3),
    noise,
    fc.array(tie('value'), { maxLength: 3 }),
    fc.dictionary(fc.constantFrom(...WORDS), tie('value'), { maxKeys: 3, noNullPrototype: true }),
  ),
}));
const tree = fc.dictionary(fc.constantFrom(...KEYS), value, { minKeys: 1, maxKeys: 5, noNullPrototype: true });
const written = (tree, format) => (format === CODEX ? toToml(tree) : `---\n${stringify(tree)}---\nBody.`);

/** Undefined for a file that is refused, which only an error of our own may do. */
const attempt = (text, format) =>
  parseDefinition(text, format).catch((error) => {
    expect(error).toBeInstanceOf(DefinitionError);
    expect(error.message.length).toBeLessThan(500);
  });

test('in every format, a damaged file gives a well-formed role or a short error of our own', async () => {
  const property = fc.asyncProperty(
    fc.constantFrom(...FORMATS),
    tree,
    fc.nat(),
    fc.nat(5),
    fc.oneof(fc.constant(''), noise),
    async (format, tree, place, cut, added) => {
      const whole = written(tree, format);
      const at = place % whole.length;
      const text = whole.slice(0, at) + added + whole.slice(at + cut);
      const parsed = await attempt(text, format);
      if (!parsed) return;
      const { name, description, prompt, tools, only, deny, model = '' } = parsed.role;
      for (const each of [name, description, prompt, model, ...only, ...deny]) expect(each).toBeTypeOf('string');
      expect(tools.filter((tool) => !ALL_TOOLS.includes(tool) && !/^mcp__[\w*-]+$/.test(tool))).toEqual([]);
      for (const { line } of parsed.problems) expect(text.split('\n')[line - 1]).toBeDefined();
    },
  );
  await fc.assert(property, RUNS);
});

test('in every format, no other field brings back a tool that is forbidden', async () => {
  let loaded = 0;
  const property = fc.asyncProperty(fc.constantFrom(...FORMATS), tree, async (format, tree) => {
    const parsed = await attempt(written({ ...tree, deniedTools: ['Bash'] }, format), format);
    if (!parsed) return;
    loaded++;
    expect([...parsed.role.tools, ...parsed.role.inherits]).not.toContain('bash');
  });
  await fc.assert(property, RUNS);
  expect(loaded).toBeGreaterThan(RUNS.numRuns / 2);
});

test('YAML aliases are never expanded', async () => {
  const levels = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(9)}]`);
  const text = `---\nname: a\na0: &a0 [Bash]\n${levels.join('\n')}\ntools: *a30\n---\n`;
  expect(await parseDefinition(text, FORMATS[0])).toMatchObject({ role: { tools: [] }, problems: [{ line: 34 }] });
});

test('endless brackets grant nothing', async () => {
  const parsed = await parseDefinition(`---\nname: a\ntools: ${'['.repeat(30_000)}\n---\n`, FORMATS[0]);
  expect(parsed).toMatchObject({ role: { tools: [] }, problems: [{ line: 3 }] });
});

test.each([
  ['an endless line', `---\ndescription: ${'a '.repeat(400_000)}\n---\n`, /no closing "---" line within 32000/],
  ['deep brackets', `---\ntools: ${'['.repeat(100)}${']'.repeat(100)}\n---\n`, /nested more than 20/],
  ['endless mistakes', `---\ntools: ${'x,'.repeat(15_000)}\n---\n`, /more than 20 mistakes/],
  ['an endless TOML key', `tools${'.a'.repeat(50_000)} = 1`, /nested more than 20/],
  ['an endless TOML list', `tools = [${'"bash(a)",'.repeat(100_000)}]`, /longer than 32000 characters/],
  ['an endless TOML model', `model = "${','.repeat(1_000_000)}"`, /longer than 32000 characters/],
])('%s is refused', async (_, text, message) => {
  await expect(parseDefinition(text, text.startsWith('-') ? FORMATS[0] : CODEX)).rejects.toThrow(message);
});
