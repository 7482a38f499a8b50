// The parts of a user's set-up, for the tests that cross them with other features, stops and kills.
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import { answering, claudeHooks } from '../hooks/support.ts';
import { call } from './coppice.ts';
import { picture } from './pictures.mjs';

const HOOK_ANSWER = { hookSpecificOutput: { hookEventName: 'PostToolUse', additionalContext: 'The hook ran.' } };

/** Each part's files, the call that meets it, and how often each text is in an agent's last request. */
const PARTS = {
  instructions: {
    files: { 'AGENTS.md': 'Keep lines short.', 'lib/AGENTS.md': 'Export little.', 'lib/a.js': '1;\n' },
    step: call('read', { path: 'lib/a.js' }),
    told: { 'Keep lines short.': 1, 'Export little.': 1 },
  },
  skill: {
    files: { '.claude/skills/tidy/SKILL.md': '---\ndescription: Tidies.\n---\nSort the lines.' },
    step: call('skill', { name: 'tidy' }),
    told: { 'Sort the lines.': 1 },
  },
  hook: {
    files: { '.claude/settings.json': claudeHooks({ 'PostToolUse Glob': answering(HOOK_ANSWER) }) },
    step: call('glob', { pattern: '*.md' }),
    told: { 'The hook ran.': 1 },
  },
  deny: {
    files: { '.claude/settings.local.json': '{"permissions":{"deny":["Read(diary.txt)"]}}', 'diary.txt': 'Dear diary' },
    step: { ...call('read', { path: 'diary.txt' }), once: true },
    told: { 'Dear diary': 0 },
  },
  image: {
    files: { 'teal.png': await picture(40, 30).png().toBuffer() },
    step: call('read', { path: 'teal.png' }),
    told: { '"type":"image"': 1 },
  },
};

export const SET_UP = Object.keys(PARTS);

/** The parts among these names. The files need `--trust`. */
export function setUpWith(names) {
  const parts = names.flatMap((name) => PARTS[name] ?? []);
  const told = Object.assign({}, ...parts.map(({ told }) => told));
  return {
    files: Object.assign({}, ...parts.map(({ files }) => files)),
    steps: parts.map(({ step }) => step),
    /** No hook runs twice, so one that a kill may have cut off says its piece at most once. */
    expectTold({ raw }, { mayCutHooks = false } = {}) {
      const counts = Object.fromEntries(Object.keys(told).map((text) => [text, raw.split(text).length - 1]));
      if (mayCutHooks) counts['The hook ran.'] ||= 1;
      expect(counts).toEqual(told);
    },
  };
}

/** A model that takes these steps in order, each until it has gone through or else `once`, and then answers. */
export const persisting =
  (steps, answer) =>
  ({ messages }) => {
    const succeeded = new Set(messages.filter(({ role, isError }) => role === 'tool' && !isError).map(({ id }) => id));
    const made = messages.flatMap(({ toolCalls = [] }) => toolCalls);
    const isTaken = ({ toolCalls: [wanted], once }) =>
      made.some(
        ({ id, name, input }) =>
          name === wanted.name &&
          isDeepStrictEqual(input, JSON.parse(JSON.stringify(wanted.input))) &&
          (once || succeeded.has(id)),
      );
    return steps.find((step) => step && !isTaken(step)) ?? answer;
  };
