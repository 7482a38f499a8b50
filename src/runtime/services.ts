import type { Models } from '../models/types.ts';
import type { EndState, Reason } from '../protocol/agent.ts';
import type { Definition, Definitions } from '../protocol/definition.ts';
import type { Report } from '../protocol/record.ts';
import type { Overrides, Settings } from '../protocol/settings.ts';
import type { WorkerInfo } from '../protocol/workers.ts';
import type { Store } from '../store/store.ts';
import type { Checkout, Checkouts } from '../tools/checkout/index.ts';
import type { Outcome, Tool, ToolContext } from '../tools/types.ts';
import type { Workspace } from '../tools/workspace.ts';
import type { Run } from './run/run.ts';

/** How an engine says that a run went. The result and the facts come from the record, unless it gives a `result`. */
export interface Verdict {
  state: EndState;
  reason?: Reason;
  detail?: string;
  result?: string;
}

/** What runs an agent: it reads the run's mail, appends to its record, and returns soon after `run.signal` aborts. */
export interface Engine {
  run(run: Run): Promise<Verdict>;
}

/** A tool's context, with what only the runtime's own tools use. */
export interface CallContext extends ToolContext {
  run: Run;
  /** The `call` entry. */
  call: number;
  /** The last entry before the reply that made the call. */
  historyEnd: number;
  /** Resolves once that reply has ended and its calls stand. */
  replyEnded: Promise<void>;
  /** Reserved roles, which `delegate` then starts in place of the folder's, at any depth limit. */
  roles?: Definition[];
}

/** A tool for a chat's own agent alone. Its code is loaded only for a run to which it is offered. */
export interface ChatTool {
  name: string;
  isOffered(run: Run): boolean;
  load(): Promise<RuntimeTool>;
}

export type Result = Outcome & { reports?: Report[]; merged?: string[] };

export interface RuntimeTool<Input = unknown> extends Tool<Input, CallContext> {
  run(input: Input, context: CallContext): Promise<Result>;
  /** It spends its time waiting for other agents or the user, so it holds no slot. */
  waits?: true;
  /** Other names that models give its arguments out of habit. */
  aliases?: Map<string, string>;
}

/** What an engine that wraps the built-in one adds to the prompt and the tools of a chat's own agent. */
export interface Extras {
  prompt: string;
  tools?: RuntimeTool[];
}

/** Workers on other machines. */
export interface Pools {
  /**
   * Waits for a worker, and gives the run its checkout's workspace there. Returns whether that copy is new.
   * `setUp` is called whenever it has to be made again, on another worker.
   */
  enter(run: Run, pool: string, checkout: Checkout, setUp: () => Promise<void>): Promise<boolean>;
  /** Throws, with the cause, unless sub-agents of this folder can be put on a pool. */
  check(folder: string, settings: Settings): Promise<void>;
  workers(settings: Settings): Promise<WorkerInfo[]>;
  close(): Promise<void>;
}

/** All that the runtime needs from outside. */
export interface Services {
  home: string;
  env: NodeJS.ProcessEnv;
  /** The keys of search, log and MCP services, masked like provider keys. More are added as they are met. */
  serviceKeys: Set<string>;
  /** Those, and the providers'. */
  secrets(): string[];
  store: Store;
  models: Models;
  tools: Map<string, RuntimeTool>;
  chatTools: ChatTool[];
  engines: Record<string, Engine>;
  /** Whether anyone can answer an approval. */
  attended: boolean;
  pools: Pools;
  workspace(root: string): Workspace;
  checkouts(settings: Settings): Promise<Checkouts>;
  settings(folder: string, chat: Overrides): Settings;
  allowInProject(folder: string, rules: string[]): void;
  definitions(folder: string): Promise<Definitions>;
  instructions(folder: string): string;
  onDelta(agentId: string): void;
}
