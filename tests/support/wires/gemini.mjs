import { json, parseOrKeep, tokensOf } from './parts.mjs';

const FINISHES = { length: 'MAX_TOKENS', refusal: 'SAFETY' };
const FOREIGN = 'skip_thought_signature_validator';

const event = (chunk) => `data: ${json(chunk)}\r\n\r\n`;
const textOf = (parts = []) => parts.flatMap(({ text, thought }) => (text && !thought ? [text] : [])).join('\n');

function messagesOf({ role, parts }) {
  const results = parts
    .flatMap((part) => part.functionResponse ?? [])
    .map(({ id, response }) => ({
      role: 'tool',
      id,
      text: response.output ?? response.error,
      isError: 'error' in response,
    }));
  if (results.length) return results;
  const toolCalls = parts
    .flatMap((part) => part.functionCall ?? [])
    .map(({ id, name, args }) => ({ id, name, input: args }));
  return [{ role: role === 'model' ? 'assistant' : 'user', text: textOf(parts), toolCalls }];
}

function contentFault({ parts }) {
  if (!parts.length) return 'contents.parts must not be empty';
  const firstCall = parts.find((part) => part.functionCall);
  if (firstCall && !firstCall.thoughtSignature) return 'a function call is missing a thought_signature';
}

export const gemini = {
  name: 'gemini',
  route: /:streamGenerateContent$/,
  keepAlive: ': keep-alive\r\n\r\n',
  error: ({ type, message }) => event({ error: { code: 503, status: type, message } }),
  view: (body, path) => ({
    model: /models\/(.+):/.exec(path)[1],
    system: textOf(body.systemInstruction?.parts),
    tools: (body.tools?.[0].functionDeclarations ?? []).map(({ name, description, parametersJsonSchema }) => ({
      name,
      description,
      schema: parametersJsonSchema,
    })),
    messages: body.contents.flatMap(messagesOf),
  }),
  // Thoughts are not sent back, so a signature covers no text.
  signed: ({ contents }) =>
    contents
      .flatMap(({ parts }) => parts)
      .filter(({ thoughtSignature }) => thoughtSignature && thoughtSignature !== FOREIGN)
      .map(({ thoughtSignature }) => ['', thoughtSignature]),
  fault: ({ contents }) => contents.map(contentFault).find(Boolean),
  stream(parts, entry, _body, { finish, sign }) {
    const frames = [];
    let at = 0;
    let thoughtSignature = sign('');
    const candidate = (part, rest) => ({
      candidates: [{ index: 0, content: { role: 'model', parts: [part] }, ...rest }],
    });
    for (const { kind, id, name, text } of parts) {
      if (kind !== 'tool') {
        const thought = kind === 'thinking' || undefined;
        for (const token of tokensOf(text)) frames.push({ at: ++at, data: event(candidate({ text: token, thought })) });
        continue;
      }
      at += tokensOf(text).length;
      // A call arrives whole or not at all. Only the first is signed.
      const args = parseOrKeep(text);
      if (typeof args === 'string') continue;
      frames.push({
        at,
        closesCall: true,
        data: event(candidate({ functionCall: { id, name, args }, thoughtSignature })),
      });
      thoughtSignature = undefined;
    }
    const { input, output, cacheRead } = entry.usage;
    const thoughtsTokenCount = Math.min(
      output,
      tokensOf(parts.find(({ kind }) => kind === 'thinking')?.text ?? '').length,
    );
    const usageMetadata = {
      promptTokenCount: input + cacheRead,
      cachedContentTokenCount: cacheRead,
      candidatesTokenCount: output - thoughtsTokenCount,
      thoughtsTokenCount,
    };
    const last = candidate({ text: '', thoughtSignature }, { finishReason: FINISHES[finish] ?? 'STOP' });
    frames.push({ at, ending: true, data: event({ ...last, usageMetadata }) });
    return frames;
  },
};
