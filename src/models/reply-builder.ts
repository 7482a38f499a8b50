import type { Finish, Opaque } from '../protocol/model.ts';
import { ProviderError } from './errors.ts';
import type { Message, ReplyListener } from './types.ts';

/** Far more than any model's output limit allows. */
export const MAX_REPLY_CHARS = 8 * 2 ** 20;
export const MAX_BLOCKS = 20_000;
/** Calls and the provider's own data repeat what was streamed, and some of it is counted more than once. */
const MAX_HELD_CHARS = 4 * MAX_REPLY_CHARS;
const PORTABLE_ID = /^[\w-]{1,40}$/;
const CONTENT = /\S/;

export const oversized = () => new ProviderError('oversized', 'past 8 MiB or 20,000 blocks');

export interface Tokens {
  /** Leaves out the two cached counts. */
  input?: number;
  output?: number;
  cacheRead?: number;
  cacheWrite?: number;
}

const answered = new WeakMap<Message[], { ids: Set<string>; messages: number }>();

/** The ids of the calls in a conversation. It only grows, so each message is looked at once. */
function answeredCalls(history: Message[]): Set<string> {
  const { ids, messages } = answered.get(history) ?? { ids: new Set<string>(), messages: 0 };
  for (const message of history.slice(messages)) {
    if (message.role === 'tool') for (const { callId } of message.results) ids.add(callId);
  }
  answered.set(history, { ids, messages: history.length });
  return ids;
}

/** A reply as it is being written. Wires fill it in; it tells the listener and keeps the counts. */
export class ReplyBuilder {
  /** Set by the wire once the provider has said that the reply is over. */
  finish?: Finish;
  /** Why the model refused, where the provider says. */
  refusal?: string;
  tokens: Tokens = {};
  /** Whether it served the fast tier, where the provider says. */
  fast?: boolean;
  /** The price, where the provider states it. */
  costUsd?: number;
  /** Characters written so far. */
  size = 0;
  readonly callIds = new Set<string>();

  private kind?: 'thought' | 'text';
  private text = '';
  /** Written since the last flush. Deltas that arrive together are passed on as one. */
  private fresh = '';
  private progressed = false;
  private blocks = 0;
  private held = 0;

  constructor(
    private readonly listener: ReplyListener,
    private readonly history: Message[],
  ) {}

  write(kind: 'thought' | 'text', text: string): void {
    if (typeof text !== 'string' || !text) return;
    if (kind !== this.kind) {
      this.close();
      this.checkSize();
    }
    this.kind = kind;
    this.fresh += text;
    this.size += text.length;
  }

  /** Counts content that the listener is not shown yet, such as a piece of a call's arguments. */
  count(text: string): void {
    if (typeof text !== 'string') throw new TypeError('not text');
    this.size += text.length;
    this.progressed ||= CONTENT.test(text);
    this.listener.unshown?.(text.length);
  }

  /** Counts what is kept but is not the model's output, such as a signature or a name. */
  hold(chars: number): void {
    this.held += chars;
  }

  /** Ends the open block. */
  close(): void {
    if (this.kind) this.endBlock(this.kind, undefined);
  }

  /** Ends the block of this kind with the provider's data for it, which is kept even where there was no text. */
  seal(kind: 'thought' | 'text', opaque: Opaque): void {
    if (kind !== this.kind) this.close();
    this.hold(JSON.stringify(opaque ?? '').length);
    this.checkSize();
    this.endBlock(kind, opaque);
  }

  call(id: string | null | undefined, tool: string | undefined, input: string, opaque?: Opaque): void {
    const name = String(tool ?? '');
    this.close();
    this.hold(name.length + input.trim().length + JSON.stringify(opaque ?? '').length);
    this.checkSize();
    const callId = typeof id === 'string' && this.isFree(id) ? id : `call_${Math.random().toString(36).slice(2)}`;
    this.callIds.add(callId);
    this.blocks++;
    this.progressed = true;
    // A call without arguments streams none.
    const block = { kind: 'call', callId, tool: name, input: input.trim() ? input : '{}' } as const;
    this.listener.block(opaque === undefined ? block : { ...block, opaque });
  }

  /** Passes on what has arrived, and says whether any of it was real content. */
  flush(): boolean {
    this.passOn();
    this.checkSize();
    const { progressed } = this;
    this.progressed = false;
    return progressed;
  }

  private endBlock(kind: 'thought' | 'text', opaque: Opaque): void {
    this.passOn();
    const { text } = this;
    this.kind = undefined;
    this.text = '';
    if (opaque === undefined && !text) return;
    this.blocks++;
    this.progressed ||= opaque !== undefined;
    this.listener.block(opaque === undefined ? { kind, text } : { kind, text, opaque });
  }

  private checkSize(): void {
    if (this.size > MAX_REPLY_CHARS || this.held > MAX_HELD_CHARS || this.blocks > MAX_BLOCKS) throw oversized();
  }

  private passOn(): void {
    const { fresh, kind } = this;
    if (!fresh || !kind) return;
    this.fresh = '';
    this.text += fresh;
    this.progressed ||= CONTENT.test(fresh);
    this.listener.delta(kind, fresh);
  }

  private isFree(id: string): boolean {
    return PORTABLE_ID.test(id) && !this.callIds.has(id) && !answeredCalls(this.history).has(id);
  }
}
