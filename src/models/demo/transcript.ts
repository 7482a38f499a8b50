import type { Message } from '../types.ts';

/** A call that has been made, with its result. */
export interface Done {
  tool: string;
  input: { path?: string; pattern?: string; tasks?: { description: string }[] };
  text: string;
  error: boolean;
}

export interface Transcript {
  /** All that the user or the parent has written. */
  said: string;
  done: Done[];
  /** Whether a final answer was given before the latest message. */
  answered: boolean;
}

export function readTranscript(messages: Message[]): Transcript {
  const inputs = new Map<string, string>();
  const transcript: Transcript = { said: '', done: [], answered: false };
  for (const message of messages) {
    if (message.role === 'user')
      for (const part of message.parts) transcript.said += part.kind === 'text' ? `${part.text}\n` : '';
    else if (message.role === 'assistant') {
      const calls = message.blocks.filter((block) => block.kind === 'call');
      for (const { callId, input } of calls) inputs.set(callId, input);
      transcript.answered ||= !calls.length && transcript.done.length > 0;
    } else
      for (const { callId, tool, text, error } of message.results) {
        // The chat may have begun on another model.
        if (callId.startsWith('demo_'))
          transcript.done.push({ tool, text, error, input: JSON.parse(inputs.get(callId) ?? '{}') });
      }
  }
  return transcript;
}

/** The lines of a search's result, and whether the tool cut it short. */
export function linesOf(done: Done | undefined): { lines: string[]; cut: boolean } {
  const lines = !done || done.error ? [] : done.text.split('\n').filter(Boolean);
  const noted = /^\[.*\]$/.test(lines.at(-1) ?? '');
  if (noted) lines.pop();
  const none = lines.length === 1 && /^\(?No (files|matches)\b/i.test(lines[0] ?? '');
  return none ? { lines: [], cut: false } : { lines, cut: noted && lines.length > 0 };
}

const ENTITIES: Record<string, string> = { '&lt;': '<', '&gt;': '>', '&quot;': '"', '&amp;': '&' };

export function resultsOf({ text }: Done): { agent: string; state: string; text: string }[] {
  return [...text.matchAll(/<result\b([^>]*)>([^<]*)/g)].map(([, attributes = '', body = '']) => ({
    agent: /\bagent="([^"]*)"/.exec(attributes)?.[1] ?? 'a sub-agent',
    state: /\bstate="([^"]*)"/.exec(attributes)?.[1] ?? 'unknown',
    text: body.trim().replace(/&(lt|gt|quot|amp);/g, (entity) => ENTITIES[entity] ?? entity),
  }));
}
