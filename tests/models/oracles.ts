// What each provider's official SDK makes of a stream: { text, calls, input, output }, where `input` is the whole prompt.
import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import { Ollama } from 'ollama';
import OpenAI from 'openai';
import { KEY } from './harness.ts';

const messages = [{ role: 'user', content: 'Hello' }];
const openAi = (origin) => new OpenAI({ apiKey: KEY, baseURL: `${origin}/v1`, maxRetries: 0 });

export const ORACLES = {
  async anthropic(origin) {
    const client = new Anthropic({ apiKey: KEY, baseURL: origin, maxRetries: 0 });
    const { content, usage } = await client.messages.stream({ model: 'm', max_tokens: 100, messages }).finalMessage();
    return {
      text: content.map((block) => block.text ?? '').join(''),
      calls: content.filter(({ type }) => type === 'tool_use').map(({ id, name, input }) => ({ id, name, input })),
      input: usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens,
      output: usage.output_tokens,
    };
  },
  async chat(origin) {
    const stream = openAi(origin).chat.completions.stream({
      model: 'm',
      messages,
      stream_options: { include_usage: true },
    });
    const { choices, usage } = await stream.finalChatCompletion();
    const { content, tool_calls } = choices[0].message;
    return {
      text: content,
      calls: tool_calls.map(({ id, function: f }) => ({ id, name: f.name, input: JSON.parse(f.arguments) })),
      input: usage.prompt_tokens,
      output: usage.completion_tokens,
    };
  },
  async responses(origin) {
    const { output, usage } = await openAi(origin).responses.stream({ model: 'm', input: messages }).finalResponse();
    return {
      text: output.find(({ type }) => type === 'message').content[0].text,
      calls: output
        .filter(({ type }) => type === 'function_call')
        .map((call) => ({ id: call.call_id, name: call.name, input: JSON.parse(call.arguments) })),
      input: usage.input_tokens,
      output: usage.output_tokens,
    };
  },
  async gemini(origin) {
    const client = new GoogleGenAI({ apiKey: KEY, vertexai: false, httpOptions: { baseUrl: origin } });
    const seen = { text: '', calls: [] };
    for await (const chunk of await client.models.generateContentStream({ model: 'm', contents: 'Hello' })) {
      const calls = chunk.functionCalls;
      if (calls) seen.calls.push(...calls.map(({ id, name, args }) => ({ id, name, input: args })));
      else seen.text += chunk.text ?? '';
      const usage = chunk.usageMetadata;
      if (usage)
        Object.assign(seen, {
          input: usage.promptTokenCount,
          output: usage.candidatesTokenCount + usage.thoughtsTokenCount,
        });
    }
    return seen;
  },
  async ollama(origin) {
    const seen = { text: '', calls: [] };
    for await (const { message, ...rest } of await new Ollama({ host: origin }).chat({
      model: 'm',
      messages,
      stream: true,
    })) {
      seen.text += message.content;
      for (const { id, function: f } of message.tool_calls ?? [])
        seen.calls.push({ id, name: f.name, input: f.arguments });
      Object.assign(seen, { input: rest.prompt_eval_count, output: rest.eval_count });
    }
    return seen;
  },
};
