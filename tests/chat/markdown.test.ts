import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MarkdownStream, renderMarkdown } from '../../src/cli/chat/transcript/markdown.ts';

const BLOCKS = [
  '# Title',
  'Some **bold** 日本語 text',
  '- a\n- b\n  - c',
  '1. x\n\n   ```sh\n   ls\n   ```',
  '```\n\n\ta\n```',
  '|a|b|\n|-|-|\n|1|2|',
  '> q',
  'a\r\nb',
  '```',
];

test('a reply looks the same however it was cut into tokens', () => {
  const replies = fc.array(fc.constantFrom(...BLOCKS), { maxLength: 6 }).map((blocks) => blocks.join('\n\n'));
  const property = fc.property(replies, fc.integer({ min: 1, max: 9 }), (text, size) => {
    const stream = new MarkdownStream();
    const pieces = [];
    for (let end = 0; end < text.length; end += size) pieces.push(...stream.take(text.slice(0, end), 40));
    pieces.push(...stream.take(text, 40, true));
    expect(pieces.flatMap(({ lines }) => lines)).toEqual(
      new MarkdownStream().take(text, 40, true).flatMap(({ lines }) => lines),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test.each([
  [
    'code is left as it can be copied',
    `1. Run\n   \`\`\`sh\n   ${'x'.repeat(30)}\n   \ty\n   \`\`\``,
    ['1. Run', '', '```sh', 'x'.repeat(30), '\ty', '```'],
  ],
  ['a longer fence holds a shorter one', '````md\n```\n# a\n```\n````', ['````md', '```', '# a', '```', '````']],
  ['a link shows its address', '[safe](http://a.b)', ['safe (http://a.b)']],
  ['wide characters wrap by their width', '日本語'.repeat(4), ['日本語日本語日本語日', '本語']],
  [
    'controls are spelled out',
    '\x1b[2J\n\n```\x9b\n\x07\u202e\n```',
    ['\\u001b[2J', '', '```\\u009b', '\\u0007\\u202e', '```'],
  ],
  ['an entity stays text', '&#27;[2J', ['&#27;[2J']],
])('%s', (_, text, lines) => {
  expect(renderMarkdown(text, 20)).toEqual(lines);
});

test('a table whose words would be broken becomes a list', () => {
  const table = '| Attempt | Model | State |\n|---|---|--:|\n| cherry | anthropic/claude-sonnet | a \\| b |';
  expect(renderMarkdown(table, 60)[0]).toMatch(/^┌/);
  expect(renderMarkdown(table, 36)).toEqual([
    '- Attempt: cherry',
    '  Model: anthropic/claude-sonnet',
    '  State: a | b',
  ]);
});
