import type { MessageDeltaUsage, RawMessageStreamEvent } from '@anthropic-ai/sdk/resources/messages';
import type { Block, Finish } from '../../protocol/model.ts';
import { isVertex } from '../endpoints.ts';
import { streamError, unknownStop } from '../errors.ts';
import type { ReplyBuilder } from '../reply-builder.ts';
import type { Message, ModelRequest, Part, Prefix } from '../types.ts';
import {
  imagesIn,
  inner,
  isBlank,
  json,
  memoize,
  memoizeEach,
  nonBlankParts,
  omit,
  parseArguments,
  parseObject,
  replayable,
  requestBody,
  resultText,
  supportedEffort,
  thinkingBudget,
  toolName,
  wantsFast,
} from './encoding.ts';
import type { Target, Wire } from './wire.ts';

type Event = RawMessageStreamEvent | { type: 'error'; error: unknown };
type Signed = { signature: string } | { redacted: string };

const MIN_BUDGET = 1024;
const BREAKPOINT = { cache_control: { type: 'ephemeral' } };
const MARKED_END = `,${inner(BREAKPOINT)}}]}`;
/** Most events are a piece of text with no escape in it, which costs less to match than to parse. */
const PLAIN_TEXT_DELTA =
  /^\{"type":"content_block_delta","index":\d+,"delta":\{"type":"text_delta","text":"([^"\\]*)"\} *\} *$/;
const FINISHES = new Map<string, Finish>([
  ['end_turn', 'stop'],
  ['tool_use', 'stop'],
  ['stop_sequence', 'stop'],
  ['sensitive', 'refused'],
  ['max_tokens', 'length'],
  ['model_context_window_exceeded', 'length'],
  ['refusal', 'refused'],
  ['pause_turn', 'paused'],
]);

const encodePart = (part: Part) =>
  part.kind === 'text'
    ? { type: 'text', text: part.text }
    : { type: 'image', source: { type: 'base64', media_type: part.mediaType, data: part.base64 } };

function encodeBlock(block: Block) {
  if (block.kind === 'text') return { type: 'text', text: block.text };
  if (block.kind === 'call')
    return { type: 'tool_use', id: block.callId, name: toolName(block.tool), input: parseArguments(block.input) };
  const signed = block.opaque as Signed;
  return 'redacted' in signed
    ? { type: 'redacted_thinking', data: signed.redacted }
    : { type: 'thinking', thinking: block.text, signature: signed.signature };
}

function encodeContent(message: Message): object[] {
  if (message.role === 'user') return nonBlankParts(message.parts).map(encodePart);
  if (message.role === 'assistant') return replayable(message.blocks).map(encodeBlock);
  return message.results.map((result) => ({
    type: 'tool_result',
    tool_use_id: result.callId,
    content: imagesIn([result]).length > 0 ? nonBlankParts(result.parts).map(encodePart) : resultText(result),
    // An error may hold only text.
    is_error: (result.error && imagesIn([result]).length === 0) || undefined,
  }));
}

const encodeMessages = memoizeEach((message: Message) => {
  const content = encodeContent(message);
  return content.length ? json({ role: message.role === 'assistant' ? 'assistant' : 'user', content }) : '';
});

/** The tools have a mark of their own, since a sub-agent or another folder's chat has the same tools under another prompt. */
const prefixEncoder = (toolOptions: object, mark: object) =>
  memoize(({ system, tools }: Prefix) =>
    inner({
      tools: tools.length
        ? tools.map(({ name, description, schema }, index) => ({
            name,
            description,
            input_schema: schema,
            ...toolOptions,
            ...(index === tools.findLastIndex(({ unshared }) => !unshared) && mark),
          }))
        : undefined,
      system: isBlank(system) ? undefined : [{ type: 'text', text: system, ...mark }],
    }),
  );
const unmarkedPrefix = prefixEncoder({}, {});
const markedPrefix = prefixEncoder({}, BREAKPOINT);
const eagerPrefix = prefixEncoder({ eager_input_streaming: true }, BREAKPOINT);

function encodePrefix({ model, prefix }: ModelRequest, { without }: Target): string {
  if (without.includes('cache_control')) return unmarkedPrefix(prefix);
  // Claude otherwise holds a long argument back until it is whole, which looks like a stall.
  const isEager = model.id.includes('claude') && !without.includes('eager_input_streaming');
  return (isEager ? eagerPrefix : markedPrefix)(prefix);
}

/**
 * Marks the end of this request, and the end of the one before it: a breakpoint looks back only 20 blocks, which a
 * reply with ten calls outruns. The second mark is also where a fork finds its parent's entry.
 */
function withBreakpoints(messages: Message[]): string[] {
  const encoded = [...encodeMessages(messages)];
  const previous = messages.findLastIndex(({ role }) => role === 'assistant') - 1;
  for (const index of [previous, messages.length - 1]) {
    const text = encoded[index];
    if (text && messages[index]?.role !== 'assistant') encoded[index] = text.slice(0, -'}]}'.length) + MARKED_END;
  }
  return encoded;
}

