import type {
  BetaContentBlock,
  BetaContentBlockParam,
  BetaRawMessageStreamEvent,
} from '@anthropic-ai/sdk/resources/beta';
import { contentText, type MessagesUsage, type ToolNames, toTokens, translate } from '../translate.ts';
import type { Emit } from '../types.ts';

const FILE = { path: 'file_path' };
export const TOOLS: ToolNames = {
  Agent: ['delegate', { agent: 'subagent_type' }],
  Bash: ['bash'],
  Read: ['read', FILE],
  Write: ['write', FILE],
  Edit: ['edit', { ...FILE, old: 'old_string', new: 'new_string' }],
  NotebookEdit: ['edit', { path: 'notebook_path' }],
  Glob: ['glob'],
  Grep: ['grep'],
  WebFetch: ['web_fetch'],
  WebSearch: ['web_search'],
};

interface Task {
  type: 'system';
  task_id: string;
  tool_use_id?: string;
}

/** The parts of the SDK's messages that are used. */
export type Message = { agent_id?: string; session_id: string } & (
  | { type: 'system'; subtype: 'init' }
  | { type: 'system'; subtype: 'session_state_changed'; state: string }
  | (Task & {
      subtype: 'task_started';
      task_type?: string;
      parent_task_id?: string;
      description: string;
      prompt?: string;
      subagent_type?: string;
      is_backgrounded?: boolean;
    })
  | (Task & { subtype: 'task_notification'; status: 'completed' | 'failed' | 'stopped'; summary: string })
  | { type: 'stream_event'; event: BetaRawMessageStreamEvent; parent_tool_use_id: string | null }
  | { type: 'assistant'; error?: string; message: Reply }
  | { type: 'user'; message: { content: string | BetaContentBlockParam[] } }
  | { type: 'result'; is_error: boolean; result?: string; errors?: string[]; modelUsage: Record<string, Totals> }
);
type Reply = { id: string; model: string; content: BetaContentBlock[]; usage: MessagesUsage };
type Totals = { outputTokens: number };

export class ClaudeMapper {
  /** The top agent's call under way. */
  #call: { model: string; usage: MessagesUsage } | undefined;
  /** Each sub-agent's newest message. */
  readonly #children = new Map<string, string | undefined>();
  #error: string | undefined;

  /** `charged` has the output tokens, by model, that the budget has been told of. */
  constructor(
    private readonly emit: Emit,
    private readonly charged: Record<string, number>,
  ) {}

  take(message: Message): void {
    const { emit } = this;
    const agent = message.agent_id;
    if (message.type === 'system') this.#system(message);
    if (message.type === 'stream_event' && !message.parent_tool_use_id) this.#stream(message.event);
    if (message.type === 'assistant' && message.error) this.#error = message.error;
    else if (message.type === 'assistant') this.#reply(message.message, agent);
    if (message.type === 'user' && Array.isArray(message.message.content)) {
      for (const block of message.message.content) {
        if (block.type !== 'tool_result') continue;
        emit({ type: 'result', agent, id: block.tool_use_id, text: contentText(block.content), error: block.is_error });
      }
    }
    if (message.type !== 'result') return;
    // Sub-agents' output tokens are told only here, as part of a total.
    for (const [model, { outputTokens }] of Object.entries(message.modelUsage ?? {})) {
      const rest = outputTokens - (this.charged[model] ?? 0);
      this.charged[model] = outputTokens;
      if (rest > 0 && this.#children.size > 0)
        emit({ type: 'usage', unowned: true, model, tokens: toTokens({ output_tokens: rest }) });
    }
    const reason = this.#error === 'billing_error' ? 'out_of_funds' : 'error';
    if (message.is_error)
      emit({ type: 'end', state: 'failed', reason, detail: message.result ?? message.errors?.join(' ') });
    else emit({ type: 'end', state: 'completed', result: message.result });
  }

  #system(message: Extract<Message, { type: 'system' }>): void {
    const { emit } = this;
    if (message.subtype === 'init') {
      emit({ type: 'session', id: message.session_id });
      emit({ type: 'busy' });
    } else if (message.subtype === 'session_state_changed') {
      emit({ type: 'pending', more: message.state !== 'idle' });
    } else if (message.subtype === 'task_started' && message.task_type === 'local_agent') {
      const { task_id: id, tool_use_id: call, description: name, prompt, subagent_type: role } = message;
      this.#children.set(id, undefined);
      emit({
        type: 'child',
        agent: message.parent_task_id,
        id,
        call,
        name,
        prompt,
        role,
        background: message.is_backgrounded,
      });
    } else if (message.subtype === 'task_notification' && this.#children.has(message.task_id)) {
      const { task_id: agent, status: state, summary } = message;
      emit({
        type: 'end',
        agent,
        state,
        ...(state === 'completed' ? { result: summary } : state === 'failed' && { detail: summary }),
      });
    }
  }

  #stream(event: BetaRawMessageStreamEvent): void {
    if (event.type === 'message_start') this.#call = event.message;
    if (event.type === 'content_block_delta') {
      const { delta } = event;
      if (delta.type === 'text_delta') this.emit({ type: 'delta', kind: 'text', text: delta.text });
      if (delta.type === 'thinking_delta') this.emit({ type: 'delta', kind: 'thought', text: delta.thinking });
    }
    if (event.type !== 'message_delta' || !this.#call) return;
    const { model, usage } = this.#call;
    const updates = Object.entries(event.usage).filter(([, count]) => count !== null);
    const tokens = toTokens({ ...usage, ...Object.fromEntries(updates) });
    this.charged[model] = (this.charged[model] ?? 0) + tokens.outputTokens;
    this.emit({ type: 'usage', model, tokens });
  }

  #reply({ id, model, content, usage }: Reply, agent: string | undefined): void {
    const { emit } = this;
    if (agent && this.#children.get(agent) !== id) {
      this.#children.set(agent, id);
      emit({ type: 'model', agent, id: model });
      // Its output count is a placeholder.
      emit({ type: 'usage', agent, model, tokens: { ...toTokens(usage), outputTokens: 0, atLeast: true } });
    }
    for (const block of content) {
      if (block.type === 'text') emit({ type: 'block', agent, kind: 'text', text: block.text });
      if (block.type === 'thinking') emit({ type: 'block', agent, kind: 'thought', text: block.thinking });
      if (block.type === 'tool_use')
        emit({ type: 'call', agent, ...translate(TOOLS, block.id, block.name, block.input) });
    }
  }
}
