import { type ToolNames, tokensWithin, translate } from '../translate.ts';
import type { Emit, End } from '../types.ts';

const TOOLS: ToolNames = {
  task: ['delegate', { agent: 'agent_type' }],
  view: ['read'],
  create: ['write', { content: 'file_text' }],
  edit: ['edit', { old: 'old_str', new: 'new_str' }],
  rg: ['grep'],
};

/** The parts of the SDK's session events that are used. */
export interface SessionEvent {
  type: string;
  agentId?: string;
  data: Partial<Record<'inputTokens' | 'outputTokens' | 'cacheReadTokens' | 'cacheWriteTokens', number>> &
    Record<'deltaContent' | 'content' | 'toolCallId' | 'toolName' | 'message' | 'errorType', string> &
    Partial<
      Record<'reasoningText' | 'model' | 'parentId' | 'agentName' | 'agentDisplayName' | 'executionMode', string>
    > &
    Partial<Record<'success' | 'cancelled' | 'aborted', boolean>> & {
      arguments?: unknown;
      result?: { content: string };
      error?: string | { message: string };
      shellExecution?: { exitCode: number };
    };
}

/** A call under Coppice's names. Its searches take `paths`, one or many, and any `path` must still be judged. */
export function toCall(id: string, name: string, given: unknown) {
  const call = translate(TOOLS, id, name, given);
  const { path, paths } = call.input;
  if (call.tool === 'grep' || call.tool === 'glob') Object.assign(call.input, { path: paths, paths: path });
  return call;
}

export class CopilotMapper {
  /** How the top agent's turn has gone wrong, if it has. */
  #trouble: End | undefined;
  #hasEnded = false;
  /** Who has streamed a thought in the reply under way. */
  readonly #thinking = new Set<string | undefined>();
  /** Whose usage waits for its message, which comes after it. */
  readonly #usage = new Map<string | undefined, SessionEvent['data']>();

  constructor(private readonly emit: Emit) {}

  take({ type, agentId: agent, data }: SessionEvent): void {
    const { emit } = this;
    const error = typeof data?.error === 'string' ? data.error : data?.error?.message;
    switch (type) {
      case 'assistant.turn_start':
        if (!agent) this.#hasEnded = false;
        emit({ type: 'busy', agent });
        emit({ type: 'pending', more: true });
        break;
      case 'assistant.reasoning_delta':
        this.#thinking.add(agent);
        emit({ type: 'delta', agent, kind: 'thought', text: data.deltaContent });
        break;
      case 'assistant.message_delta':
        emit({ type: 'delta', agent, kind: 'text', text: data.deltaContent });
        break;
      case 'assistant.usage':
        this.#flushUsage(agent);
        this.#usage.set(agent, data);
        break;
      case 'assistant.message':
        if (!this.#thinking.delete(agent) && data.reasoningText)
          emit({ type: 'block', agent, kind: 'thought', text: data.reasoningText });
        emit({ type: 'block', agent, kind: 'text', text: data.content });
        this.#flushUsage(agent);
        break;
      case 'tool.execution_start':
        emit({ type: 'call', agent, ...toCall(data.toolCallId, data.toolName, data.arguments) });
        break;
      case 'tool.execution_complete': {
        const text = data.result?.content ?? error ?? '';
        emit({
          type: 'result',
          agent,
          id: data.toolCallId,
          text,
          error: !data.success,
          exit: data.shellExecution?.exitCode,
        });
        break;
      }
      case 'subagent.started': {
        const { toolCallId: call, agentDisplayName: name, agentName: role, model, parentId, executionMode } = data;
        emit({
          type: 'child',
          agent: parentId,
          id: agent ?? call,
          call,
          name,
          role,
          model,
          background: executionMode === 'background',
        });
        break;
      }
      case 'subagent.completed':
        emit({ type: 'end', agent: agent ?? data.toolCallId, state: data.cancelled ? 'stopped' : 'completed' });
        break;
      case 'subagent.failed':
        emit({ type: 'end', agent: agent ?? data.toolCallId, state: 'failed', detail: error });
        break;
      case 'session.error':
        if (!agent) this.#hasEnded = false;
        if (!agent)
          this.#trouble = {
            state: 'failed',
            reason: data.errorType === 'quota' ? 'out_of_funds' : 'error',
            detail: data.message,
          };
        break;
      case 'assistant.idle':
      case 'session.idle':
        if (!agent) this.#idle(type, data?.aborted);
    }
  }

  /** `session.idle` follows `assistant.idle`, by when the next turn may have been sent. A turn that fails early has only it. */
  #idle(type: string, aborted?: boolean): void {
    this.#flushUsage(undefined);
    if (!this.#hasEnded) this.emit({ type: 'end', ...(this.#trouble ?? { state: aborted ? 'stopped' : 'completed' }) });
    this.#trouble = undefined;
    this.#hasEnded = type === 'assistant.idle';
    if (!this.#hasEnded) this.emit({ type: 'pending', more: false });
  }

  #flushUsage(agent: string | undefined): void {
    const usage = this.#usage.get(agent);
    if (!usage) return;
    this.#usage.delete(agent);
    const tokens = tokensWithin(usage.inputTokens, usage.outputTokens, usage.cacheReadTokens, usage.cacheWriteTokens);
    this.emit({ type: 'usage', agent, tokens, model: usage.model });
  }
}
