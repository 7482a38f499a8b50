import { chat } from './chat.mjs';
import { json, parseOrKeep, tokensOf } from './parts.mjs';

const line = (value) => `${json(value)}\n`;

export const ollama = {
  name: 'ollama',
  route: /\/api\/chat$/,
  contentType: 'application/x-ndjson',
  keepAlive: '\n',
  error: ({ message }) => line({ error: message }),
  view: chat.view,
  fault({ messages }) {
    if (messages.some(({ content }) => typeof content !== 'string')) return 'content must be a string';
    if (messages.some(({ tool_calls }) => tool_calls?.some((call) => typeof call.function.arguments !== 'object')))
      return 'tool call arguments must be an object';
  },
  stream(parts, entry, _body, { finish }) {
    const frames = [];
    let at = 0;
    const chunk = (fields, rest) =>
      line({ model: entry.model, message: { role: 'assistant', content: '', ...fields }, done: false, ...rest });
    for (const { kind, id, name, text } of parts) {
      if (kind !== 'tool') {
        const field = kind === 'text' ? 'content' : 'thinking';
        for (const token of tokensOf(text)) frames.push({ at: ++at, data: chunk({ [field]: token }) });
        continue;
      }
      at += tokensOf(text).length;
      // A call arrives whole or not at all.
      const call = { id, function: { name, arguments: parseOrKeep(text) } };
      if (typeof call.function.arguments !== 'string')
        frames.push({ at, closesCall: true, data: chunk({ tool_calls: [call] }) });
    }
    const counts = { prompt_eval_count: entry.usage.input, eval_count: entry.usage.output };
    const done_reason = finish === 'length' ? 'length' : 'stop';
    frames.push({ at, ending: true, data: chunk({}, { done: true, done_reason, ...counts }) });
    return frames;
  },
};
