import { expect, test } from 'vitest';
import { CodexMapper } from '../../src/engines/codex/mapper.ts';

test.each([
  [{ type: 'commandExecution', command: "/bin/zsh -lc 'npm test'" }, 'bash', { command: 'npm test' }],
  [{ type: 'commandExecution', command: '/usr/bin/bash -lc make' }, 'bash', { command: 'make' }],
  [{ type: 'commandExecution', command: '/bin/sh -c make;rm' }, 'bash', { command: '/bin/sh -c make;rm' }],
  [{ type: 'imageView', path: '/a.png' }, 'read', { path: '/a.png' }],
])('%j is on record as the agent asked for it', (item, tool, input) => {
  const events = [];
  new CodexMapper((event) => events.push(event)).take('item/started', { item });
  expect(events).toMatchObject([{ type: 'call', tool, input }]);
});
