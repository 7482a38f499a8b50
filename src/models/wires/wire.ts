import type { ModelInfo } from '../catalogue.ts';
import type { ReplyBuilder } from '../reply-builder.ts';
import type { ModelRequest } from '../types.ts';

export interface Target {
  /** Providers that share a wire still differ in details. */
  provider: string;
  baseUrl: string;
  info?: ModelInfo;
  /** The optional fields to leave out. */
  without: readonly string[];
}

/** A request's JSON, in pieces that commas join. A long conversation is never copied into one string. */
export type Body = readonly string[];

/** One HTTP protocol: a request goes in, and events come out. It knows nothing of sockets, waits or retries. */
export interface Wire {
  /** Server-sent events, or one JSON object a line. */
  framing: 'events' | 'lines';
  /** The path that `listing` and each request's path follow, given that of the address as the user wrote it. */
  root(path: string, provider: { name: string }): string;
  listing: string;
  headers(key: string | undefined): Record<string, string>;
  /** The fields that a request can do without, each with how an error speaks of it. The narrowest come first. */
  optional: Record<string, RegExp>;
  encode(request: ModelRequest, target: Target): { path: string; body: Body; headers?: Record<string, string> };
  /** Returns the function that takes each event of one response. It throws a ProviderError for an error in the stream. */
  reader(builder: ReplyBuilder): (data: string) => void;
}
