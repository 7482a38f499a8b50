import type { Block, Effort, Finish, Model, Provider, Speed, Usage } from '../protocol/model.ts';
import type { Sent } from '../protocol/record.ts';
import type { Settings } from '../protocol/settings.ts';

export interface ToolSpec {
  name: string;
  description: string;
  /** JSON Schema, with an object at its root. */
  schema: Record<string, unknown>;
  /** Parent and sub-agent need not both have it. Such tools come last, so that the two share a cache entry for the rest. */
  unshared?: true;
}

/** The head of every request. Siblings hold the same object, and it never changes. */
export interface Prefix {
  id: string;
  system: string;
  tools: ToolSpec[];
}

/** `tokens` is an estimate. */
export type Part =
  { kind: 'text'; text: string } | { kind: 'image'; mediaType: string; base64: string; tokens: number };

export interface ToolResult {
  callId: string;
  tool: string;
  parts: Part[];
  error: boolean;
}

/**
 * A message never changes once it has been sent, so its encoding can be kept by identity.
 * Every call is followed by its result. Call ids are unique and portable. `user` may follow `user` or `tool`.
 * `opensRequest` marks the first that is new since a request, which may not be folded into the one before it.
 * A block has `opaque` only where the same model issued it, under the same prefix.
 */
export type Message =
  | { role: 'user'; parts: Part[]; opensRequest?: boolean }
  | { role: 'assistant'; blocks: Block[] }
  | { role: 'tool'; results: ToolResult[] };

export interface ModelRequest {
  /** Who asks, so that the scheduler can favour an agent whose prompt is still warm. */
  agent: string;
  model: Model;
  /** Absent for the provider's default. */
  effort?: Effort;
  speed: Speed;
  prefix: Prefix;
  /** Work on it is kept by the array's identity, so a later request may add to this array but not change it. */
  messages: Message[];
  /** At most the model's own limit, and small enough to fit the window beside the input. */
  maxOutput: number;
  /** Its size, as far as the caller knows. */
  inputTokens?: number;
}

type Pause = { reason: 'queue'; detail: string } | { reason: 'rate_limit'; until: number; detail: string };

export interface ReplyListener {
  /** An attempt's request has just left. */
  sent?(facts: Pick<Sent, 'host' | 'wire' | 'crc' | 'without'>): void;
  /** The provider took the request only once an optional field was left out. */
  adapted?(note: string): void;
  /** Text of the block that is being written. */
  delta(kind: 'thought' | 'text', text: string): void;
  /** More characters have come that are not shown until their block is whole, as a call's arguments are. */
  unshown?(characters: number): void;
  /**
   * A finished block. A call comes as soon as it is surely whole; one that the output limit cut never comes.
   * When a reply is stopped or breaks for good, the text written so far comes as a last block.
   */
  block(block: Block): void;
  /** The attempt failed before any call had finished, and is made again. Its blocks are void. */
  retry(cause: string, usage: Usage): void;
  /** Wraps each wait that is not the model's own work. A `rate_limit` pause holds no permit at the endpoint. */
  pause(pause: Pause, over: Promise<void>): Promise<void>;
}

export type FailureKind = 'auth' | 'out_of_funds' | 'overflow' | 'bad_model' | 'bad_request' | 'stalled' | 'error';

export type RefusedPart = { kind: 'image' | 'too many images' | 'reasoning' } | { kind: 'tool'; name: string };

export interface ReplyFailure {
  kind: FailureKind;
  /** One line that names the cause and the fix. */
  message: string;
  /** The cause alone, where the provider was asked. */
  cause?: string;
  /** The provider is down, or so it seems from here. */
  outage?: boolean;
  /** What the request may succeed without. */
  refused?: RefusedPart;
}

export interface Reply {
  /** `broken` without a `failure`: the stream ended early after a finished call, so it was not retried. */
  finish: Finish;
  /** What the last attempt used, estimated where the stream ended before it said. */
  usage: Usage;
  /** Why no further attempt is made. */
  failure?: ReplyFailure;
  /** Why the model refused to answer, where the provider says. */
  refusal?: string;
}

export interface SearchAnswer {
  text: string;
  sources: { url: string; title?: string; snippet?: string }[];
  usage: Usage;
}

export interface Models {
  providers(settings: Settings): Provider[];
  /** The known models of connected providers, and `demo`. Makes no request. */
  list(settings: Settings): Model[];
  /**
   * The model named by `provider/id`, `demo`, a bare id or an alias such as `haiku`; the last two are looked up at
   * `near` first. Throws a UserError, listing what is valid, for a provider that is unknown or not connected, or for
   * a bare name that nobody knows. An unknown id at a connected provider is passed on.
   */
  resolve(name: string, settings: Settings, near?: string): Model;
  /**
   * The saved model, else a good one of the first connected provider, else a UserError that says what to set.
   * Before giving up it looks for local servers at their default ports, unless COPPICE_FIND_LOCAL is 0.
   */
  preferred(settings: Settings): Promise<Model>;
  /** The model with the limits that its server states, if it is local or newer than the catalogue. No other is asked about. */
  measured(model: Model, settings: Settings): Promise<Model>;
  /** Asks a provider for its models, which also tests the connection. `list` includes them from then on. */
  discover(provider: string, settings: Settings): Promise<Model[]>;
  /** The same for a form that is not saved yet, with the key that was typed there. Nothing is kept. */
  trial(provider: string, settings: Settings, key?: string): Promise<Model[]>;
  /** A model as it was reached over `wire`, with the encoder of its requests. Its provider need not be connected. */
  recall(
    ref: string,
    wire: string,
    settings: Settings,
  ): Promise<{ model: Model; encode(request: ModelRequest, without?: string[]): { path: string; body: string } }>;
  /** One web search by the model's own provider, through its scheduler. Throws a UserError where it has none. */
  search(
    model: Model,
    query: string,
    settings: Settings,
    signal: AbortSignal,
    asker: Pick<ModelRequest, 'agent'> & Pick<ReplyListener, 'pause'>,
  ): Promise<SearchAnswer>;
  saveKey(provider: string, key: string | null): void;
  /** Every key in use, for keeping them out of commands and records. */
  secrets(): string[];
  /**
   * One reply, through the endpoint's scheduler. It never rejects. An abort closes the stream before it returns and
   * finishes as `stopped`. `settings` is read afresh for each wait, so an allowance can be raised live.
   */
  reply(request: ModelRequest, listener: ReplyListener, signal: AbortSignal, settings: () => Settings): Promise<Reply>;
}
