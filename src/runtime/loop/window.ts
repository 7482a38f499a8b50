import type { Message, Part } from '../../models/types.ts';
import { formatTokens } from '../../protocol/format.ts';
import { largest } from '../../protocol/largest.ts';
import type { Model } from '../../protocol/model.ts';
import { listChildren } from '../delegation/roster.ts';
import type { Context } from '../record/context.ts';
import { estimateTokens, keepWhole, overflows } from '../record/messages.ts';
import { NUDGES } from '../record/prompts.ts';
import { excerpt, fromRuntime } from '../record/render.ts';
import type { Run } from '../run/run.ts';
import { Failure } from '../seam/errors.ts';
import { clearOldOutput } from './clearing.ts';
import { callModel, ModelFailure } from './model-call.ts';
import { ownWords } from './own-words.ts';

const SHORTEST_EXCERPT = 80;
/** Excerpts fill only this much of the room that is left, so that the next steps have some too. */
const EXCERPT_SHARE = 0.7;
/** Less history than this share of the window is not worth a summary. */
const WORTH_SUMMARISING = 0.2;

/** The largest request that leaves room for a reply. */
const inputLimit = ({ contextWindow, maxOutput }: Model): number =>
  contextWindow - Math.min(maxOutput, 32_000, Math.floor(contextWindow / 5));

/** Takes one measure towards a request that fits the window, or costs less. Returns false if none is called for. */
export async function fitWindow(run: Run, context: Context, model: Model): Promise<boolean> {
  const limit = inputLimit(model);
  const tokens = context.tokens();
  if (clearOldOutput(run, context, model, tokens, limit)) return true;
  if (tokens <= limit) return false;
  const historyTokens = context.tokensBefore(context.tail.index) - context.prefixTokens;
  if (context.tail.index > 1 && historyTokens > model.contextWindow * WORTH_SUMMARISING) {
    await compact(run, context, model, context.tail.entry);
    return true;
  }
  const floor = context.tokens(SHORTEST_EXCERPT);
  const target = floor + (limit - floor) * EXCERPT_SHARE;
  const chars = floor <= limit && largest(SHORTEST_EXCERPT, limit * 4, (cut) => context.tokens(cut) <= target);
  if (chars) cutUnsent(run, context, chars);
  else await compactAll(run, context, model);
  return true;
}

function cutUnsent(run: Run, context: Context, chars: number): void {
  for (const entry of context.unsent) if (overflows(entry, chars)) keepWhole(run.chat, entry);
  run.append({ kind: 'fit', chars });
}

/** The last resort, also taken when the provider finds a request too long that seemed to fit. */
export async function compactAll(run: Run, context: Context, model: Model, refusal?: Failure): Promise<void> {
  if (!context.messages.some((message) => message.role === 'assistant')) {
    if (refusal) throw refusal;
    const parts = `${formatTokens(context.prefixTokens)} of prompt and tools, ${formatTokens(context.tokens() - context.prefixTokens)} of messages`;
    const fix = `If its window is larger, set providers.${model.provider}.contextWindow.`;
    const size = formatTokens(model.contextWindow);
    throw new Failure(
      'overflow',
      `The request (tokens: ${parts}) does not fit ${model.ref}'s window of ${size}. ${fix}`,
    );
  }
  await compact(run, context, model, undefined);
}

const partText = (part: Part): string => (part.kind === 'text' ? part.text : '(image)');

/** The same conversation as one message, with each piece cut so that all of it fits. */
function shrink(messages: Message[], tokens: number): Message[] {
  const pieces = messages.flatMap((message): string[] => {
    if (message.role === 'tool')
      return message.results.flatMap(({ tool, parts }) => parts.map((part) => `Result of ${tool}: ${partText(part)}`));
    if (message.role === 'user') return message.parts.map((part) => `Message: ${partText(part)}`);
    return message.blocks.flatMap((block) =>
      block.kind === 'call'
        ? `You called ${block.tool} ${block.input}`
        : block.kind === 'text'
          ? `You: ${block.text}`
          : [],
    );
  });
  const cut = (chars: number): Message[] => {
    const text = pieces.map((piece) => excerpt(piece, chars, 'cut')).join('\n');
    return [{ role: 'user', parts: [{ kind: 'text', text: text.slice(-Math.floor(tokens * 3.5)).toWellFormed() }] }];
  };
  const size = (chars: number): number => pieces.reduce((sum, piece) => sum + Math.min(piece.length, chars + 40), 0);
  return cut(largest(SHORTEST_EXCERPT, tokens * 4, (chars) => size(chars) <= tokens * 3) ?? SHORTEST_EXCERPT);
}

