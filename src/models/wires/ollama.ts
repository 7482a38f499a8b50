import { streamError, unknownStop } from '../errors.ts';
import type { ReplyBuilder } from '../reply-builder.ts';
import type { Message, Part } from '../types.ts';
import {
  bearer,
  functionTools,
  imagesAfterResults,
  inner,
  isBlank,
  joinText,
  json,
  memoizeEach,
  orEmpty,
  parseArguments,
  requestBody,
  resultText,
  systemMessage,
  toolName,
} from './encoding.ts';
import type { Wire } from './wire.ts';

interface Line {
  message?: {
    content?: string;
    thinking?: string;
    tool_calls?: { id?: string; function: { name: string; arguments?: object } }[];
  };
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
  error?: unknown;
}

function userMessage(parts: Part[]): object {
  const images = parts.flatMap((part) => (part.kind === 'image' ? [part.base64] : []));
  const content = orEmpty(joinText(parts, 'text', '\n\n'));
  return { role: 'user', content, images: images.length ? images : undefined };
}

const encodeMessages = memoizeEach((message: Message) => {
  if (message.role === 'user') return json(userMessage(message.parts));
  if (message.role === 'tool') {
    const results = message.results.map((result) => ({
      role: 'tool',
      tool_call_id: result.callId,
      tool_name: toolName(result.tool),
      content: resultText(result),
    }));
    const images = imagesAfterResults(message.results);
    return inner(images ? [...results, userMessage(images)] : results);
  }
  const content = joinText(message.blocks, 'text');
  const own = message.blocks.filter(({ opaque }) => opaque);
  const calls = message.blocks
    .filter((block) => block.kind === 'call')
    .map(({ callId, tool, input }) => ({
      id: callId,
      function: { name: toolName(tool), arguments: parseArguments(input) },
    }));
  if (isBlank(content) && !calls.length) return '';
  const thinking = joinText(own, 'thought') || undefined;
  return json({ role: 'assistant', content, thinking, tool_calls: calls.length ? calls : undefined });
});

function reader(builder: ReplyBuilder): (data: string) => void {
  let thinking = false;
  return (data) => {
    const line: Line = JSON.parse(data);
    if (line.error) throw streamError(line.error);
    const { content = '', thinking: thought = '', tool_calls: calls } = line.message ?? {};
    thinking ||= thought !== '';
    builder.write('thought', thought);
    if (thinking && (content || calls?.length || line.done)) {
      // There is no signature: the mark only says that the thought is this model's own.
      builder.seal('thought', true);
      thinking = false;
    }
    builder.write('text', content);
    for (const call of calls ?? []) {
      const input = JSON.stringify(call.function.arguments ?? {});
      builder.count(input);
      builder.call(call.id, call.function.name, input);
    }
    if (!line.done) return;
    builder.tokens = { input: line.prompt_eval_count, output: line.eval_count };
    const reason = line.done_reason || 'stop';
    if (reason !== 'stop' && reason !== 'length') throw unknownStop(reason);
    builder.finish = reason;
  };
}

/** Ollama's own API. Its `/v1` cannot set the window, and silently cuts a prompt that does not fit. */
export const ollama: Wire = {
  framing: 'lines',
  root: (path) => `${path.replace(/\/(v1|api)$/, '')}/api`,
  listing: '/tags',
  headers: bearer,
  optional: {},
  encode({ model, maxOutput, prefix, messages }) {
    const options = {
      model: model.id,
      stream: true,
      truncate: false,
      shift: false,
      options: { num_ctx: model.contextWindow, num_predict: maxOutput },
    };
    const history = [systemMessage(prefix), ...encodeMessages(messages)];
    return { path: '/chat', body: requestBody(options, functionTools(prefix), 'messages', history) };
  },
  reader,
};
