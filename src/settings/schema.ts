import { totalmem } from 'node:os';
import { PERMISSION_MODES } from '../protocol/access.ts';
import { OPTIONAL_TOOLS } from '../protocol/definition.ts';
import { EFFORTS } from '../protocol/model.ts';
import { CHAT_MODES } from '../protocol/modes.ts';
import type { SettingValues } from '../protocol/settings.ts';
import {
  amount,
  commands,
  count,
  duration,
  flag,
  headers,
  hosts,
  type Kind,
  keylessUrl,
  names,
  oneOf,
  price,
  retentionDays,
  rules,
  schemaText,
  someOf,
  text,
  timeZone,
  url,
} from './kinds.ts';

export interface Setting<Value = unknown> {
  kind: Kind<Value>;
  default?: Value;
  about: string;
  /** Whether `value` allows no more than `current` does. Without this, only a trusted folder may set the key. */
  narrows?(value: Value, current: Value | undefined): boolean;
  /** Whether the lists of all scopes are joined, rather than the last one winning. */
  addsUp?: true;
  /** Whether only a chat may set it. In a file it is an error, even in a trusted folder. */
  chatOnly?: true;
}

/** A choice among values that are listed from narrowest to widest. */
const ranked = <const Value extends string>(order: readonly Value[], about: string, initial?: NoInfer<Value>) => ({
  kind: oneOf(order),
  default: initial,
  about,
  narrows: (value: Value, current = order[0]) => !!current && order.indexOf(value) <= order.indexOf(current),
});

const limit = (kind: Kind<number>, about: string, initial?: number): Setting<number> => ({
  kind,
  default: initial,
  about,
  narrows: (value, current = Infinity) => value <= current,
});

const optIn = (about: string): Setting<boolean> => ({ kind: flag, default: false, about, narrows: (value) => !value });

/** In a container, the machine's memory is what the container may use. */
const HALF_OF_MEMORY = Math.floor(Math.min(totalmem(), process.constrainedMemory() || Infinity) / 2 / 2 ** 20);

type Schema = { [Key in keyof SettingValues]: Setting<NonNullable<SettingValues[Key]>> };

