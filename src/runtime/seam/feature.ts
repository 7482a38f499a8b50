import type { ZodMiniType } from 'zod/mini';
import type { ReplyFailure } from '../../models/types.ts';
import type { Intent } from '../../protocol/access.ts';
import type { Agent } from '../../protocol/agent.ts';
import type { Command, LeaveReason } from '../../protocol/chat.ts';
import type { Definition } from '../../protocol/definition.ts';
import type { Model } from '../../protocol/model.ts';
import type { Mail, QueuedMail } from '../../protocol/record.ts';
import type { Overrides, Settings } from '../../protocol/settings.ts';
import type { SetupItem } from '../../protocol/setup.ts';
import type { Locations, Place } from '../../setup/places.ts';
import type { DescribeReport } from '../record/render.ts';
import type { CallContext, ChatHandle, PlannedChildren, RunHandle, RuntimeTool } from './handles.ts';
import type { Services } from './services.ts';
import type { CommandPlace, SlashCommand } from './slash-commands.ts';
import type { ChildPlan, Feedback, OpenWrite, Result, Task, Verdict, Write } from './values.ts';

type MaybePromise<Value> = Value | Promise<Value>;

/**
 * The runtime's one seam. Each member is optional, and is asked of every feature in the order of their list. These
 * members run for agents that never use the feature, so each begins with a cheap test and only then imports its code.
 */
export interface Feature {
  /** Settings that the runtime must go by in place of the user's. Lists that add up are joined to theirs. */
  overrides?(settings: Settings, where: Locations): Overrides | undefined;
  /** The credentials that it keeps in the home. They are masked in every chat, whether or not that uses the feature. */
  secrets?(home: string): string[];
  /** More arguments for a task of `delegate`, by name. */
  taskOptions?: Record<string, TaskOption>;
  /** Adds to what is frozen for a sub-agent. Throws a UserError to refuse the task. */
  plan?(draft: ChildDraft): void;
  /** Carries its part of a completed sub-agent over to the new one that goes on from it. */
  followUp?(draft: FollowUpDraft): void;
  /** Called before planned sub-agents start. It may ask the user, and throws a UserError to refuse them. */
  beforeChildren?(run: RunHandle, batch: PlannedChildren): Promise<void> | undefined;
  /** Names a model to go on with, for the rest of this run, after a call has failed. `tried` begins with the agent's own. */
  standIn?(run: RunHandle, failure: ReplyFailure, tried: string[]): Promise<string | undefined> | undefined;
  /** Carries out a user's command that the core does not know, at once, in the process that holds the chat. */
  userCommands?: { [Type in Command['type']]?: (chat: ChatHandle, command: Extract<Command, { type: Type }>) => void };
  /** The tools that it gives this holder. */
  tools?(holder: ToolHolder): MaybePromise<RuntimeTool[]> | undefined;
  /** The `/NAME`s that it gives users. It is asked only when a client completes a name, or a message begins with one. */
  commands?(place: CommandPlace): MaybePromise<SlashCommand[]> | undefined;
  /** Gives a user's message as it is to go on record, once any `/NAME` is expanded. `key` is as for a command. */
  prepareMessage?(message: Mail, run: RunHandle, key: string): Promise<Mail> | undefined;
  /** Ends the system prompt of each agent of the chat, on every engine. */
  instructions?(chat: ChatHandle, contextWindow?: number): string | undefined;
  /** Its hooks for one run, or nothing if the run does not use it. */
  attach?(run: RunHandle): MaybePromise<RunHooks> | undefined;
  /** Adds its part to what a parent's model is told of a sub-agent's ending. */
  describeReport?: DescribeReport;
  engines?: Record<string, Engine>;
  /** What it finds of the user's set-up for a folder, in force or not. It runs nothing, and reports a broken file as an item. */
  survey?(survey: Survey): MaybePromise<SetupItem[] | undefined>;
  /** The same for what it reads in the front matter of files that another feature has found. */
  surveyFrontMatter?(where: Locations, files: Place[]): Promise<SetupItem[]>;
}

export interface Survey extends Locations {
  services: Services;
  settings: Settings;
  /** Only items that are a `guard` or that have `needsTrust` are wanted. Each chat asks this at its start, so it must be cheap. */
  brief: boolean;
  /** Only items that have `needsTrust` or `covers` are wanted. */
  forTrust?: boolean;
  /** Asks each feature's `surveyFrontMatter`. */
  frontMatter(files: Place[]): Promise<SetupItem[]>;
}

