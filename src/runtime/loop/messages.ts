// How entries become the messages of a request.
import { join } from 'node:path';
import type { Message, Part } from '../../models/types.ts';
import type { Block } from '../../protocol/model.ts';
import type { Attachment, EntryOf } from '../../protocol/record.ts';
import type { Store } from '../../store/store.ts';
import { excerpt, tokensIn, wordEntry } from '../wording.ts';

export type BlockEntry = EntryOf<'thought' | 'text' | 'call'>;
export type Incoming = EntryOf<'result' | 'message'>;

/** As much of a session as wording needs. A trace gives the same for a chat that nobody runs. */
export interface Source {
  store: Store;
  prefixes: { get(id: string): { tokens: number } };
  scratchOf(agentId: string): string;
}

const IMAGE_TOKENS = 1600;

export function estimateTokens(messages: Message[]): number {
  let tokens = 0;
  for (const message of messages) {
    const pieces = message.role === 'user' ? message.parts : message.role === 'tool' ? message.results : message.blocks;
    for (const piece of pieces) {
      tokens += 8 + ('text' in piece ? tokensIn(piece.text) : 'input' in piece ? tokensIn(piece.input) : IMAGE_TOKENS);
    }
  }
  return tokens;
}

/** Reasoning is `signed` only while the prefix that it was bound to still stands. */
export function toBlock(entry: BlockEntry, signed: boolean): Block[] {
  const opaque = signed ? entry.opaque : undefined;
  if (entry.kind === 'call')
    return [{ kind: 'call', callId: entry.callId, tool: entry.tool, input: entry.input, opaque }];
  const keep = entry.kind === 'thought' ? signed : entry.text.trim() || opaque;
  return keep ? [{ kind: entry.kind, text: entry.text, opaque }] : [];
}

/** Where an entry's whole text is put when only an excerpt fits. */
export const overflowPath = (source: Source, { id, agentId }: Incoming): string =>
  join(source.scratchOf(agentId), `entry-${id}.txt`);

/** A file that was read needs no copy, which would have two numbers on each line. */
export const overflows = (entry: Incoming, chars: number): boolean =>
  entry.text.length > chars && !('saw' in entry && entry.saw);

export const textOf = (source: Source, entry: Incoming, chars: number): string =>
  wordEntry(
    entry,
    chars,
    overflows(entry, chars) ? `all is in ${overflowPath(source, entry)}` : 'read on with offset and limit',
  );

/** `opensRequest` marks the first of them. */
export function toMessages(
  source: Source,
  mail: EntryOf<'message'>[],
  chars: number,
  opensRequest: boolean,
): Message[] {
  const messages: Extract<Message, { role: 'user' }>[] = [];
  for (const [index, entry] of mail.entries()) {
    const text = textOf(source, entry, chars);
    const attached = entry.attachments?.map((attachment) => toPart(source, attachment, chars)) ?? [];
    // A brief and the runtime's preamble to it are one message.
    if (!entry.brief || !mail[index - 1]?.brief)
      messages.push({ role: 'user', parts: [], opensRequest: opensRequest && index === 0 });
    messages.at(-1)?.parts.push(...attached, ...(text ? [{ kind: 'text', text } as const] : []));
  }
  return messages;
}

function toPart({ store }: Source, { id, name, mediaType }: Attachment, chars: number): Part {
  const content = store.files.attachment(id)?.content ?? Buffer.alloc(0);
  if (mediaType.startsWith('image/')) return { kind: 'image', mediaType, base64: content.toString('base64') };
  const text = excerpt(new TextDecoder().decode(content), chars, 'ask the user to put the file in the workspace');
  return { kind: 'text', text: `Attached file ${JSON.stringify(name)}:\n${text}` };
}
