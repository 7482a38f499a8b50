import { blocksOf, json, parseOrKeep, textOf, tokensOf } from './parts.mjs';

const INCOMPLETE = { length: 'max_output_tokens', refusal: 'content_filter' };
const DELTAS = { thinking: 'reasoning_summary_text', text: 'output_text', tool: 'function_call_arguments' };

const event = (type, rest) => `event: ${type}\ndata: ${json({ type, ...rest })}\n\n`;
const isSystem = ({ role }) => role === 'system' || role === 'developer';

/** For its newest models, Codex puts the tools in the first item, by namespace. */
const toolsOf = ({ tools, input }) => tools ?? input[0]?.tools?.flatMap((namespace) => namespace.tools) ?? [];

function messagesOf(items) {
  const messages = [];
  for (const item of items.filter((each) => !isSystem(each) && each.type !== 'reasoning')) {
    if (item.type?.endsWith('_call_output'))
      messages.push({ role: 'tool', id: item.call_id, text: textOf(item.output), isError: false });
    else if (item.role === 'user') messages.push({ role: 'user', text: textOf(item.content), toolCalls: [] });
    else if (item.type === 'agent_message') messages.push({ role: 'user', text: json(item.content), toolCalls: [] });
    else if (item.type !== 'configuration_update') {
      if (messages.at(-1)?.role !== 'assistant') messages.push({ role: 'assistant', text: '', toolCalls: [] });
      if (item.role) messages.at(-1).text += textOf(item.content);
      else messages.at(-1).toolCalls.push({ id: item.call_id, name: item.name, input: parseOrKeep(item.arguments) });
    }
  }
  return messages;
}

function itemOf({ kind, id: call_id, name, namespace, freeform, text, signature }, id, status) {
  const done = status !== 'in_progress';
  if (freeform) return { type: 'custom_tool_call', id: `ctc_${id}`, status, call_id, name, input: done ? text : '' };
  if (kind === 'tool')
    return { type: 'function_call', id: `fc_${id}`, status, call_id, name, namespace, arguments: done ? text : '' };
  if (kind === 'thinking') {
    const summary = done ? [{ type: 'summary_text', text }] : [];
    return { type: 'reasoning', id: `rs_${id}`, summary, encrypted_content: done ? signature : null };
  }
  const content = done ? [{ type: 'output_text', text, annotations: [] }] : [];
  return { type: 'message', id: `msg_${id}`, status, role: 'assistant', content };
}

function usageOf({ input, output, cacheRead, cacheWrite }) {
  const prompt = input + cacheRead + cacheWrite;
  return {
    input_tokens: prompt,
    input_tokens_details: { cached_tokens: cacheRead, cache_write_tokens: cacheWrite },
    output_tokens: output,
    total_tokens: prompt + output,
  };
}

export const responses = {
  name: 'responses',
  route: /\/responses$/,
  keepAlive: event('keepalive'),
  error: ({ type, message }) =>
    event('response.failed', { response: { status: 'failed', error: { code: type, message } } }),
  view: (body) => ({
    system: body.instructions ?? textOf(body.input.filter(isSystem).flatMap(({ content }) => blocksOf(content))),
    tools: toolsOf(body).map(({ name, description, parameters }) => ({ name, description, schema: parameters })),
    messages: messagesOf(body.input),
  }),
  signed: ({ input }) =>
    input.filter(({ type }) => type === 'reasoning').map((item) => [textOf(item.summary), item.encrypted_content]),
  fault({ input, max_output_tokens }) {
    if (max_output_tokens < 16) return 'max_output_tokens must be at least 16';
    if (input.some((item, i) => item.type === 'reasoning' && !input[i + 1]?.id))
      return 'a reasoning item was provided without its required following item';
  },
  stream(parts, entry, body, { finish }) {
    const frames = [];
    let at = 0;
    const emit = (type, rest, flags) =>
      frames.push({ at, ...flags, data: event(`response.${type}`, { sequence_number: frames.length, ...rest }) });
    const head = { id: `resp_${entry.id}`, object: 'response', model: entry.model, service_tier: body.service_tier };
    emit('created', { response: { ...head, status: 'in_progress', output: [] } });
    const output = parts.map((part, output_index) => {
      const id = `${entry.id}_${output_index}`;
      const cut = finish === 'length' && typeof parseOrKeep(part.text) === 'string' && part === parts.at(-1);
      const item = itemOf(part, id, cut ? 'incomplete' : 'completed');
      const place = { output_index, item_id: item.id, [part.kind === 'text' ? 'content_index' : 'summary_index']: 0 };
      emit('output_item.added', { output_index, item: itemOf(part, id, 'in_progress') });
      if (part.kind === 'text') emit('content_part.added', { ...place, part: { ...item.content[0], text: '' } });
      if (part.kind === 'thinking')
        emit('reasoning_summary_part.added', { ...place, part: { ...item.summary[0], text: '' } });
      for (const delta of tokensOf(part.text)) {
        at++;
        emit(`${DELTAS[part.kind]}.delta`, { ...place, delta });
      }
      emit('output_item.done', { output_index, item }, { closesCall: part.kind === 'tool' });
      return item;
    });
    const reason = INCOMPLETE[finish];
    const status = reason ? 'incomplete' : 'completed';
    const response = {
      ...head,
      status,
      output,
      incomplete_details: reason ? { reason } : null,
      usage: usageOf(entry.usage),
    };
    emit(status, { response }, { ending: true });
    return frames;
  },
};