/** Every setting. `NAME` in a key stands for the name of a definition, a model or a provider. */
export const SCHEMA: Record<string, Setting> = {
  model: { kind: text, about: "The chat's model, as PROVIDER/ID" },
  fallbackModels: { kind: names, default: [], about: "The models that stand in, in order, while the chat's is down" },
  thinking: ranked(EFFORTS, "The chat's thinking level"),
  permissions: ranked(PERMISSION_MODES, "The chat's permission mode", 'ask'),
  allow: { kind: rules, default: [], addsUp: true, about: 'Tool calls that run without a question' },
  ask: {
    kind: rules,
    default: [],
    addsUp: true,
    narrows: () => true,
    about: 'Tool calls that always need your approval',
  },
  deny: { kind: rules, default: [], addsUp: true, narrows: () => true, about: 'Tool calls that never run' },

  role: { kind: text, chatOnly: true, about: "The role that the chat's own agent takes" },
  resultSchema: { kind: schemaText, chatOnly: true, about: "A JSON Schema that the chat's answers must match" },
  mode: { kind: oneOf(CHAT_MODES), default: 'chat', about: 'How the chat goes about its task' },
  'goal.verify': { kind: commands, default: [], about: 'The commands that must pass before a goal is met' },
  'goal.rounds': limit(count(1), 'Rounds of work on a goal', 20),

  'subagents.parallel': limit(count(1), 'Sub-agents working at once under one chat, at all depths', 8),
  'subagents.whenFull': ranked(['refuse', 'queue'], 'What happens to a new sub-agent when no slot is free', 'queue'),
  'subagents.depth': limit(count(0), 'Levels of sub-agents: 0 turns them off, 1 lets only the chat start them', 2),
  'subagents.total': limit(count(1), 'Sub-agents started in one turn', 200),
  'subagents.modelCalls': limit(count(1), 'Model calls in one run of a sub-agent', 200),
  'subagents.toolCalls': limit(count(1), 'Tool calls in one run of a sub-agent', 500),
  'subagents.minutes': limit(duration(60), 'Minutes of working time in one run of a sub-agent', 60),
  'subagents.approvals': ranked(['never', 'ask'], 'Whether a sub-agent may ask you for more access', 'ask'),
  'subagents.access': ranked(['read-only', 'inherit'], "Whether sub-agents get their parent's access", 'inherit'),
  'agentChats.enabled': optIn("Whether a chat's agent may start, message and read separate chats"),
  'memory.enabled': optIn("Whether a chat's agent keeps notes on its project from one chat to the next"),

  'hooks.access': ranked(['sandbox', 'network', 'full'], "How far a project's hooks reach", 'sandbox'),

  'sandbox.enabled': {
    kind: flag,
    default: true,
    about: 'Whether commands run in the sandbox; without it, each one counts as unsandboxed',
    narrows: (value) => value,
  },
  'sandbox.network': optIn(
    "Whether commands that may write in the workspace get the machine's whole network, in place of the proxy",
  ),
  'sandbox.hosts': {
    kind: hosts,
    default: [],
    addsUp: true,
    about: 'Hosts that sandboxed commands may reach without a question',
  },
  'sandbox.megabytes': limit(count(16), 'Megabytes of memory for one command with all that it starts', HALF_OF_MEMORY),
  'sandbox.read': { kind: names, default: [], addsUp: true, about: 'More paths that agents may read without asking' },
  'sandbox.write': { kind: names, default: [], addsUp: true, about: 'More folders that agents may write' },
  'sandbox.denyRead': {
    kind: names,
    default: [],
    addsUp: true,
    narrows: () => true,
    about: 'Paths that no file tool or sandboxed command may read',
  },
  'secrets.reveal': {
    kind: names,
    default: [],
    addsUp: true,
    chatOnly: true,
    about: "The names of the secrets that this chat's models may see",
  },
  'checkout.setup': { kind: text, about: 'A command that prepares each new private checkout' },
  'checkout.wholeChat': { kind: flag, default: false, about: 'Whether a new chat works in a private checkout' },

  'workers.temporal': { kind: text, about: "Temporal's address, as HOST:PORT, for sub-agents that work on a pool" },
  'workers.host': { kind: text, default: '127.0.0.1', about: 'The address at which workers reach this machine' },
  'workers.port': { kind: count(1), about: 'The port that they connect to, in place of any free one' },
  'workers.waitMinutes': limit(duration(60), 'Minutes that a sub-agent waits for a pool that has no worker', 10),

  tools: { kind: someOf(OPTIONAL_TOOLS), default: [], addsUp: true, about: 'Optional tools that the chat always has' },
  'code.seconds': limit(duration(1), 'Seconds for one run_code call', 60),
  'code.megabytes': limit(count(256), 'Megabytes of memory for one run_code call', 1024),
  'workflows.seconds': limit(duration(1), "Seconds that a workflow's script may compute between two waits", 10),
  'workflows.megabytes': limit(count(32), "Megabytes of memory for a workflow's script", 256),
  'web.search': { kind: oneOf(['provider', 'brave', 'searxng']), about: 'Who searches the web' },
  'web.searchUrl': { kind: keylessUrl, about: 'The address of SearXNG, or of a gateway to Brave' },
  'web.allowPrivate': { kind: names, default: [], addsUp: true, about: 'Private hosts that web_fetch may reach' },
  'logs.NAME.path': {
    kind: text,
    about: 'The file, folder or glob of a log source',
    // Where links lead is checked when the files are read.
    narrows: (value, current) => current === undefined && !/^[/~]|\.\./.test(value),
  },
  'logs.NAME.timeZone': {
    kind: timeZone,
    about: 'The zone of times that state none, in place of UTC',
    narrows: (_, current) => current === undefined,
  },
  'logs.NAME.url': { kind: keylessUrl, about: "The address of a log source's Loki" },
  'logs.NAME.selector': { kind: text, about: 'The LogQL selector of its streams, in place of {service_name=~".+"}' },
  'logs.NAME.tenant': { kind: text, about: 'Its Loki tenant' },

  'budget.usd': limit(amount, "Dollars for one turn's whole tree", 25),
  'budget.tokens': limit(
    count(1),
    "Tokens for one turn's whole tree; the default counts only models with no known price",
    50_000_000,
  ),
  'budget.askAboveUsd': limit(amount, 'The estimate, in dollars, above which a fan-out asks first', 10),
  'budget.askAboveTokens': limit(
    count(1),
    'The estimate, in tokens, above which a fan-out on a model with no known price asks first',
    20_000_000,
  ),
  'background.hours': limit(duration(3600), 'Hours that background work may go on', 4),
  'notify.webhook': { kind: url, about: 'Where notifications are posted' },

  'traces.capture': {
    kind: flag,
    default: true,
    about: 'Whether runs can be searched and exported as traces, and their requests shown',
    narrows: (value) => !value,
  },
  'traces.endpoint': { kind: url, about: 'The OTLP/HTTP collector that gets a trace of each turn' },
  'retention.days': { kind: retentionDays, default: 90, about: "Days that sub-agents' tool input and output are kept" },

  'otherProviders.enabled': optIn("Whether sub-agents may use a provider other than the chat's"),
  'otherProviders.allowed': {
    kind: names,
    default: [],
    about: 'The other providers that sub-agents may use',
    narrows: (value, current = []) => value.every((name) => current.includes(name)),
  },
  'otherProviders.automatic': optIn('Whether an agent may pick an allowed provider that you did not name'),
  'otherProviders.modelCalls': limit(count(1), 'Model calls of a sub-agent on another provider', 32),

  'acp.NAME.command': { kind: text, about: 'The command that starts an Agent Client Protocol agent' },
  'claudeCloud.agent': { kind: text, about: 'The id of the Managed Agent that the claude-cloud engine runs' },
  'claudeCloud.environment': { kind: text, about: 'The id of the environment that it runs in' },

  'agents.NAME.model': { kind: text, about: "The model for this role; inherit means the parent's" },
  'agents.NAME.pinned': { kind: flag, about: 'Whether that model also beats the one that a task asks for' },

  'models.NAME.price': {
    kind: price,
    about: 'Dollars for a million tokens of the model PROVIDER/ID: [in, out] or [in, out, cache read, cache write]',
  },
  'models.NAME.maxOutput': { kind: count(1), about: 'The most tokens that the model PROVIDER/ID writes in one reply' },

  'providers.NAME.baseUrl': { kind: url, about: "The provider's address" },
  'providers.NAME.headers': { kind: headers, about: 'More headers for each request; {key} in a value is the key' },
  'providers.NAME.keyCommand': { kind: text, about: 'A command that prints a short-lived key' },
  'providers.NAME.wire': {
    kind: oneOf(['anthropic', 'chat', 'responses', 'gemini', 'ollama']),
    about: 'The protocol that the provider speaks',
  },
  'providers.NAME.models': { kind: names, about: 'The ids of models that it serves but does not list' },
  'providers.NAME.contextWindow': { kind: count(1), about: 'The context window in tokens, in place of the catalogue' },
  'providers.NAME.concurrency': limit(count(1), 'Requests to the provider at once, from each Coppice process'),
  'providers.NAME.firstTokenSeconds': {
    kind: duration(1),
    about: 'Seconds to wait for the start of a reply, in place of 600',
  },
  'providers.NAME.progressSeconds': {
    kind: duration(1),
    about: 'Seconds of silence that end a reply, in place of 300',
  },
  'providers.NAME.subagentEffort': ranked(
    EFFORTS,
    "The default and highest thinking level of the provider's sub-agents",
  ),
  'providers.NAME.subagentSpeed': ranked(['standard', 'fast'], 'The default and highest speed of its sub-agents'),
} satisfies Schema;

/** A name may hold dots, as in `agents.queue-2.0.model`. */
const NAMED_KEY = /^([^.]+)\.(.{1,200})\.([^.]+)$/;

export const nameIn = (key: string): string | undefined => NAMED_KEY.exec(key)?.[2];

export function settingAt(key: string): Setting | undefined {
  const entry = Object.hasOwn(SCHEMA, key) ? key : key.replace(NAMED_KEY, '$1.NAME.$3');
  return Object.hasOwn(SCHEMA, entry) ? SCHEMA[entry] : undefined;
}
