import type { Response, ResponseOutputItem, ResponseStreamEvent } from 'openai/resources/responses/responses';
import type { Block, Finish } from '../../protocol/model.ts';
import { streamError, unknownStop } from '../errors.ts';
import type { ReplyBuilder } from '../reply-builder.ts';
import type { Message, Part, Prefix } from '../types.ts';
import {
  argumentText,
  bearer,
  dataUrl,
  imagesIn,
  inner,
  isBlank,
  json,
  memoize,
  memoizeEach,
  nonBlankParts,
  omit,
  parseObject,
  replayable,
  requestBody,
  resultText,
  supportedEffort,
  toolName,
  wantsFast,
} from './encoding.ts';
import type { Wire } from './wire.ts';

/** What a block keeps of its output item. */
interface Item {
  id?: string;
  encrypted?: string;
  phase?: string | null;
}

const encodePart = (part: Part) =>
  part.kind === 'text'
    ? { type: 'input_text', text: part.text }
    : { type: 'input_image', image_url: dataUrl(part), detail: 'auto' };

/** An item's id ties it to the reasoning before it, so ids go back only together with that reasoning. */
function encodeBlock(block: Block, linked: boolean): object {
  const { id: itemId, encrypted, phase } = (block.opaque ?? {}) as Item;
  const id = linked ? itemId : undefined;
  if (block.kind === 'thought') {
    const summary = block.text ? [{ type: 'summary_text', text: block.text }] : [];
    return { type: 'reasoning', id, summary, encrypted_content: encrypted };
  }
  if (block.kind === 'call') {
    const call = { call_id: block.callId, name: toolName(block.tool), arguments: argumentText(block.input) };
    return { type: 'function_call', id, ...call, status: id && 'completed' };
  }
  if (!id) return { role: 'assistant', content: block.text, phase };
  const content = [{ type: 'output_text', text: block.text, annotations: [] }];
  return { type: 'message', role: 'assistant', id, status: 'completed', content, phase };
}

const encodeMessages = memoizeEach((message: Message) => {
  if (message.role === 'user') return json({ role: 'user', content: nonBlankParts(message.parts).map(encodePart) });
  if (message.role === 'tool')
    return inner(
      message.results.map((result) => ({
        type: 'function_call_output',
        call_id: result.callId,
        output: imagesIn([result]).length > 0 ? nonBlankParts(result.parts).map(encodePart) : resultText(result),
      })),
    );
  const blocks = replayable(message.blocks);
  const linked = blocks.some(({ kind }) => kind === 'thought');
  return inner(blocks.map((block) => encodeBlock(block, linked)));
});

const encodeTools = memoize(({ tools }: Prefix) => {
  const functions = tools.map(({ name, description, schema: parameters }) => ({ name, description, parameters }));
  // Left unsaid, strict mode would make every optional argument required.
  return tools.length ? inner({ tools: functions.map((each) => ({ type: 'function', ...each, strict: false })) }) : '';
});

const systemItem = (marks: object) =>
  memoize(({ system: text }: Prefix) =>
    isBlank(text) ? '' : json({ role: 'system', content: [{ type: 'input_text', text, ...marks }] }),
  );
const plainSystem = systemItem({});
const markedSystem = systemItem({ prompt_cache_breakpoint: { mode: 'explicit' } });

