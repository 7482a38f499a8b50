import { blocksOf, hasCalls, json, parseOrKeep, textOf, tokensOf } from './parts.mjs';

const STOPS = { length: 'max_tokens', refusal: 'refusal', pause: 'pause_turn' };
const DELTAS = {
  tool: ['input_json_delta', 'partial_json'],
  thinking: ['thinking_delta', 'thinking'],
  text: ['text_delta', 'text'],
};

const event = (type, rest) => `event: ${type}\ndata: ${json({ type, ...rest })}\n\n`;
const stopReason = (parts, { finish, stopReason }) =>
  stopReason ?? STOPS[finish] ?? (hasCalls(parts) ? 'tool_use' : 'end_turn');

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

function schemaFault({ input_schema: schema = {} }, index) {
  const at = `tools.${index}.custom.input_schema`;
  if (schema.anyOf || schema.oneOf || schema.allOf)
    return `${at}: input_schema does not support oneOf, allOf, or anyOf at the top level`;
  if (Object.keys(schema.properties ?? {}).some((name) => !/^[\w.-]{1,64}$/.test(name)))
    return `${at}.properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'`;
  if (!schema.$schema && json(schema).includes('"items":['))
    return `${at}: JSON schema is invalid. It must match JSON Schema draft 2020-12`;
}

/** Of a PNG or a JPEG. Other formats count as 0. */
function longestSide(image) {
  if (image.length >= 24 && image.toString('latin1', 1, 4) === 'PNG')
    return Math.max(image.readUInt32BE(16), image.readUInt32BE(20));
  if (image.toString('hex', 0, 2) !== 'ffd8') return 0;
  for (let at = 2; at + 9 <= image.length; at += 2 + image.readUInt16BE(at + 2)) {
    const startsFrame = [0xc0, 0xc1, 0xc2].includes(image[at + 1]);
    if (startsFrame) return Math.max(image.readUInt16BE(at + 5), image.readUInt16BE(at + 7));
  }
  return 0;
}

function imageFault(messages) {
  const images = messages
    .flatMap(({ content }) => blocksOf(content))
    .flatMap((each) => (each.type === 'tool_result' ? blocksOf(each.content) : each))
    .filter(({ type }) => type === 'image');
  if (images.length > 100) return `too much media: ${images.length} images > 100`;
  const most = images.length > 20 ? 2000 : 8000;
  for (const { source } of images) {
    if (longestSide(Buffer.from(String(source.data), 'base64')) > most)
      return `image.source.base64.data: At least one of the image dimensions exceed max allowed size: ${most} pixels`;
  }
}

export const anthropic = {
  name: 'anthropic',
  route: /\/messages$|:streamRawPredict$/,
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
    body.messages.flatMap(({ content }, index) =>
      blocksOf(content)
        .filter(({ type }) => type === 'thinking')
        .map(({ thinking, signature }) => [
          thinking,
          signature,
          anthropic.view({ messages: body.messages.slice(0, index) }).messages,
        ]),
    ),
  fault({ max_tokens, thinking, messages, tools = [], model, anthropic_version }) {
    if (anthropic_version && model) return 'model: Extra inputs are not permitted';
    if (!(max_tokens >= 0)) return 'max_tokens is required';
    if (thinking?.budget_tokens < 1024 || thinking?.budget_tokens >= max_tokens)
      return 'budget_tokens must be at least 1024 and less than max_tokens';
    return [...tools.map(schemaFault), ...messages.map(contentFault), imageFault(messages)].find(Boolean);
  },
  whole(parts, entry, _body, reply) {
    const content = parts.map((part) => block(part, part.text));
    return [{ at: entry.usage.output, data: json(message(entry, { content, stop_reason: stopReason(parts, reply) })) }];
  },
  stream(parts, entry, body, reply) {
    const frames = [];
    let at = 0;
    const emit = (type, rest, flags) => frames.push({ at, ...flags, data: event(type, rest) });
    emit('message_start', { message: message(entry) });
    parts.forEach((part, index) => {
      emit('content_block_start', { index, content_block: block(part, '') });
      const [type, field] = DELTAS[part.kind];
      const head = `event: content_block_delta\ndata: {"type":"content_block_delta","index":${index},"delta":{"type":"${type}","${field}":`;
      const tokens = tokensOf(part.text);
      // Arguments are held back until they are whole, unless the tool asks for them at once.
      const isHeld =
        part.kind === 'tool' && reply.holdsArguments && !body.tools?.some((tool) => tool.eager_input_streaming);
      const whole = at + tokens.length;
      for (const token of tokens) frames.push({ at: isHeld ? whole : ++at, data: `${head}${json(token)}}}\n\n` });
      at = whole;
      if (part.kind === 'thinking')
        emit('content_block_delta', { index, delta: { type: 'signature_delta', signature: part.signature } });
      emit('content_block_stop', { index }, { closesCall: part.kind === 'tool' });
    });
    const delta = { stop_reason: stopReason(parts, reply), stop_sequence: null, stop_details: reply.stopDetails };
    emit('message_delta', { delta, usage: message(entry, {}).usage }, { ending: true });
    emit('message_stop');
    return frames;
  },
};
