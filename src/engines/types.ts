import type { ChildProcess, ChildProcessWithoutNullStreams } from 'node:child_process';
import type { Endpoint } from '../models/endpoints.ts';
import type { PermissionMode } from '../protocol/access.ts';
import type { EndState, FailReason } from '../protocol/agent.ts';
import type { Effort, Usage } from '../protocol/model.ts';
import type { Settings } from '../protocol/settings.ts';
import type { Policy } from '../tools/sandbox/policy.ts';

export type Tokens = Omit<Usage, 'modelCalls' | 'costUsd'>;

/** A tool call, under Coppice's own tool and argument names wherever it has them. */
export interface EngineCall {
  id: string;
  tool: string;
  input: Record<string, unknown>;
}

export interface Child {
  id: string;
  /** The parent's call that started it. */
  call?: string;
  name?: string;
  prompt?: string;
  role?: string;
  model?: string;
  /** Absent where the engine does not say. Only one that is known to be in the foreground ends with the turn. */
  background?: boolean;
  /** Where that differs from one sub-agent to the next. */
  stoppable?: boolean;
}

export interface End {
  state: Exclude<EndState, 'not_started'>;
  reason?: FailReason;
  detail?: string;
  /** Used only if the agent's own text never came. */
  result?: string;
}

/** What every engine's events are mapped to. `agent` is the engine's id for whoever it is about; none is the top. */
export type EngineEvent = { agent?: string } & (
  | { type: 'session'; id: string }
  /** The top agent has begun a turn by itself. */
  | { type: 'busy' }
  /** Whether the engine may yet begin one. */
  | { type: 'pending'; more: boolean }
  | { type: 'delta'; kind: 'thought' | 'text'; text: string }
  /** A whole block, which replaces its deltas. */
  | { type: 'block'; kind: 'thought' | 'text'; text: string }
  | ({ type: 'call' } & EngineCall)
  | { type: 'result'; id: string; text: string; error?: boolean; exit?: number }
  | { type: 'brief'; text: string }
  | { type: 'model'; id: string }
  /** One model call. `unowned` tokens count toward the budget, but are no one agent's. */
  | { type: 'usage'; tokens: Tokens; model?: string; unowned?: true }
  | ({ type: 'child' } & Child)
  | { type: 'stoppable'; stoppable: boolean }
  /** A sub-agent's ending, or the end of the top agent's turn. */
  | ({ type: 'end' } & End)
);

export type Emit = (event: EngineEvent) => void;

export interface Request extends EngineCall {
  agent?: string;
  /** The call only keeps the engine's own books, as a to-do list does. */
  inert?: boolean;
}

/** All that a driver is given. */
export interface DriverContext {
  folder: string;
  /** What `spawn` puts before a program, for an SDK that starts its own. */
  wrapper: string[];
  /** Where the engine keeps its own sessions and sign-in. Coppice reads nothing there. */
  stateFolder: string;
  /** Writes a file there for the engine to read, and returns its path. */
  stateFile(name: string, text: string): string;
  settings: Settings;
  /** Absent for the engine's default. */
  model?: string;
  effort?: Effort;
  instructions: string;
  mode: PermissionMode;
  /** How many levels of sub-agents it may start. */
  depth: number;
  /** The conversation to take up again. */
  session?: string;
  /** Running totals that are saved with the agent. The driver changes them in place. */
  charged: Record<string, number>;
  /** Finds the add-on's packages. */
  require: NodeJS.Require;
  endpoint(provider: string): Endpoint;
  /** The same, for an engine that has no sign-in of its own. Throws if there is no key. */
  keyedEndpoint(provider: string): Endpoint & { key: string };
  /** What Coppice's own sandbox would allow a command, for an engine that brings a sandbox of its own. */
  policy(): Policy & { scratch: string };
  /** The environment for the engine's process, with no provider's key in it. */
  env: NodeJS.ProcessEnv;
  spawn(command: string, args: string[], env?: NodeJS.ProcessEnv): ChildProcessWithoutNullStreams;
  /** Takes charge of a process that a vendor's SDK has started with `env`. */
  adopt(child: ChildProcess): void;
  emit: Emit;
  /** Puts a call to Coppice's gate. Resolves to why it was refused, or to nothing if it may run. */
  permit(request: Request): Promise<string | undefined>;
  /** Every message from the engine passes here: it is a sign of life, and a line of the trace. */
  heard(message: unknown): void;
  trace(line: object): void;
  fail(error: unknown): void;
}

/** One live connection to an engine. */
export interface Driver {
  /** Whether it has taken up `host.session`. */
  remembers: boolean;
  /** Whether it tells the top agent, unprompted, when a background sub-agent ends. */
  wakes: boolean;
  /** Begins a turn. Called only between turns. */
  send(text: string): Promise<unknown>;
  interrupt(): Promise<unknown>;
  /** Rejects if the engine refuses. */
  stop(child: string): Promise<unknown>;
  /** Lets it save its state and exit. Its processes are ended afterwards in any case. */
  close(): Promise<unknown>;
}

export type Open = (host: DriverContext) => Promise<Driver>;
