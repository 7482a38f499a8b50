import type { Part as GeminiPart, GenerateContentResponse } from '@google/genai';
import type { Block, Finish } from '../../protocol/model.ts';
import { isVertex } from '../endpoints.ts';
import { streamError, unknownStop } from '../errors.ts';
import type { ReplyBuilder } from '../reply-builder.ts';
import type { Message, ModelRequest, Part, Prefix } from '../types.ts';
import {
  imagesIn,
  inner,
  isBlank,
  joinText,
  json,
  memoize,
  memoizeEach,
  nonBlankParts,
  omit,
  parseArguments,
  requestBody,
  supportedEffort,
  thinkingBudget,
  toolName,
  wantsFast,
} from './encoding.ts';
import type { Target, Wire } from './wire.ts';

/** What Gemini takes in place of a signature, on a call that another model made. */
const FOREIGN = 'skip_thought_signature_validator';
const REFUSALS = /SAFETY|PROHIBITED|RECITATION|BLOCKLIST|SPII|LANGUAGE/;

const encodePart = (part: Part) =>
  part.kind === 'text' ? { text: part.text } : { inlineData: { mimeType: part.mediaType, data: part.base64 } };

function encodeBlocks(blocks: Block[]): object[] {
  if (blocks.every((block) => block.kind === 'thought' || (block.kind === 'text' && isBlank(block.text)))) return [];
  const firstCall = blocks.find(({ kind }) => kind === 'call');
  return blocks.flatMap((block): object[] => {
    const thoughtSignature = block.opaque ?? (block === firstCall ? FOREIGN : undefined);
    if (block.kind === 'call') {
      const functionCall = { id: block.callId, name: toolName(block.tool), args: parseArguments(block.input) };
      return [{ functionCall, thoughtSignature }];
    }
    if (!thoughtSignature && (block.kind === 'thought' || isBlank(block.text))) return [];
    return [{ text: block.text, thought: block.kind === 'thought' || undefined, thoughtSignature }];
  });
}

function partsFor(message: Message): object[] {
  if (message.role === 'user') return nonBlankParts(message.parts).map(encodePart);
  if (message.role === 'assistant') return encodeBlocks(message.blocks);
  const responses = message.results.map(({ callId, tool, parts, error }) => {
    const text = joinText(parts, 'text', '\n');
    return {
      functionResponse: { id: callId, name: toolName(tool), response: error ? { error: text } : { output: text } },
    };
  });
  return [...responses, ...imagesIn(message.results).map(encodePart)];
}

const encodeMessages = memoizeEach((message: Message) => {
  const parts = partsFor(message);
  return parts.length ? json({ role: message.role === 'assistant' ? 'model' : 'user', parts }) : '';
});

/** Gemini knows `enum` but not `const`. An object under that key is a property that happens to have the name. */
function withoutConst(_key: string, value: unknown): unknown {
  if (!value || typeof value !== 'object' || !('const' in value) || typeof value.const === 'object') return value;
  const { const: only, ...rest } = value;
  return { ...rest, enum: [only] };
}

const encodePrefix = memoize(({ system, tools }: Prefix) => {
  const functionDeclarations = tools.map(({ name, description, schema }) => ({
    name,
    description,
    parametersJsonSchema: JSON.parse(JSON.stringify(schema, withoutConst)),
  }));
  return inner({
    systemInstruction: isBlank(system) ? undefined : { parts: [{ text: system }] },
    tools: tools.length ? [{ functionDeclarations }] : undefined,
  });
});

function thinkingOptions(request: ModelRequest, { info }: Target): object | undefined {
  const effort = supportedEffort(request);
  if (!info?.efforts.length) return undefined;
  if (effort === 'off') return { thinkingBudget: 0 };
  if (!info.budgeted) return { includeThoughts: true, thinkingLevel: effort?.toUpperCase() };
  return { includeThoughts: true, thinkingBudget: effort && Math.max(512, thinkingBudget(effort, request.maxOutput)) };
}

function toFinish(reason: string): Finish {
  if (reason === 'STOP') return 'stop';
  if (reason === 'MAX_TOKENS' || reason === 'CONTINUATION') return 'length';
  if (REFUSALS.test(reason)) return 'refused';
  throw unknownStop(reason);
}

function readPart(builder: ReplyBuilder, { text = '', thought, thoughtSignature, functionCall }: GeminiPart): void {
  if (functionCall) {
    const input = JSON.stringify(functionCall.args ?? {});
    builder.count(input);
    builder.call(functionCall.id, functionCall.name, input, thoughtSignature);
    return;
  }
  const kind = thought ? 'thought' : 'text';
  builder.write(kind, text);
  if (thoughtSignature) builder.seal(kind, thoughtSignature);
}

const reader = (builder: ReplyBuilder) => (data: string) => {
  const chunk: Partial<GenerateContentResponse> & { error?: unknown } = JSON.parse(data);
  if (chunk.error) throw streamError(chunk.error);
  const usage = chunk.usageMetadata;
  if (usage?.promptTokenCount !== undefined) {
    const { promptTokenCount, cachedContentTokenCount = 0, candidatesTokenCount = 0, thoughtsTokenCount = 0 } = usage;
    const output = candidatesTokenCount + thoughtsTokenCount || undefined;
    builder.tokens = { input: promptTokenCount - cachedContentTokenCount, output, cacheRead: cachedContentTokenCount };
  }
  // Google may serve a priority request as standard, and then charges it so.
  const tier = usage && 'serviceTier' in usage && usage.serviceTier;
  if (tier) builder.fast = /priority/i.test(String(tier));
  const candidate = chunk.candidates?.[0];
  for (const part of candidate?.content?.parts ?? []) readPart(builder, part);
  if (candidate?.finishReason) builder.finish = toFinish(candidate.finishReason);
  else if (chunk.promptFeedback?.blockReason) builder.finish = 'refused';
};

export const gemini: Wire = {
  framing: 'events',
  root: (path) => (/\/v\d\w*$/.test(path) || isVertex(path) ? path : `${path}/v1beta`),
  listing: '/models?pageSize=1000',
  headers: (key): Record<string, string> => (key ? { 'x-goog-api-key': key } : {}),
  optional: { serviceTier: /service.?tier/i, thinkingLevel: /thinking.?level/i, thinkingConfig: /thinking/i },
  encode(request, target) {
    const options = {
      generationConfig: { maxOutputTokens: request.maxOutput, thinkingConfig: thinkingOptions(request, target) },
      serviceTier: wantsFast(request) ? 'priority' : undefined,
    };
    return {
      path: `/models/${encodeURIComponent(request.model.id.replace(/^models\//, ''))}:streamGenerateContent?alt=sse`,
      body: requestBody(
        omit(options, target.without),
        encodePrefix(request.prefix),
        'contents',
        encodeMessages(request.messages),
      ),
    };
  },
  reader,
};
