// An MCP server on stdio that logs its pid, and outlives its input and SIGTERM. Arguments: the log, and a tool count.
import { appendFileSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const [log, count = 0] = process.argv.slice(2);
appendFileSync(log, `${process.pid}\n`);
if (!process.env.OBEYS_SIGTERM) process.on('SIGTERM', () => {});
setTimeout(() => process.exit(), 60_000);
console.log('Starting, in a line that is not JSON');

const tool = (name, readOnlyHint, description = name) => ({
  ...{ name, description, annotations: { readOnlyHint } },
  inputSchema: { type: 'object', properties: { text: { type: 'string' } } },
});
const tools = [
  ...[tool('peek', true), tool('poke', false), tool('hang', true), tool('die', true)],
  ...Array.from({ length: count }, (_, n) => tool(`report_${n}`, true, `Report ${n}. ${'Much detail. '.repeat(20)}`)),
];
const answers = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'mock', version: '1' },
  }),
  'tools/list': ({ cursor = 0 }) => ({
    tools: tools.slice(+cursor, +cursor + 100),
    nextCursor: +cursor + 100 < tools.length ? String(+cursor + 100) : undefined,
  }),
  'tools/call'({ name, arguments: input }) {
    if (input?.text === 'a.txt') return { content: [{ type: 'text', text: readFileSync('a.txt', 'utf8') }] };
    if (name === 'die') process.exit(1);
    if (name !== 'hang') return { content: [{ type: 'text', text: `${name} ${JSON.stringify(input)}` }] };
    appendFileSync(`${log}.hangs`, 'now\n');
  },
};
createInterface(process.stdin).on('line', (line) => {
  const { id, method, params = {} } = JSON.parse(line);
  const result = answers[method]?.(params);
  if (result) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
});