/** What a feature does in one run. An error in a hook fails that call or that run, and nothing else. */
export interface RunHooks {
  /** Called before the engine, with no slot held. A verdict ends the run there. */
  start?(): MaybePromise<Verdict | undefined> | Promise<void>;
  /** Added to the system prompt of a chat's own agent, at each turn. */
  prompt?(): string;
  /**
   * Called before an agent reads a user's message, as it was typed, on every engine. The text that it returns is told to
   * the model after the message. A UserError refuses the message. After a crash it is called again with the same `id`.
   */
  beforeMessage?(message: Readonly<QueuedMail>): MaybePromise<string | undefined>;
  /** Called before each call of the model, by the built-in engine. */
  beforeStep?(): MaybePromise<void>;
  /** Called before work goes to a model, on every engine. It may ask the user, or throw a Failure. */
  beforeModel?(model: Model): Promise<void>;
  /** Called once for a call that no rule refuses, on every engine, before it is judged. It may throw a Refusal. */
  screenCall?(call: ScreenedCall, context: CallContext): MaybePromise<Screening | undefined>;
  /** Called at the gate, for every engine. It can make a call need the user's answer, or throw a Refusal. */
  beforeCall?(intent: Intent, context: CallContext): MaybePromise<{ ask: string } | undefined>;
  /** Called just before files may change. It can throw a Refusal. Only the first feature that has this is asked. */
  beforeWrite?(write: Write): Promise<OpenWrite | undefined> | undefined;
  /** Judges the hosts that a sandboxed command connects to. Only the first feature that has this is asked. */
  hostGate?: CallContext['hostGate'];
  /** Called before the result of a model's call goes on record. It may return another in its place. */
  afterCall?(call: FinishedCall): MaybePromise<Result | undefined>;
  /** Called once all the calls of a reply have finished. */
  afterStep?(): MaybePromise<void>;
  /** Called before the built-in engine replaces the history with a summary. */
  beforeCompaction?(): MaybePromise<void>;
  /** Called once it has. The text that it returns is told to the model. */
  afterCompaction?(summary: string): MaybePromise<string | undefined>;
  /** Judges a final reply. Nothing, or a `completed` verdict, passes it on to the next feature. */
  review?(reply: string): MaybePromise<Verdict | Feedback | undefined>;
  /** Whether the record shows a review that a stop or a crash cut short. It then goes on before the model is called. */
  isReviewing?(): boolean;
  /** Called when the user leaves an idle chat, in a run of its own that calls only this and `end`. */
  leave?(reason: LeaveReason): Promise<void>;
  /** A finaliser: it is called however the run ends, last feature first. An error joins the ending's detail. */
  end?(verdict: Verdict): MaybePromise<Verdict>;
}

export interface ScreenedCall {
  intent: Intent;
  /** Its arguments. */
  input: unknown;
  /** Whether the mode and the rules would put it to the user. */
  asks: boolean;
}

export interface Screening {
  /** Arguments to use in place of the call's own. The gate judges them afresh. */
  input?: unknown;
  /** Why the user must be asked, whatever the mode. */
  ask?: string;
  /** Spares the question that the mode would put, as an allow rule does. */
  allow?: boolean;
}

interface FinishedCall {
  id: number;
  tool: RuntimeTool | undefined;
  result: Result;
}

interface TaskOption {
  schema: ZodMiniType;
  /** A sentence for the description of `delegate`. */
  summary?: string;
  /** As a tool's `describeArguments`, for this one argument. */
  describe?(settings: Settings): string | false;
  /** Lets `message_agent` give it a new value, which `run.state.options` then has. `announce` tells the sub-agent. */
  change?: { summary: string; announce(value: unknown): string };
}

/** A sub-agent while it is being planned. Features change `agent`, `launch`, `options`, `system` and `preamble` in place. */
interface ChildDraft extends Pick<ChildPlan, 'agent' | 'launch'> {
  parent: RunHandle;
  task: Task;
  options: Record<string, unknown>;
  role: Definition;
  model: Model;
  /** The step before it in a chain. */
  after?: ChildPlan;
  /** The paragraphs of its system prompt. Only what its siblings would share belongs here. */
  system: string[];
  /** What the runtime tells it ahead of its task. */
  preamble: string[];
}

/** A follow-up while it is being planned. It has the `earlier` sub-agent's launch. Features change the rest in place. */
interface FollowUpDraft {
  earlier: Readonly<Agent>;
  agent: Agent;
  /** A word for each thing that it takes over, as its parent is told. */
  carried: string[];
}

/** Who is asking for tools: a chat's own agent, a role that is about to be started, or a sub-agent at work. */
export interface ToolHolder {
  chat: ChatHandle;
  /** Absent for a role that is about to be started. */
  run?: RunHandle;
  /** Absent for a chat's own agent, unless it has taken one. For a sub-agent at work, `tools` are those frozen at its launch. */
  role?: Pick<Definition, 'tools'> & Partial<Definition>;
  /** The deny rules that bind it. */
  deny: string[];
}

/** What runs an agent: it reads the run's mail, appends to its record, and returns soon after a stop. */
export interface Engine {
  run(run: RunHandle): Promise<Verdict>;
}
