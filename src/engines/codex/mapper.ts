import { EventEmitter, once } from 'node:events';
import { basename } from 'node:path';
import { tokensWithin } from '../translate.ts';
import type { Emit, End, EngineCall } from '../types.ts';

/** The parts of the app-server's thread items that are used. */
type Item = { id: string; status?: string } & (
  | { type: 'agentMessage' | 'plan'; text: string }
  | { type: 'reasoning'; summary: string[]; content: string[] }
  | { type: 'commandExecution'; command: string; aggregatedOutput: string | null; exitCode: number | null }
  | { type: 'fileChange'; changes: { path: string; diff: string; kind: { move_path?: string | null } }[] }
  | {
      type: 'mcpToolCall';
      server: string;
      tool: string;
      arguments: EngineCall['input'];
      result: unknown;
      error: unknown;
    }
  | { type: 'webSearch'; query: string }
  | { type: 'imageView'; path: string }
  | {
      type: 'collabAgentToolCall';
      tool: string;
      receiverThreadIds: string[];
      prompt: string | null;
      model: string | null;
      agentsStates: object;
    }
  | { type: 'subAgentActivity'; kind: string; agentThreadId: string; agentPath: string; model: string | null }
);

type Counts = Record<`${'total' | 'input' | 'output' | 'cachedInput' | 'cacheWriteInput'}Tokens`, number>;

export interface Notification {
  threadId: string;
  turnId: string;
  item: Item;
  delta: string;
  turn: { id: string; status: string; error: { message: string; codexErrorInfo: unknown } | null };
  tokenUsage: { last: Counts; total: Counts };
}

const COLLABORATION: Record<string, string> = {
  spawnAgent: 'delegate',
  wait: 'wait_agents',
  sendInput: 'message_agent',
  closeAgent: 'stop_agent',
};

/** Codex shows each command inside the shell that runs it. */
export const unwrapped = (command: string): string =>
  /^\/(?:usr\/)?bin\/(?:ba|z)?sh -l?c ('[^']*'|[\w./-]+)$/.exec(command)?.[1]?.replaceAll("'", '') ?? command;

function toCall(item: Item): EngineCall | undefined {
  const { id } = item;
  if (item.type === 'commandExecution') return { id, tool: 'bash', input: { command: unwrapped(item.command) } };
  if (item.type === 'mcpToolCall') return { id, tool: `${item.server}_${item.tool}`, input: item.arguments };
  if (item.type === 'webSearch') return { id, tool: 'web_search', input: { query: item.query } };
  if (item.type === 'imageView') return { id, tool: 'read', input: { path: item.path } };
  if (item.type === 'collabAgentToolCall')
    return { id, tool: COLLABORATION[item.tool] ?? item.tool, input: { prompt: item.prompt ?? undefined } };
  if (item.type !== 'fileChange') return undefined;
  const paths = item.changes.flatMap(({ path, kind }) => (kind.move_path ? [path, kind.move_path] : [path]));
  return { id, tool: 'edit', input: { path: paths[0], paths, diff: item.changes.map(({ diff }) => diff).join('\n') } };
}

function toEnd({ status, error }: Notification['turn']): End {
  if (status === 'completed') return { state: 'completed' };
  if (status === 'interrupted') return { state: 'stopped' };
  const isFunds = /(usage|Spend)LimitExceeded/.test(String(error?.codexErrorInfo));
  return { state: 'failed', reason: isFunds ? 'out_of_funds' : 'error', detail: error?.message };
}

export class CodexMapper {
  /** Each thread's turn under way. */
  readonly turns = new Map<string, string>();
  /** The calls under way, for the approvals that name them. */
  readonly calls = new Map<string, EngineCall>();
  /** The names by which the newest models know their sub-agents. */
  readonly paths = new Map<string, string>();
  readonly #children = new Map<string, { parent: string; name?: string; model?: string }>();
  readonly #ended = new Set<string>();
  readonly #totals = new Map<string, number>();
  readonly #starts = new EventEmitter();

