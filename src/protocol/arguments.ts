import type { Question } from './chat.ts';
import { readArguments } from './format.ts';

/** A call's arguments to read, each as `name: value`. */
export const listArguments = (args: [string, unknown][]): string =>
  args
    .map(([name, value]) => `${name}: ${typeof value === 'string' ? value : JSON.stringify(value, null, 2)}`)
    .join('\n');

/** The subject of an MCP call names only the tool, and what it will do is in its arguments. */
export const argumentsToApprove = ({ intent, input }: Extract<Question, { kind: 'tool' }>): string =>
  intent.tool.startsWith('mcp__') ? listArguments(Object.entries(readArguments(input))) : '';