function thinkingOptions(request: ModelRequest, { info }: Target): object {
  const effort = supportedEffort(request);
  if (!info?.efforts.length) return {};
  if (!info.budgeted) {
    if (effort === 'off') return { thinking: { type: 'disabled' } };
    return { thinking: { type: 'adaptive', display: 'summarized' }, output_config: effort && { effort } };
  }
  const budget = effort && effort !== 'off' ? thinkingBudget(effort, request.maxOutput) : 0;
  return budget < MIN_BUDGET ? {} : { thinking: { type: 'enabled', budget_tokens: budget } };
}

function reader(builder: ReplyBuilder): (data: string) => void {
  let signed: Signed | undefined;
  /** A call that was cut off is closed too, so one that does not parse waits until more is known. */
  let call: { id: string; name: string; input: string } | undefined;
  let finish: Finish = 'stop';

  function endCall(): void {
    if (call) builder.call(call.id, call.name, call.input);
    call = undefined;
  }

  function note(usage: (Partial<MessageDeltaUsage> & { speed?: string | null }) | undefined): void {
    const { tokens } = builder;
    tokens.input = usage?.input_tokens || (tokens.input ?? usage?.input_tokens ?? undefined);
    tokens.cacheRead = usage?.cache_read_input_tokens || tokens.cacheRead;
    tokens.cacheWrite = usage?.cache_creation_input_tokens || tokens.cacheWrite;
    if (usage?.speed) builder.fast = usage.speed === 'fast';
  }

  return (data) => {
    if (builder.finish) return;
    const plain = PLAIN_TEXT_DELTA.exec(data)?.[1];
    if (plain) return builder.write('text', plain);
    const event: Event = JSON.parse(data);
    if (event.type === 'content_block_delta') {
      const { delta } = event;
      if (delta.type === 'text_delta') builder.write('text', delta.text);
      else if (delta.type === 'thinking_delta') builder.write('thought', delta.thinking);
      else if (delta.type === 'signature_delta' && delta.signature) signed = { signature: delta.signature };
      else if (delta.type === 'input_json_delta' && call) {
        call.input += delta.partial_json;
        builder.count(delta.partial_json);
      }
    } else if (event.type === 'content_block_start') {
      const block = event.content_block;
      endCall();
      if (block.type === 'tool_use') call = { id: block.id, name: block.name, input: '' };
      else if (block.type === 'redacted_thinking') signed = { redacted: block.data };
      else if (block.type === 'text') builder.write('text', block.text);
    } else if (event.type === 'content_block_stop') {
      if (signed) builder.seal('thought', signed);
      else if (call && parseObject(call.input)) endCall();
      else builder.close();
      signed = undefined;
    } else if (event.type === 'message_start') note(event.message.usage);
    else if (event.type === 'message_delta') {
      const { stop_reason: reason, stop_details: details } = event.delta;
      note(event.usage);
      builder.tokens.output = event.usage?.output_tokens;
      const known = reason ? FINISHES.get(reason) : finish;
      if (!known) throw unknownStop(String(reason));
      finish = known;
      if (typeof details?.explanation === 'string') builder.refusal = details.explanation;
    } else if (event.type === 'message_stop') {
      if (finish === 'stop') endCall();
      builder.finish = finish;
    } else if (event.type === 'error') throw streamError(event.error);
  };
}

export const anthropic: Wire = {
  framing: 'events',
  root: (path) => (isVertex(path) ? path : `${path.replace(/\/v1$/, '')}/v1`),
  listing: '/models?limit=1000',
  headers: (key) => ({ 'anthropic-version': '2023-06-01', ...(key && { 'x-api-key': key }) }),
  optional: {
    eager_input_streaming: /eager_input_streaming/,
    cache_control: /cache_control/,
    speed: /\bspeed\b|fast.mode/i,
    display: /\bdisplay\b/,
    output_config: /output_config|\beffort\b/,
    thinking: /thinking|budget_tokens/,
  },
  encode(request, target) {
    const { model, maxOutput, messages } = request;
    const { without } = target;
    const onVertex = isVertex(target.baseUrl);
    const speed = wantsFast(request) && !without.includes('speed') ? 'fast' : undefined;
    const options = {
      ...(onVertex ? { anthropic_version: 'vertex-2023-10-16' } : { model: model.id }),
      max_tokens: maxOutput,
      stream: true,
      speed,
      ...thinkingOptions(request, target),
    };
    const history = without.includes('cache_control') ? encodeMessages(messages) : withBreakpoints(messages);
    return {
      path: onVertex ? `/models/${encodeURIComponent(model.id).replace('%40', '@')}:streamRawPredict` : '/messages',
      body: requestBody(omit(options, without), encodePrefix(request, target), 'messages', history),
      headers: speed && { 'anthropic-beta': 'fast-mode-2026-02-01' },
    };
  },
  reader,
};