  constructor(private readonly emit: Emit) {}

  /** A sub-agent may be announced before its turn has begun. */
  async awaitTurn(thread: string): Promise<string> {
    return this.turns.get(thread) ?? (await once(this.#starts, thread))[0];
  }

  take(method: string, { threadId: agent, turnId, item, delta, turn, tokenUsage }: Notification): void {
    const { emit } = this;
    if (method === 'item/agentMessage/delta') emit({ type: 'delta', agent, kind: 'text', text: delta });
    else if (/^item\/reasoning\/\w+Delta$/.test(method)) emit({ type: 'delta', agent, kind: 'thought', text: delta });
    else if (method === 'item/started' || method === 'item/completed')
      this.#item(agent, item, method === 'item/completed');
    else if (method === 'turn/started') {
      this.turns.set(agent, turn.id);
      this.#starts.emit(agent, turn.id);
      const { parent, ...child } = this.#children.get(agent) ?? {};
      // A sub-agent that is given more to do makes a new record.
      if (parent && this.#ended.delete(agent))
        emit({ type: 'child', agent: parent, id: agent, ...child, background: true });
      emit({ type: 'busy', agent });
    } else if (method === 'turn/completed') {
      this.turns.delete(agent);
      this.#ended.add(agent);
      emit({ type: 'end', agent, ...toEnd(turn) });
    } else if (method === 'thread/tokenUsage/updated') {
      const { last, total } = tokenUsage;
      // Codex repeats its last count when a thread is resumed, and at times within a turn.
      const isNew = this.turns.get(agent) === turnId && this.#totals.get(agent) !== total.totalTokens;
      this.#totals.set(agent, total.totalTokens);
      const tokens = tokensWithin(
        last.inputTokens,
        last.outputTokens,
        last.cachedInputTokens,
        last.cacheWriteInputTokens,
      );
      if (isNew) emit({ type: 'usage', agent, tokens });
    }
  }

  #item(agent: string, item: Item, isOver: boolean): void {
    const { emit } = this;
    const call = toCall(item);
    if (call && (isOver || item.type !== 'webSearch')) {
      this.calls.set(call.id, call);
      emit({ type: 'call', agent, ...call });
    }
    if (!isOver) return;
    this.calls.delete(item.id);
    if (item.type === 'agentMessage' || item.type === 'plan')
      emit({ type: 'block', agent, kind: 'text', text: item.text });
    if (item.type === 'reasoning')
      emit({ type: 'block', agent, kind: 'thought', text: [...item.summary, ...item.content].join('\n\n') });
    if (item.type === 'collabAgentToolCall' && item.tool === 'spawnAgent') {
      for (const id of item.receiverThreadIds) this.#child(agent, id, item.prompt, item.model, item.id);
    }
    if (item.type === 'subAgentActivity' && item.kind === 'started') {
      this.paths.set(item.agentThreadId, item.agentPath);
      this.#child(agent, item.agentThreadId, basename(item.agentPath), item.model);
    }
    if (!call) return;
    const result = {
      type: 'result',
      agent,
      id: item.id,
      error: item.status === 'failed' || item.status === 'declined',
    } as const;
    if (item.type === 'commandExecution')
      emit({ ...result, text: item.aggregatedOutput ?? '', exit: item.exitCode ?? undefined });
    else if (item.type === 'mcpToolCall') emit({ ...result, text: JSON.stringify(item.error ?? item.result) });
    else
      emit({
        ...result,
        text: item.type === 'collabAgentToolCall' ? JSON.stringify(item.agentsStates) : (item.status ?? ''),
      });
  }

  #child(parent: string, id: string, name: string | null, model: string | null, call?: string): void {
    const child = { name: name ?? undefined, model: model || undefined };
    this.#children.set(id, { parent, ...child });
    this.emit({ type: 'child', agent: parent, id, call, ...child, background: true });
  }
}
