import { blocksOf, hasCalls, json, parseOrKeep, textOf, tokensOf } from './parts.mjs';

const STOPS = { length: 'max_tokens', refusal: 'refusal', pause: 'pause_turn' };
const DELTAS = {
  tool: ['input_json_delta', 'partial_json'],
  thinking: ['thinking_delta', 'thinking'],
  text: ['text_delta', 'text'],
};

const event = (type, rest) => `event: ${type}\ndata: ${json({ type, ...rest })}\n\n`;
const stopReason = (parts, { finish }) => STOPS[finish] ?? (hasCalls(parts) ? 'tool_use' : 'end_turn');

const message = ({ id, model, usage }, rest) => ({
  id: `msg_${id}`,
  type: 'message',
  role: 'assistant',
  model,
  content: [],
  stop_reason: null,
  stop_sequence: null,
  usage: {
    input_tokens: usage.input,
    cache_creation_input_tokens: usage.cacheWrite,
    cache_read_input_tokens: usage.cacheRead,
    output_tokens: rest ? usage.output : 1,
  },
  ...rest,
});

function block({ kind, id, name, signature }, text) {
  if (kind === 'tool') return { type: 'tool_use', id, name, input: text ? parseOrKeep(text) : {} };
  return kind === 'thinking'
    ? { type: 'thinking', thinking: text, signature: text && signature }
    : { type: 'text', text };
}

function contentFault({ content }) {
  const blocks = blocksOf(content);
  if (!blocks.length) return 'messages must have non-empty content';
  for (const [i, { type, text, id, input, cache_control }] of blocks.entries()) {
    if (type === 'text' && !text.trim()) return 'text blocks must contain non-whitespace text';
    if (type === 'thinking' && cache_control) return 'thinking blocks take no cache_control';
    if (type === 'tool_result' && i > 0 && blocks[i - 1].type !== type) return 'tool_result blocks must come first';
    if (type !== 'tool_use') continue;
    if (!/^[\w-]+$/.test(id)) return `tool_use id is not valid: ${id}`;
    if (input?.constructor !== Object) return 'tool_use input must be an object';
  }
}

export const anthropic = {
  name: 'anthropic',
  route: /\/messages$/,
  keepAlive: event('ping'),
  error: (error) => event('error', { error }),
  view: (body) => ({
    system: textOf(body.system),
    tools: (body.tools ?? []).map((t) => ({ name: t.name, description: t.description, schema: t.input_schema })),
    messages: body.messages.flatMap(({ role, content }) => {
      const of = (type) => blocksOf(content).filter((each) => each.type === type);
      const results = of('tool_result').map((b) => ({
        role: 'tool',
        id: b.tool_use_id,
        text: textOf(b.content),
        isError: !!b.is_error,
      }));
      const toolCalls = of('tool_use').map(({ id, name, input }) => ({ id, name, input }));
      const text = textOf(content);
      return text || !results.length ? [...results, { role, text, toolCalls }] : results;
    }),
  }),
  signed: (body) =>
    body.messages
      .flatMap(({ content }) => blocksOf(content))
      .filter(({ type }) => type === 'thinking')
      .map(({ thinking, signature }) => [thinking, signature]),
  fault({ max_tokens, thinking, messages }) {
    if (!(max_tokens >= 0)) return 'max_tokens is required';
    if (thinking?.budget_tokens < 1024 || thinking?.budget_tokens >= max_tokens)
      return 'budget_tokens must be at least 1024 and less than max_tokens';
    return messages.map(contentFault).find(Boolean);
  },
  whole(parts, entry, _body, reply) {
    const content = parts.map((part) => block(part, part.text));
    return [{ at: entry.usage.output, data: json(message(entry, { content, stop_reason: stopReason(parts, reply) })) }];
  },
  stream(parts, entry, _body, reply) {
    const frames = [];
    let at = 0;
    const emit = (type, rest, flags) => frames.push({ at, ...flags, data: event(type, rest) });
    emit('message_start', { message: message(entry) });
    parts.forEach((part, index) => {
      emit('content_block_start', { index, content_block: block(part, '') });
      const [type, field] = DELTAS[part.kind];
      const head = `event: content_block_delta\ndata: {"type":"content_block_delta","index":${index},"delta":{"type":"${type}","${field}":`;
      for (const token of tokensOf(part.text)) frames.push({ at: ++at, data: `${head}${json(token)}}}\n\n` });
      if (part.kind === 'thinking')
        emit('content_block_delta', { index, delta: { type: 'signature_delta', signature: part.signature } });
      emit('content_block_stop', { index }, { closesCall: part.kind === 'tool' });
    });
    const delta = { stop_reason: stopReason(parts, reply), stop_sequence: null };
    emit('message_delta', { delta, usage: message(entry, {}).usage }, { ending: true });
    emit('message_stop');
    return frames;
  },
};