/** The history before the tail, or the `whole` of it, and the request for its summary. */
export function summaryRequest(
  context: Context,
  model: Model,
  whole = false,
): { history: Message[]; messages: Message[]; inputTokens: number } {
  const limit = inputLimit(model);
  const history = whole
    ? shrink([...context.messages, ...context.renderUnsent()], Math.min(limit, context.tokens()) / 2)
    : context.messages.slice(0, context.tail.index);
  const estimate = (messages: Message[]): number => context.prefixTokens + estimateTokens(messages);
  const tokens = whole ? estimate(history) : context.tokensBefore(context.tail.index);
  const shrunk = tokens > limit && shrink(history, Math.max(256, (limit - context.prefixTokens) / 2));
  // A user who asks for a summary may say what it should keep.
  const asked = context.unsent.flatMap((entry) =>
    entry.kind === 'message' && entry.answeredByCommand ? entry.text : [],
  );
  const question: Message = {
    role: 'user',
    parts: [{ kind: 'text', text: [...asked, fromRuntime(NUDGES.summarise)].join('\n') }],
  };
  const inputTokens = (shrunk ? estimate(shrunk) : tokens) + estimateTokens([question]);
  return { history, messages: [...(shrunk || history), question], inputTokens };
}

/** Replaces the history with the model's own notes. The user's words and the children are written in by the runtime. */
export async function compact(run: Run, context: Context, model: Model, keepFrom?: number): Promise<void> {
  for (const hooks of run.hooks) await hooks.beforeCompaction?.();
  const limit = inputLimit(model);
  const whole = keepFrom === undefined || undefined;
  const { history, messages, inputTokens } = summaryRequest(context, model, whole);
  let notes = '';
  const reply = await run.doing('Summarising the conversation', () =>
    callModel(run, {
      model,
      messages,
      whole,
      purpose: 'compaction',
      prefix: run.chat.prefix(context.prefixId),
      inputTokens,
      delta() {},
      block(block) {
        if (block.kind === 'text') notes += block.text;
      },
      attemptEnded(last) {
        if (!last) notes = '';
      },
    }),
  );
  run.signal.throwIfAborted();
  if (reply.failure?.kind === 'overflow' && history.length > 1)
    return compactAll(run, context, model, new ModelFailure(reply.failure));
  if (reply.failure) throw new ModelFailure(reply.failure);

  const room = Math.floor(limit / 2); // In characters, so about a seventh of the window.
  // A model that wrote no notes is given the end of the conversation itself.
  const [fallback] = notes.trim() ? [] : shrink(history, room / 4);
  const kept = fallback?.role === 'user' && fallback.parts[0]?.kind === 'text' ? fallback.parts[0].text : notes;
  const children = listChildren(run, Math.floor(room / 200));
  const intro = `The earlier conversation was replaced by your notes; any steps below are newer:\n${excerpt(kept, room, 'the rest is lost')}`;
  const summary = [
    fromRuntime(children ? `${intro}\n\nYour sub-agents; do not start these tasks again:\n${children}` : intro),
    ownWords(run, Math.floor(room * 2.5)),
  ].join('\n');
  run.append({ kind: 'epoch', model: model.ref, prefix: context.prefixId, summary, keepFrom });
  for (const hooks of run.hooks) {
    const text = await hooks.afterCompaction?.(kept);
    if (text) run.append({ kind: 'message', from: 'runtime', text });
  }
}
