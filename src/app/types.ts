import type { Models } from '../models/types.ts';
import type { Agent, Launch } from '../protocol/agent.ts';
import type { Bisection, BisectOptions, BisectRequest } from '../protocol/bisect.ts';
import type { Blame } from '../protocol/blame.ts';
import type { AgentChanges, ChangeOutcome, Choice, MergeConflict, Standing } from '../protocol/changes.ts';
import type { Chat, Command, LeaveReason, Sender, Starter } from '../protocol/chat.ts';
import type { CsvOptions } from '../protocol/csv.ts';
import type { Definitions } from '../protocol/definition.ts';
import type { Attachment, Draft } from '../protocol/record.ts';
import type { AgentHistory, RetryRequest, RewindOutcome, RewindRequest } from '../protocol/rewind.ts';
import type { Overrides, Settings } from '../protocol/settings.ts';
import type { SlashCommandInfo } from '../protocol/slash-commands.ts';
import type { StepDetails } from '../protocol/step-details.ts';
import type { WorkerInfo } from '../protocol/workers.ts';
import type { Engine, Feature, Host, Renderer, RuntimeTool, Services } from '../runtime/index.ts';
import type { Store } from '../store/store.ts';
import type { Source } from '../tools/tables/bytes.ts';
import type { Input } from './input.ts';
import type { UnderWay } from './under-way.ts';
import type { Views } from './views.ts';

export interface AppOptions {
  env: NodeJS.ProcessEnv;
  /** A server's chats keep their background commands between the user's turns, and are resumed when it restarts. */
  kind: 'run' | 'serve';
  /** The client lists background commands and can end them, so they outlast a turn. A server's always does. */
  showsProcesses?: boolean;
  /** Whether anyone can answer approvals. If not, they end at once as `unanswered`. */
  attended: boolean;
  /** More tools, for the chat's own agent and the built-in `general` role. */
  tools?: RuntimeTool[];
  engines?: Record<string, Engine>;
  /** More features, after Coppice's own. */
  features?: AppFeature[];
  /** Hears of each error that no caller gets. `about` says what failed. By default, it is one line on stderr. */
  onError?(error: unknown, about: string): void;
}

/** A feature, with what it does outside of runs. */
export interface AppFeature extends Feature {
  /** Its share of the app's methods. Each loads its code when it is first called. */
  methods?(app: App, host: Host): Partial<FeatureMethods>;
  chats?: ChatHooks;
  /** Frees the disk of what it has left in the home. It is called now and then, by any process. */
  sweep?(app: App): Promise<void>;
  /** The credentials in a folder's set-up, which a share of a chat must not show. */
  secretsIn?(app: App, folder: string): Promise<string[]>;
  /** Starts what it does for as long as a server runs, and gives the function that stops it. */
  serve?(app: App): Promise<() => void>;
  /** Called once every run has ended, before the store closes. */
  close?(): Promise<void>;
}

/** What a feature does so that all it keeps for a chat follows that chat. Each may throw a UserError to refuse. */
interface ChatHooks {
  /** Every chat's start waits for this, so it begins with a cheap test. */
  start?(app: App, draft: ChatDraft): Promise<undefined> | undefined;
  fork?(app: App, originalId: string, draft: Pick<ChatDraft, 'agent' | 'launch'>): Promise<Writes>;
  move?(app: App, move: ChatMove): Promise<Writes>;
  /** Called before the chat's settings change. */
  configure?(launch: Launch, change: Extract<Command, { type: 'configure' }>): void;
  /** Called for a chat that a crash has left, and that is not resumed by itself. */
  abandon?(app: App, chatId: string): Promise<void>;
  /** Called once nothing of the chat runs, before its rows go. */
  delete?(app: App, chatId: string): Promise<void>;
}

/** What a hook has to store. It is called in the transaction that stores the chat's own change. */
export type Writes = (() => void) | undefined;

/** A chat that is about to be stored. Features change `agent`, `launch` and `overrides`. */
export interface ChatDraft {
  folder: string;
  settings: Settings;
  overrides: Overrides;
  agent: Agent;
  launch: Launch;
}

export interface ChatMove {
  chat: Chat;
  folder: string;
  /** Where a path now is. A feature that knows more may replace this. */
  newPath(path: string): string;
}

export interface NewChat {
  folder: string;
  text: string;
  attachments?: string[];
  settings?: Overrides;
  engine?: string;
  /** For a caller that has stored something under it already. */
  id?: string;
  title?: string;
  starter?: Starter;
  sender?: Sender;
  /** Throws to refuse. No process can write between this and the chat's start. */
  admit?(): void;
}

/** Coppice, wired together. Expected failures are UserErrors; a disk that cannot be written is a StoreError. */
export interface App extends FeatureMethods {
  home: string;
  env: NodeJS.ProcessEnv;
  /** For reading, in `store.db.snapshot`, and for its events. Chats change only through the methods below. */
  store: Store;
  models: Models;
  services: Services;
  features: AppFeature[];
  renderer: Renderer;
  onError: NonNullable<AppOptions['onError']>;
  /** For what is stored apart from a chat. The methods below see to it themselves. */
  input: Input;
  /** For what is shown or sent, and does not come from the record. */
  views: Views;
  settings(folder?: string, chat?: Overrides): Settings;
  definitions(folder: string): Promise<Definitions>;
  /** The `/NAME`s that a message in this folder may begin with. */
  slashCommands(folder: string): Promise<SlashCommandInfo[]>;
  survey: Services['survey'];
  /** Work that runs programs or sends commands. The host closes only after it. */
  tasks: UnderWay;
  /** Writes to the user's files. The store closes only after them. */
  writes: UnderWay;

