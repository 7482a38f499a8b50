import type { Prefix, ToolSpec } from '../../models/types.ts';
import type { Definition } from '../../protocol/definition.ts';
import { clip } from '../../protocol/format.ts';
import type { Store } from '../../store/store.ts';
import { maskKeys } from '../../tools/secrets.ts';
import { specOf } from '../calls/arguments.ts';
import type { Session } from '../chat/session.ts';
import { DELEGATING, POOL } from '../prompts.ts';
import { tokensIn } from '../wording.ts';
import { modelChoices } from './choose-model.ts';

/** Past this, roles are listed by name alone, and then not at all: `delegate` lists them when given a wrong one. */
const ROSTER_CHARS = { described: 3000, named: 1500 };

export function readPrefix(store: Store, id: string): Prefix & { tokens: number } {
  const stored = store.records.prefix(id);
  return { id, tokens: tokensIn(stored), ...JSON.parse(stored) };
}

/** System prompts and tool lists. They hold nothing of any one agent, so that siblings share a cache entry. */
export class Prefixes {
  readonly #byId = new Map<string, Prefix & { tokens: number }>();
  readonly #byContent = new Map<string, string>();

  constructor(private readonly session: Session) {}

  get(id: string): Prefix & { tokens: number } {
    const known = this.#byId.get(id);
    if (known) return known;
    const prefix = readPrefix(this.session.store, id);
    this.#byId.set(id, prefix);
    return prefix;
  }

  /** Stores the prefix for this prompt and these tools, and returns its id. */
  save(prompts: string[], toolNames: string[], definitions: Definition[]): string {
    const { session } = this;
    const delegates = toolNames.includes('delegate');
    const instructions = session.services.instructions(session.chat.folder);
    const pool = session.settings().get('workers.temporal') && POOL;
    const choices = delegates
      ? { agent: roster(definitions), model: modelChoices(session), ...(pool && { pool }) }
      : {};
    const system = [
      ...prompts,
      delegates && DELEGATING,
      instructions && `The workspace's instructions:\n${instructions}`,
    ]
      .filter(Boolean)
      .join('\n\n');
    const content = [system, toolNames, pool, ...Object.values(choices)].join('\0');
    let id = this.#byContent.get(content);
    if (!id) {
      const tools = toolNames.flatMap((name) => session.tools.get(name) ?? []).map(specOf);
      const offered = tools.map((tool) => (tool.name === 'delegate' ? describeChoices(tool, choices) : tool));
      const shown = pool ? offered : offered.map(withoutPool);
      const body = maskKeys(JSON.stringify({ system, tools: shown }), session.services.secrets());
      id = session.fenced.records.savePrefix(session.chat.id, body);
      this.#byContent.set(content, id);
    }
    return id;
  }
}

function describeChoices(tool: ToolSpec, choices: Record<string, string | undefined>): ToolSpec {
  const properties = { ...(tool.schema.properties as Record<string, object>) };
  for (const [name, description] of Object.entries(choices)) properties[name] = { ...properties[name], description };
  return { ...tool, schema: { ...tool.schema, properties } };
}

/** Where there are no workers, no request pays for the argument. */
const withoutPool = (tool: ToolSpec): ToolSpec =>
  tool.name === 'delegate' || tool.name === 'csv_job'
    ? JSON.parse(JSON.stringify(tool, (key, value) => (key === 'pool' ? undefined : value)))
    : tool;

export function roster(definitions: Definition[]): string {
  const rank = { 'built-in': 0, project: 1, global: 2 };
  const roles = definitions.filter((role) => role.delegable).sort((a, b) => rank[a.scope] - rank[b.scope]);
  let [described, named, unlisted] = ['', '', 0];
  for (const { name, description } of roles) {
    if (described.length < ROSTER_CHARS.described) described += `\n${name}: ${clip(description, 160)}`;
    else if (named.length < ROSTER_CHARS.named) named += `${named ? ', ' : '\nAlso: '}${name}`;
    else unlisted++;
  }
  return `The role; general by default.${described}${named}${unlisted ? `, and ${unlisted} more` : ''}`;
}
