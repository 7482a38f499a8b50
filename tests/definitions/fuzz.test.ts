import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { Unreadable } from '../../src/definitions/fields.ts';
import { FORMATS } from '../../src/definitions/formats.ts';
import { readFrontMatter } from '../../src/definitions/front-matter.ts';
import { parseDefinition } from '../../src/definitions/parse.ts';

const RUNS = { seed: 1, numRuns: 2000 };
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
      expect(error).toBeInstanceOf(Unreadable);
    });
    if (!parsed) return;
    loaded++;
    expect(parsed.role.tools.filter((tool) => tool !== 'read')).toEqual([]);
    expect(parsed.role.prompt).toBe('Body.');
  });
  await fc.assert(property, RUNS);
  expect(loaded).toBeGreaterThan(RUNS.numRuns / 2);
});

test('what the yaml library writes is read back the same', () => {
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
  const property = fc.property(fields, style, fc.boolean(), (fields, style, flow) => {
    const inFlow = ([key, value]) =>
      `${key}: ${stringify(value, { collectionStyle: 'flow' }).replaceAll('\n', '\n  ')}\n`;
    const { description, ...limits } = fields;
    const rest = flow ? Object.entries(limits).map(inFlow).join('') : stringify(limits, style);
    const read = readFrontMatter(`---\n${stringify({ description }, style)}${rest}---\n`);
    expect(Object.fromEntries(read.fields.map(({ key, value }) => [key, plain(value)]))).toEqual(fields);
  });
  fc.assert(property, RUNS);
});
