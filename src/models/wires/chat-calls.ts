import { MAX_BLOCKS, oversized, type ReplyBuilder } from '../reply-builder.ts';
import { isBlank, parseObject } from './encoding.ts';

export interface Fragment {
  index?: number;
  id?: string | null;
  function?: { name?: string | null; arguments?: string | object | null };
  /** Gemini's signature, on its compatible endpoint. */
  extra_content?: unknown;
}

/** One call's arguments, and whether their brackets have closed. */
class PartialCall {
  input = '';
  opaque: unknown;
  private closed = false;
  private depth = 0;
  /** How often the outermost brace has closed. Arguments that did not parse the first time never will. */
  private closings = 0;
  private quoted = false;
  private escaped = false;

  constructor(
    readonly id: string | undefined,
    public tool: string,
    /** The call before it, where the server gave both the same id and name. */
    readonly twin?: PartialCall,
  ) {}

  /** Some servers send `{}` as a placeholder before the real arguments. */
  get whole(): boolean {
    return this.closed && this.input !== '{}';
  }

  get balanced(): boolean {
    return this.depth === 0;
  }

  add(text: string): void {
    if (this.input === '{}' && text.startsWith('{')) {
      this.input = '';
      this.closings = 0;
    }
    const open = this.closings === 0;
    this.input += text;
    for (const char of text) {
      if (this.escaped) this.escaped = false;
      else if (char === '"') this.quoted = !this.quoted;
      else if (this.quoted) this.escaped = char === '\\';
      else if (char === '{') this.depth++;
      else if (char === '}' && --this.depth === 0) this.closings++;
    }
    if (!isBlank(text)) this.closed = open && this.closings === 1 && parseObject(this.input) !== undefined;
  }
}

/**
 * Puts tool calls together from their fragments. The wire marks no call's end, and servers repeat or leave out
 * indexes and ids, so a call is whole once its arguments parse, and a name after that begins another.
 */
export class ChatCalls {
  private readonly latest = new Map<number, PartialCall>();
  private readonly unsent: PartialCall[] = [];
  private begun = 0;

  constructor(private readonly builder: ReplyBuilder) {}

  add(fragment: Fragment): void {
    const { name: named, arguments: given } = fragment.function ?? {};
    const name = String(named ?? '');
    const text = typeof given === 'string' ? given : given ? JSON.stringify(given) : '';
    const call = this.callFor(Number(fragment.index) || 0, fragment.id ? String(fragment.id) : undefined, name, text);
    if (call.whole) return;
    if (!call.tool) this.builder.hold(name.length);
    call.tool ||= name;
    if (fragment.extra_content && !call.opaque) {
      call.opaque = fragment.extra_content;
      this.builder.hold(JSON.stringify(call.opaque).length);
    }
    call.add(text);
    this.builder.count(text);
    while (this.unsent[0]?.whole && this.unsent[0].tool) this.sendNext();
  }

  /** The reply is over. Unless it was cut short, what is left is all that there is of each call. */
  end(cut: boolean): void {
    while (this.unsent.length) {
      if (cut && !this.unsent[0]?.whole) this.unsent.shift();
      else this.sendNext();
    }
  }

  private callFor(index: number, id: string | undefined, name: string, text: string): PartialCall {
    const last = this.latest.get(index);
    if (last) {
      const renamed = last.tool !== '' && name !== last.tool;
      const reopened = id ? id !== (last.id ?? id) : last.input !== '' && (last.balanced || !text);
      if (!name || !last.tool || !(last.whole || renamed || reopened)) return last;
    }
    const call = new PartialCall(id, name, id && id === last?.id && name === last.tool ? last : undefined);
    this.latest.set(index, call);
    this.unsent.push(call);
    this.builder.size += name.length + 1;
    this.builder.hold(id?.length ?? 0);
    if (++this.begun > MAX_BLOCKS) throw oversized();
    return call;
  }

  private sendNext(): void {
    const call = this.unsent.shift();
    if (!call || (!call.tool && isBlank(call.input))) return;
    // Some servers repeat a finished call's header, or all of it. It must not run twice.
    if (call.twin && (isBlank(call.input) || call.input === call.twin.input)) return;
    this.builder.call(call.id, call.tool, call.input, call.opaque);
  }
}
