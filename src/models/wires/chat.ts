import type { Block } from '../../protocol/model.ts';
import type { Message, ModelRequest, Part, Prefix } from '../types.ts';
import { type Reasoning, reader } from './chat-reader.ts';
import {
  argumentText,
  bearer,
  dataUrl,
  functionTools,
  imagesAfterResults,
  inner,
  isBlank,
  joinText,
  json,
  memoize,
  nonBlankParts,
  requestBody,
  resultText,
  supportedEffort,
  systemMessage,
  toolName,
  wantsFast,
} from './encoding.ts';
import type { Wire } from './wire.ts';

const EPHEMERAL = { type: 'ephemeral' };

/** Plain text goes as a string, which every server takes. */
function encodeContent(parts: Part[]): string | object[] {
  if (parts.every(({ kind }) => kind === 'text')) return joinText(parts, 'text', '\n\n');
  return parts.map((part) =>
    part.kind === 'text' ? { type: 'text', text: part.text } : { type: 'image_url', image_url: { url: dataUrl(part) } },
  );
}

/** Reasoning goes back in the field that it came in. */
function encodeReasoning(blocks: Block[]): object {
  const thoughts = blocks.filter(({ kind, opaque }) => kind === 'thought' && opaque);
  const issued = thoughts.map(({ opaque }) => opaque as Reasoning);
  const details = issued.flatMap((each) => each.details ?? []);
  if (details.length) return { reasoning_details: details };
  const field = issued[0]?.field;
  return field ? { [field]: joinText(thoughts, 'thought') } : {};
}

function encodeMessage(message: Message, assistantDefaults: object): string {
  if (message.role === 'user') return json({ role: 'user', content: encodeContent(nonBlankParts(message.parts)) });
  if (message.role === 'tool') {
    const results = message.results.map((result) => ({
      role: 'tool',
      tool_call_id: result.callId,
      content: resultText(result),
    }));
    const images = imagesAfterResults(message.results);
    return inner(images ? [...results, { role: 'user', content: encodeContent(images) }] : results);
  }
  const content = joinText(message.blocks, 'text');
  const calls = message.blocks
    .filter((block) => block.kind === 'call')
    .map(({ callId, tool, input, opaque }) => ({
      id: callId,
      type: 'function',
      function: { name: toolName(tool), arguments: argumentText(input) },
      extra_content: opaque,
    }));
  if (isBlank(content) && !calls.length) return '';
  const tool_calls = calls.length ? calls : undefined;
  return json({ role: 'assistant', content, ...assistantDefaults, ...encodeReasoning(message.blocks), tool_calls });
}

const plainMessage = memoize((message: Message) => encodeMessage(message, {}));
// DeepSeek refuses an assistant message without the field.
const deepSeekMessage = memoize((message: Message) => encodeMessage(message, { reasoning_content: '' }));

const NO_REPLY: Message = { role: 'assistant', blocks: [{ kind: 'text', text: '(no reply yet)' }] };
/** These apply the model's own template, whatever the model is called. */
const TEMPLATED = ['llamacpp', 'lmstudio'];
/** Wherever they are served, these refuse a user's message straight after a tool's. */
const MISTRAL = /mistral|mixtral|ministral|magistral|devstral|codestral|pixtral|voxtral/i;

/**
 * Strict templates, such as Gemma's, refuse two user messages in a row. Those that go out together are joined. One that
 * has gone out unanswered must stay as it was, so a stand-in reply follows it.
 */
function alternating({ messages, model }: ModelRequest, provider: string): string[] {
  const strict = TEMPLATED.includes(provider) || MISTRAL.test(model.id);
  const encode = provider === 'deepseek' ? deepSeekMessage : plainMessage;
  const turns: Message[] = [];
  for (const message of messages) {
    const last = turns.at(-1);
    if (message.role !== 'user') {
      if (encode(message)) turns.push(message);
    } else if (last?.role === 'user' && !message.opensRequest) {
      turns[turns.length - 1] = { role: 'user', parts: [...last.parts, ...message.parts] };
    } else {
      if (last?.role === 'user' || (last?.role === 'tool' && strict)) turns.push(NO_REPLY);
      turns.push(message);
    }
  }
  return turns.map(encode);
}

const cachedSystem = memoize(({ system: text }: Prefix) =>
  isBlank(text) ? '' : json({ role: 'system', content: [{ type: 'text', text, cache_control: EPHEMERAL }] }),
);

function requestOptions(request: ModelRequest, provider: string): object {
  const effort = supportedEffort(request);
  const level = effort === 'off' ? 'none' : effort;
  const limit = { [provider === 'openai' ? 'max_completion_tokens' : 'max_tokens']: request.maxOutput };
  if (provider === 'openrouter') return { ...limit, reasoning: level && { effort: level } };
  if (provider === 'deepseek' && effort === 'off') return { ...limit, thinking: { type: 'disabled' } };
  return { ...limit, reasoning_effort: level, service_tier: wantsFast(request) ? 'priority' : undefined };
}

export const chat: Wire = {
  framing: 'events',
  root: (path, { name }) => path.replace(/\/chat\/completions$/, '') || (name === 'deepseek' ? '' : '/v1'),
  listing: '/models',
  headers: bearer,
  encode(request, { provider }) {
    const { model, prefix } = request;
    // Behind OpenRouter, Claude still caches only what is marked.
    const marked = provider === 'openrouter' && model.id.includes('anthropic/');
    const options = {
      model: model.id,
      stream: true,
      stream_options: { include_usage: true },
      cache_control: marked ? EPHEMERAL : undefined,
      ...requestOptions(request, provider),
    };
    const system = marked ? cachedSystem(prefix) : systemMessage(prefix);
    const history = alternating(request, provider);
    return {
      path: '/chat/completions',
      body: requestBody(options, functionTools(prefix), 'messages', [system, ...history]),
    };
  },
  reader,
};
