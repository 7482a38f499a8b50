// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are other tools' placeholders

import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { fitListing } from '../../src/features/skills/listing.ts';
import { substitution } from '../../src/features/skills/prompt-files/arguments.ts';
import { describe, fieldText, parseDocument } from '../../src/features/skills/prompt-files/document.ts';
import { commandsIn, shellWriter } from '../../src/features/skills/prompt-files/inline.ts';
import { readRules } from '../../src/features/skills/prompt-files/rules.ts';
import { estimateTextTokens } from '../../src/runtime/index.ts';
import { mentionedPaths } from '../../src/setup/prompt-text.ts';

const given = (text) => ({
  text,
  names: ['issue', 'branch'],
  variables: { CLAUDE_SKILL_DIR: '/s', workspaceFolder: '/w' },
});

test.for([
  ['claude', 'Fix $ARGUMENTS.', '"a b" $& c', 'Fix "a b" $& c.'],
  ['claude', '$0|$ARGUMENTS[1]|$2', '"a b" c', 'a b|c|$2\nARGUMENTS: "a b" c'],
  ['claude', '$issue on $branch; $HOME $ARGUMENTS', '12', '12 on ; $HOME 12'],
  ['claude', '\\$1 or $1.50, $ARGUMENTS', 'a b', '$1 or $1.50, a b'],
  ['claude', '${CLAUDE_SKILL_DIR}/x ${OTHER} ${constructor}', '', '/s/x ${OTHER} ${constructor}'],
  ['claude', '$1 $ARGUMENTS', "user's $0 it's", "$0 user's $0 it's"],
  ['opencode', '$1|$2', 'a b c', 'a|b c'],
  ['opencode', '$1|$2|', 'a', 'a||'],
  ['opencode', 'Review.', 'a', 'Review.\na'],
  ['pi', '$1|$@|${3:-x}|${@:2}|${@:1:1}', 'a "b c"', 'a|a b c|x|b c|a'],
  ['codex', '$1 $FILE $$5 $HOME', 'a FILE="x y"', 'a x y $5 $HOME'],
  ['codex', 'Open $FILE', 'FILE=x', 'Open x'],
  ['gemini', 'Find {{args}} $1', 'a b', 'Find a b $1'],
  ['gemini', 'Find', 'a', 'Find\na'],
  ['copilot', '${input:name:a hint} in ${workspaceFolder}', 'Form', 'Form in /w'],
  ['copilot', '${input:a} ${input:b}', 'b=2', '${input:a} 2\nb=2'],
  ['plain', "awk '{print $1}'", 'a b', "awk '{print $1}'\na b"],
])('%s fills %j with %j', ([dialect, body, args, expected]) => {
  const { fill, appended } = substitution(dialect, body, given(args));
  expect([fill(body), appended].filter(Boolean).join('\n')).toBe(expected);
});

test.for([
  'printf %s $0',
  'printf %s "$0"',
  "printf %s '$0'",
  'printf %s "$(printf %s $0)"',
  'printf %s "$(printf %s "$0")"',
])('an argument stays text in %s', (command) => {
  const word = `a'b"; echo $(echo no) \`echo no\` * \\`;
  const typed = `"${word.replace(/["\\]/g, '\\$&')}"`;
  const filled = substitution('claude', command, given(typed)).fill(command, shellWriter(command));
  expect(execFileSync('bash', ['-c', filled], { encoding: 'utf8' })).toBe(word);
});

test.for([
  ['claude', '!`a` and - !`b`\n```!\nc\nd\n```', ['a', 'b', 'c\nd']],
  ['claude', 'Use `x!` or `y`, wow!`z`', []],
  ['gemini', "!{awk '{print $1}' f} !`no`", ["awk '{print $1}' f"]],
  ['plain', '!`a`', []],
])('%s finds the commands of %j', ([dialect, body, commands]) => expect(commandsIn(body, dialect)).toEqual(commands));

test.for([
  ['claude', 'See @a/b.ts, @"c d.md" and (@e.md). Not `@f` or me@g.\n```\n@h\n```', ['a/b.ts', 'c d.md', 'e.md']],
  ['gemini', 'See @{docs/a b.md} @c', ['docs/a b.md']],
  ['copilot', '[a](../a.md) [b](https://example.com/b) #file:c.ts', ['../a.md', 'c.ts']],
])('%s finds the files of %j', ([dialect, body, paths]) => expect(mentionedPaths(body, dialect)).toEqual(paths));

test.for([
  ['description: Use when: a build fails', 'Use when: a build fails'],
  ['description: >-\n  One\n  two\nwhen_to_use: Often', 'One two Often'],
  ['description: "Say \\"hi\\"\n  twice" # why', 'Say "hi" twice'],
  ["description: 'It''s'\nmetadata:\n  description: no", "It's"],
  ['description: Deploys\ncontext: fork', 'Deploys'],
  ['name: x', 'Title'],
])('the description of %j', ([fields, expected]) => {
  expect(describe(parseDocument(`---\n${fields}\n---\n# Title\n\nMore.`))).toBe(expected);
});

test.for(['```!\n', '!{', '!`', ' @a', '```\n~~~\n', '](', '"\\'])(
  'a body that is all %j is read without a hang',
  (piece) => {
    const body = piece.repeat(100_000);
    for (const dialect of ['claude', 'gemini', 'copilot']) {
      expect(commandsIn(body, dialect).length + mentionedPaths(body, dialect).length).toBeLessThanOrEqual(100_000);
    }
  },
);

test('a hint that is not valid YAML is read as it is written', () => {
  expect(fieldText(parseDocument('---\nargument-hint: [a] [b]\n---\nx'), 'argument-hint')).toBe('[a] [b]');
});

test.for([
  ['allowed-tools: Bash(git add *) Read', { allow: ['bash(git add *)'], deny: [] }],
  ['allowed-tools:\n  - Bash(git log:*)\n  - "Write"', { allow: ['bash(git log *)', 'edit(**)'] }],
  ['allowed-tools: ["Bash", "Grep"]', { allow: ['bash(**)'] }],
  ['disallowed-tools: Edit, Bash(rm *)', { allow: [], deny: ['edit', 'bash(rm *)'] }],
])('the rules of %j', ([fields, rules]) => {
  expect(readRules({ ...parseDocument(`---\n${fields}\n---\nx`), dialect: 'claude' })).toMatchObject(rules);
});

test.for([4000, 32_000, 200_000, 1_000_000])('400 skills are listed within 2%% of a window of %i', (window) => {
  const skills = Array.from({ length: 400 }, (_, index) => ({
    name: `skill-${index}`,
    description: 'é word '.repeat(60),
  }));
  const { text, lines } = fitListing(skills, window);
  expect(estimateTextTokens(text)).toBeLessThanOrEqual(window * 0.02);
  expect(estimateTextTokens(text)).toBeGreaterThan(Math.min(window * 0.018, 7000));
  expect(lines.length === 400).toBe(window >= 200_000);
});
