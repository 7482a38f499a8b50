import type { ZodMiniType } from 'zod/mini';
import type { Access, Intent, PermissionMode } from '../protocol/access.ts';
import type { LineCounts, Preview } from '../protocol/changes.ts';
import type { Attachment, SeenFile } from '../protocol/record.ts';
import type { Settings } from '../protocol/settings.ts';
import type { Redactor } from './secrets/redactor.ts';
import type { HostJudge, MissedHost, StartedProcess, Workspace } from './workspace.ts';

/** A part of a result that is not text. */
export interface Media extends Omit<Attachment, 'id' | 'size'> {
  content: Buffer;
}

/** What a call gives back: content for the model, which is `text` and then `media`, and facts for the record. */
export interface Outcome {
  /** Bounded: more than about 50 KB goes to a file, and this is its preview. */
  text: string;
  media?: Media[];
  error?: boolean;
  /** The file that the agent now knows. */
  saw?: SeenFile;
  /** The file that the call changed, relative to the workspace when inside it. */
  changed?: string;
  /** That file is new. */
  created?: true;
  /** What the call did to a file that was there, where its input does not tell. */
  diff?: LineCounts & { patch: string };
  /** The call's input is a chart or a table to show. */
  artifact?: true;
  /** The command that the call ran; `exit` is null when it was killed or is still running. */
  ran?: { command: string; exit: number | null };
  /** The access that the sandbox seems to have kept from it, or an `answer` about a host that came too late for it. */
  lacked?: 'write' | 'network' | 'answer';
}

/** What the runtime remembers about files. Paths are absolute, after symlinks resolve. */
export interface FileLedger {
  /** The version that this agent last read or wrote. */
  seen(path: string): SeenFile | undefined;
  /** The agent whose file tool last wrote the path, with the content that it left. */
  lastWrite(path: string): { by: string; content: Buffer } | undefined;
  /** Stores both versions, and resolves once they are committed. Write only after that. */
  keep(path: string, before: Buffer | null, after: Buffer): Promise<void>;
}

export interface GatedCommand {
  text: string;
  background: boolean;
}

/** Judges the hosts that one sandboxed command connects to. */
export interface HostGate {
  judge: HostJudge;
  /** To be called once the command has ended. Gives the hosts that still awaited an answer. */
  close(exit: number | null): Promise<MissedHost[]>;
}

export interface ToolContext {
  workspace: Workspace;
  /** The record masks each result. A tool needs this only before it cuts a text, or writes it to a file. */
  redactor: Redactor;
  /** This agent's own folder for spilled output, and its `TMPDIR`. It may not exist yet. */
  scratch: string;
  /** The mode that the gate applies to this call. */
  mode: PermissionMode;
  /** The rules that the gate applies to this agent. Without this, those in the settings. */
  rules?: Pick<Access, 'allow' | 'deny'>;
  /** The folders of the skills that it has loaded. */
  readable?: string[];
  settings: Settings;
  signal: AbortSignal;
  files: FileLedger;
  /** Files that a sandboxed command must leave as they are, since they are too large to keep for Undo. */
  readOnly?(): string[] | undefined;
  /** Records a process, so that it is shown, ended with its agent and reaped after a crash. */
  track(process: StartedProcess): void;
  /** Whether a background command lasts beyond this turn. */
  keepsProcesses?: boolean;
  /** Without this, sandboxed commands reach no host. */
  hostGate?(command: GatedCommand): HostGate;
}

/** A call that is ready to run. The gate judges `intent`, and `execute` does that and no more. */
export interface PreparedCall<Result = Outcome> {
  intent: Intent;
  /** Called only before and after the user is asked. It throws if the call would fail, which spares the question. */
  preview?(): Promise<Preview>;
  execute(): Promise<Result>;
}

/** Expected failures are an `error` outcome or a thrown UserError; the model reads either. */
export interface Tool<Input = unknown, Context = ToolContext, Result = Outcome> {
  name: string;
  description: string;
  /** The runtime drops blank, null and empty optional arguments, then validates with this. */
  input: ZodMiniType<Input>;
  /** Another program's JSON Schema, shown in place of `input`. The arguments then pass as they are. */
  schema?: Record<string, unknown>;
  /** Whether it may have side effects: it then keeps its order, and is never run again after a crash. */
  changes: boolean;
  /** Whether it changes no file but the one that its outcome names. */
  namesChange?: boolean;
  /** Works out what the call would do, and has no effect itself. */
  prepare(input: Input, context: Context): PreparedCall<Result> | Promise<PreparedCall<Result>>;
}