  /** A new chat with its first message, running in this process. A repeated `commandId` returns the same chat. */
  start(chat: NewChat, commandId?: string): Promise<Chat>;
  /** A new, idle chat that carries this one's history and settings. The fork of a chat with no role may take one. */
  fork(chatId: string, role?: string): Promise<Chat>;
  rename(chatId: string, title: string): Promise<void>;
  /** Points a chat that is not working at the real path of a folder, as after its own was moved. Ends its processes. */
  move(chatId: string, folder: string): Promise<void>;
  /** Stops the chat first. */
  delete(chatId: string): Promise<void>;
  /**
   * Carries out a command: here, taking the chat if no process holds it, or else through its holder. Resolves once its
   * effect is committed; a stop may take a little longer to end every agent. A repeated `commandId` takes effect once.
   */
  command(chatId: string, command: Command, commandId?: string): Promise<void>;
  /**
   * Tells the features that the user has left these chats, or all. It passes over one that is at work, that another process
   * holds, or that has not worked in this process. It never rejects.
   */
  leave(reason: LeaveReason, chatIds?: string[]): Promise<void>;
  /** Whether this process is running the chat. */
  holds(chatId: string): boolean;
  /** Resolves once no agent of the chat is live in this process. Rejects if its writes were cut off. */
  settled(chatId: string): Promise<void>;

  /** What an agent that runs in this process is writing now, with no secret in it. */
  draft(agentId: string): Draft | undefined;
  /** How many characters there are of the call that an agent in this process is writing. */
  writtenSoFar(chatId: string, agentId: string): number;
  /** The end of what a command that an agent awaits in this process has printed, with no secret in it. */
  printedSoFar(chatId: string, agentId: string, command: string): string | undefined;
  /** Tells when the draft of any agent in this process has grown. Returns a function that unsubscribes. */
  onDelta(listener: (agentId: string) => void): () => void;

  /** Resumes what a server was running when it died, in the last ten minutes and at most three times. */
  recover(): Promise<void>;
  /** Ends this process's commands and closes the store. Runs that are still live become `interrupted`. */
  close(): Promise<void>;
}

export interface CsvOrder extends CsvOptions {
  source: Source;
  output: string;
}

/**
 * What the library, the terminal and other features ask of a feature without importing it. Like a route in
 * `protocol/api/`, a method is declared here and is missing once its feature is removed.
 */
interface FeatureMethods {
  /** Stores a user's file, for a message to attach. Throws a UserError for one that cannot be attached. */
  attach(name: string, content: Buffer, folder: string): Promise<Attachment>;

  /** What an agent and those beneath it have changed. */
  changes(agentId: string): Promise<AgentChanges>;
  /** Brings the work of an agent's private checkout into its parent's files. */
  merge(
    agentId: string,
    reviewed?: string,
    options?: { keepBoth?: boolean; choices?: Choice[] },
  ): Promise<ChangeOutcome>;
  /** Both sides of each file that would stop that merge. */
  conflicts(agentId: string): Promise<MergeConflict[]>;
  /** What has become of the work of its sub-agents, by their ids. */
  merges(agentId: string): Promise<Record<string, Standing>>;
  /** Takes its edits, or its merge, back out of its parent's files. */
  undo(agentId: string): Promise<ChangeOutcome>;

  /** An agent's turns and steps, with the files of each. */
  history(agentId: string): Promise<AgentHistory>;
  /** Takes its files, its conversation or both back to just before a turn or a step. It stops the agent first. */
  rewind(agentId: string, request: RewindRequest): Promise<RewindOutcome>;
  undoRewind(chatId: string, options?: { dryRun?: boolean }): Promise<RewindOutcome>;
  /** Rewinds, and sets the agent going again. */
  retry(agentId: string, request: RetryRequest): Promise<RewindOutcome>;

  /** One step, by its number or by one of its entries. */
  step(agentId: string, which: { step?: number; entry?: number }): Promise<StepDetails>;
  /** Finds the step after which a command fails. */
  bisect(agentId: string, request: BisectRequest, options?: BisectOptions): Promise<Bisection>;
  /** Who wrote each line of a file. */
  blame(folder: string, file: string): Promise<Blame>;

  /** Prepares a chat that is one CSV job, with its first message as the instruction. Gives the function that starts it. */
  prepareCsvJob(chat: NewChat, order: CsvOrder): Promise<(commandId?: string) => Promise<Chat>>;
  /** Those that answer now; none unless Temporal is set. */
  workers(settings: Settings): Promise<WorkerInfo[]>;
  /** Throws, with the cause, unless sub-agents of this folder can be put on the pool. */
  checkPool(pool: string, folder: string, settings: Settings): Promise<void>;
}

export type ChatLifecycle = Pick<App, 'start' | 'fork' | 'rename' | 'move' | 'delete' | 'recover' | 'command'>;

/** The app before it has the methods that are built on it. */
export type CoreApp = Omit<App, keyof FeatureMethods | keyof ChatLifecycle>;
