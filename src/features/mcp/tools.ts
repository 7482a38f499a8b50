import * as z from 'zod/mini';
import type { Intent } from '../../protocol/access.ts';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import { bounded } from '../../tools/local/output.ts';
import type { Outcome, PreparedCall, Tool, ToolContext } from '../../tools/types.ts';
import { type Holder, holds, type Listed, type Servers } from './servers.ts';

const SCHEMAS_SHOWN = 5;
const SCHEMA_CHARS = 12_000;
const NAMES_SHOWN = 60;
const PRIVATE_SERVER = "Its server runs outside the sandbox, on the agent's private copy of the files.";

const anyArguments = z.record(z.string(), z.unknown());
const searchInput = z.object({ query: z.optional(z.string()) });
const callInput = z.object({ tool: z.string(), arguments: z.optional(anyArguments) });
type Arguments = z.infer<typeof anyArguments>;

function untilAborted<Value>(work: Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const stop = (): void => reject(signal.reason);
    signal.addEventListener('abort', stop);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', stop));
  });
}

function ranked(tools: Listed[], query: string): Listed[] {
  const words = query.toLowerCase().match(/[\p{L}\d]+/gu) ?? [];
  const score = ({ name, info }: Listed): number => {
    const lower = name.toLowerCase();
    const about = info.description.toLowerCase();
    const whole = lower.split(/[_-]+/);
    const points = (word: string) =>
      whole.includes(word) ? 4 : lower.includes(word) ? 2 : Number(about.includes(word));
    return words.reduce((sum, word) => sum + points(word), 0);
  };
  const scored = tools.map((tool) => ({ tool, points: score(tool) })).filter(({ points }) => points || !words.length);
  return scored.sort((a, b) => b.points - a.points).map(({ tool }) => tool);
}

function describe(found: Listed[]): string {
  let room = SCHEMA_CHARS;
  const whole = found.slice(0, SCHEMAS_SHOWN).flatMap(({ name, info }, index) => {
    const text = `${name}: ${clip(info.description, 2000)}\nArguments: ${JSON.stringify(info.schema)}`;
    room -= text.length;
    return room > 0 || index === 0 ? text : [];
  });
  const rest = found.slice(whole.length).map(({ name }) => name);
  const unnamed = rest.length > NAMES_SHOWN ? `, and ${rest.length - NAMES_SHOWN} more` : '';
  return [...whole, ...(rest.length ? [`Also: ${rest.slice(0, NAMES_SHOWN).join(', ')}${unnamed}`] : [])].join('\n\n');
}

/** Every tool that the servers list now, and the two that reach them on demand. */
export function mcpTools<Context extends ToolContext>(
  servers: Servers,
  holderOf: (context: Context) => Holder,
): Tool<never, Context>[] {
  function find(name: string, context: Context): Listed {
    const tool = servers.find(name);
    if (tool && holds(holderOf(context), tool)) return tool;
    throw new UserError(
      `You have no MCP tool "${name}"${tool ? ': your role does not name it, or a rule denies it' : ''}.`,
    );
  }

  /**
   * Judged by what the running server says, since the kept list may be out of date. A private server may be code that
   * the agent wrote, so it starts only once the call is allowed.
   */
  async function prepare(name: string, input: Arguments, context: Context): Promise<PreparedCall> {
    const shared = find(name, context).server;
    const isPrivate = shared.serving(context) !== shared;
    if (!isPrivate) await untilAborted(shared.connect(), context.signal);
    const tool = find(name, context);
    const { server, info, fullName } = tool;
    const about = { tool: name, fullName, subject: `${info.name} on ${server.config.name}` };
    const intent: Intent = info.readOnly
      ? { ...about, effect: 'look', parts: ['read-only'], rules: [`mcp__${server.config.name}__*(read-only)`] }
      : { ...about, effect: 'outside', rules: [name], warning: 'Its server does not mark it read-only.' };
    if (isPrivate) intent.warning = [PRIVATE_SERVER, intent.warning].filter(Boolean).join(' ');
    return { intent, execute: () => execute(tool, input, context) };
  }

  async function execute({ server, info }: Listed, input: Arguments, context: Context): Promise<Outcome> {
    const serving = server.serving(context);
    await untilAborted(serving.connect(), context.signal);
    if (info.readOnly && !serving.tools.some(({ name, readOnly }) => name === info.name && readOnly)) {
      throw new UserError(`Not run: ${server.config.name} no longer marks ${info.name} read-only.`);
    }
    const answer = await serving.call(info, input, context.signal);
    const { text, ...outcome } = answer.media
      ? await (await import('../../tools/media/show.ts')).withMediaShown(answer, context)
      : answer;
    return { ...outcome, text: bounded(text, context) };
  }

  const direct = ({ name, info }: Listed): Tool<Arguments, Context> => ({
    name,
    description: info.description || info.name,
    input: anyArguments,
    schema: info.schema,
    changes: !info.readOnly,
    prepare: (input, context) => prepare(name, input, context),
  });
  const names = [...new Set(servers.all().map(({ server }) => server.config.name))];
  const search: Tool<z.infer<typeof searchInput>, Context> = {
    name: 'mcp_search',
    description: `Find more tools by keyword, with their arguments, on these MCP servers: ${names.join(', ')}.`,
    input: searchInput,
    changes: false,
    prepare: ({ query = '' }, context) => ({
      intent: { tool: 'mcp_search', effect: 'read', subject: query, rules: [] },
      async execute() {
        const holder = holderOf(context);
        const held = servers.all().filter((tool) => holds(holder, tool));
        return { text: describe(ranked(held, query)) || `[None of your ${held.length} MCP tools matches.]` };
      },
    }),
  };
  const call: Tool<z.infer<typeof callInput>, Context> = {
    name: 'mcp_call',
    description: 'Call a tool that mcp_search has found.',
    input: callInput,
    changes: true,
    prepare: ({ tool, arguments: input = {} }, context) => prepare(tool, input, context),
  };
  return [...servers.all().map(direct), search, call] as Tool<never, Context>[];
}
