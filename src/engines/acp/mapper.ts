import type { ContentBlock, SessionNotification, SubagentUpdate, ToolCallUpdate } from '@agentclientprotocol/sdk';
import { contentText } from '../translate.ts';
import type { Emit, End, EngineCall } from '../types.ts';

const KINDS: Record<string, string> = { read: 'read', edit: 'edit', delete: 'edit', move: 'edit', execute: 'bash' };

export function toEnd(stopReason: unknown): End {
  if (stopReason === 'end_turn') return { state: 'completed' };
  if (stopReason === 'cancelled') return { state: 'stopped' };
  if (!stopReason) return { state: 'unknown', detail: 'Its engine did not say why it ended.' };
  const reasons = { max_tokens: 'output_limit', max_turn_requests: 'call_limit', refusal: 'refused' } as const;
  const reason = Object.entries(reasons).find(([name]) => name === stopReason)?.[1];
  return { state: 'failed', reason, detail: `Its engine ended it with "${stopReason}".` };
}

function standardCall({ toolCallId: id, kind, name, title, rawInput, locations }: ToolCallUpdate): EngineCall {
  const paths = locations?.map(({ path }) => path) ?? [];
  const given = typeof rawInput === 'object' ? rawInput : {};
  const input = {
    description: title,
    ...given,
    ...(paths.length > 0 && { path: paths[0] }),
    ...(paths.length > 1 && { paths }),
  };
  return { id, tool: KINDS[kind ?? ''] ?? name ?? kind ?? 'tool', input };
}

const chunkText = (content: ContentBlock): string => contentText([content]);

/** The protocol's standard updates, sub-agents included. */
export class AcpMapper {
  /** Calls that are under way, with all that has been said of each. */
  readonly #open = new Map<string, ToolCallUpdate>();
  readonly #children = new Map<string, { name?: string; live: boolean; stoppable?: boolean }>();

  constructor(
    private readonly emit: Emit,
    private readonly toCall: (call: ToolCallUpdate) => EngineCall = standardCall,
  ) {}

  /** The call that a permission request is about, which may itself give only an id. */
  describe(update: ToolCallUpdate): EngineCall {
    return this.toCall(this.#merged(update));
  }

  #merged(update: ToolCallUpdate): ToolCallUpdate {
    const given = Object.entries(update).filter(([, value]) => value !== null);
    return { ...this.#open.get(update.toolCallId), ...Object.fromEntries(given), toolCallId: update.toolCallId };
  }

  take({ sessionId: agent, update }: SessionNotification): void {
    const { emit } = this;
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
        emit({ type: 'delta', agent, kind: 'text', text: chunkText(update.content) });
        break;
      case 'agent_thought_chunk':
        emit({ type: 'delta', agent, kind: 'thought', text: chunkText(update.content) });
        break;
      case 'user_message_chunk':
        emit({ type: 'brief', agent, text: chunkText(update.content) });
        break;
      case 'session_message':
        if (update.recipientSessionId === agent && update.content)
          emit({ type: 'brief', agent, text: contentText(update.content) });
        break;
      case 'tool_call':
      case 'tool_call_update':
        this.#call(agent, update);
        break;
      case 'subagent_update':
        this.#child(agent, update);
    }
  }

  #call(agent: string, update: ToolCallUpdate): void {
    const call = this.#merged(update);
    const { toolCallId: id, status, rawInput, rawOutput, content } = call;
    const isOver = status === 'completed' || status === 'failed';
    this.#open.set(id, call);
    // A call is often announced before its arguments have streamed in.
    const isKnown = status === 'in_progress' || isOver || Object.keys(rawInput ?? {}).length > 0;
    if (call.title !== undefined && isKnown) this.emit({ type: 'call', agent, ...this.toCall(call) });
    if (!isOver) return;
    this.#open.delete(id);
    const parts = content?.map((part) => (part.type === 'content' ? chunkText(part.content) : `[${part.type}]`));
    const text = parts?.join('\n') ?? (typeof rawOutput === 'string' ? rawOutput : JSON.stringify(rawOutput ?? ''));
    const exit = (rawOutput as { exit_code?: number } | undefined)?.exit_code;
    this.emit({ type: 'result', agent, id, text: text === '""' ? '' : text, error: status === 'failed', exit });
  }

  #child(parent: string, { sessionId: id, title, description, state, capabilities }: SubagentUpdate): void {
    const known = this.#children.get(id);
    const child = known ?? { live: false };
    this.#children.set(id, child);
    child.name = title ?? child.name ?? description ?? undefined;
    if (capabilities !== undefined) child.stoppable = Boolean(capabilities?.cancel);
    // A parent may set a sub-agent to work again, which makes a new record.
    if (!known || (!child.live && state?.state === 'running')) {
      child.live = true;
      this.emit({ type: 'child', agent: parent, id, name: child.name, stoppable: child.stoppable });
    }
    this.emit({ type: 'stoppable', agent: id, stoppable: child.stoppable ?? false });
    if (state?.state !== 'idle' || (!known && !state.stopReason)) return;
    child.live = false;
    this.emit({ type: 'end', agent: id, ...toEnd(state.stopReason) });
  }
}