function reader(builder: ReplyBuilder): (data: string) => void {
  let refused = false;
  let streamed = false;
  /** A call that does not parse may have been cut off, so it waits until more is known. */
  let doubtful: (() => void) | undefined;

  function endItem(item: ResponseOutputItem): void {
    if (item.type === 'reasoning')
      builder.seal('thought', item.encrypted_content ? { id: item.id, encrypted: item.encrypted_content } : undefined);
    else if (item.type === 'message') {
      if (!streamed) for (const part of item.content) builder.write('text', 'text' in part ? part.text : part.refusal);
      builder.seal('text', { id: item.id, phase: item.phase ?? undefined });
    } else if (item.type === 'function_call' && item.status !== 'incomplete') {
      const send = () => builder.call(item.call_id, item.name, item.arguments, { id: item.id });
      if (parseObject(item.arguments)) send();
      else doubtful = send;
    }
    streamed = false;
  }

  function settleDoubt(): void {
    doubtful?.();
    doubtful = undefined;
  }

  function note({ usage, service_tier }: Response): void {
    if (service_tier) builder.fast = service_tier === 'priority';
    if (!usage) return;
    const { cached_tokens: cacheRead = 0, cache_write_tokens: cacheWrite = 0 } = usage.input_tokens_details ?? {};
    const input = usage.input_tokens - cacheRead - cacheWrite;
    builder.tokens = { input, output: usage.output_tokens, cacheRead, cacheWrite };
  }

  function toFinish({ status, incomplete_details }: Response): Finish {
    if (refused || incomplete_details?.reason === 'content_filter') return 'refused';
    if (status === 'incomplete') return 'length';
    if (status && status !== 'completed') throw unknownStop(status);
    return 'stop';
  }

  return (data) => {
    if (builder.finish) return;
    const event: ResponseStreamEvent = JSON.parse(data);
    switch (event.type) {
      case 'response.output_text.delta':
      case 'response.refusal.delta':
        refused ||= event.type === 'response.refusal.delta';
        streamed = true;
        return builder.write('text', event.delta);
      case 'response.reasoning_summary_text.delta':
      case 'response.reasoning_text.delta':
        return builder.write('thought', event.delta);
      case 'response.reasoning_summary_part.added':
        return builder.write('thought', event.summary_index ? '\n\n' : '');
      case 'response.function_call_arguments.delta':
        return builder.count(event.delta);
      case 'response.output_item.added':
        return settleDoubt();
      case 'response.output_item.done':
        return endItem(event.item);
      case 'response.completed':
      case 'response.incomplete':
        note(event.response);
        if (toFinish(event.response) === 'stop') settleDoubt();
        builder.finish = toFinish(event.response);
        return;
      case 'response.failed':
        note(event.response);
        throw streamError(event.response.error);
      case 'error':
        throw streamError('error' in event ? event.error : event);
    }
  };
}

export const responses: Wire = {
  framing: 'events',
  root: (path) => path.replace(/\/responses$/, '') || '/v1',
  listing: '/models',
  headers: bearer,
  optional: {
    summary: /reasoning\.summary|reasoning summar/i,
    prompt_cache_breakpoint: /prompt_cache_breakpoint/,
    prompt_cache_key: /prompt_cache_key/,
    service_tier: /service_tier/,
    include: /['"`]include\b|encrypted.content/i,
    effort: /effort/i,
    reasoning: /\breasoning\b/,
  },
  encode(request, { provider, info, without }) {
    const { model, prefix, messages } = request;
    const effort = supportedEffort(request);
    const reasons = model.efforts.length > 0;
    const summary = provider === 'xai' || effort === 'off' ? undefined : 'auto';
    const options = {
      model: model.id,
      stream: true,
      store: false,
      max_output_tokens: Math.max(16, request.maxOutput),
      reasoning: reasons ? { effort: effort === 'off' ? 'none' : effort, summary } : undefined,
      include: reasons ? ['reasoning.encrypted_content'] : undefined,
      service_tier: wantsFast(request) ? 'priority' : undefined,
      prompt_cache_key: prefix.id.slice(0, 64),
    };
    // The models that charge for cache writes match only at breakpoints, so siblings need one after the shared prefix.
    const listed = info?.prices[0]?.price;
    const marked = provider === 'openai' && listed && listed.cacheWrite > listed.input;
    const system = marked && !without.includes('prompt_cache_breakpoint') ? markedSystem : plainSystem;
    const input = [system(prefix), ...encodeMessages(messages)];
    return { path: '/responses', body: requestBody(omit(options, without), encodeTools(prefix), 'input', input) };
  },
  reader,
};
