import type { Destination } from '../protocol/hosts.ts';
import type { ProcessMark } from '../store/processes.ts';

/** The largest file that a workspace reads, and so that a file tool writes. */
export const MAX_FILE_MIB = 32;

/** What decides which paths are open to one agent. */
export interface PathRules {
  scratch: string;
  /** More paths that count as inside for reading. */
  read: string[];
  /** Folders of the user's set-up that count as inside for reading. They may lie in Coppice's home, but open no credentials. */
  readable?: string[];
  /** More folders that may be written. */
  write?: string[];
  /** Files that sandboxed commands cannot change. */
  readOnly?: string[];
  denyRead: string[];
  /** The deny rules in force. */
  deny: string[];
}

/**
 * `writable` can be written like the workspace but is not part of it, and `shared` can be read like it. `guarded` can
 * be read but never written, and `secret` can be neither.
 */
export type Zone = 'workspace' | 'scratch' | 'writable' | 'shared' | 'guarded' | 'secret' | 'outside';

export interface ResolvedPath {
  /** Absolute, after symlinks resolve. */
  path: string;
  /** Relative to the workspace when inside it. */
  shown: string;
  zone: Zone;
  /** Whether reading it needs no approval. */
  inside: boolean;
  /** Whether it is a folder outside, which an approval then covers in place of its parent. */
  folder: boolean;
  /** For a path that does not exist: how it is spelt on disk, where only Unicode forms or kinds of space differ. */
  lookalike?: string;
  /** For a path in the folder that a private checkout copies: the same path in the copy. */
  twin?: { shown: string; exists: boolean };
}

export interface SearchRequest {
  /** A resolved file or folder. */
  path: string;
  /** A regular expression. Without one, the search lists files. */
  pattern?: string;
  /** Lines to give around each match. */
  context?: number;
  /** Relative to `path`. */
  glob?: string;
  limit: number;
  /** Whether ignored files count, too. Such a search gets only a few seconds. */
  ignored?: boolean;
}

export interface SearchResult {
  lines: string[];
  /** Whether the limit or the deadline left some out. */
  cut: boolean;
  /** Whether it searched a folder by the ignore rules. */
  skipsIgnored?: boolean;
  /** For a pattern that is not ASCII: the files that are not UTF-8, and so were searched as Windows-1252. */
  legacy?: string[];
}

/** How far a command reaches, from narrowest to widest. All but `full` are sandboxed. */
export type Confinement = 'read' | 'write' | 'network' | 'full';

export interface CommandRequest {
  command: string;
  /** What it reads on its standard input. */
  input?: string;
  /** How much of the start of its output is given back, where that is more than usual. */
  outputBytes?: number;
  confinement: Confinement;
  /** It does not even reach the workspace's own servers, through which it could change things. */
  offline?: boolean;
  /** With `read`, it may write in the workspace all the same, and that is thrown away. */
  discardsWrites?: boolean;
  /** `sandbox.hosts`. A local address is reached through the proxy only if it is among these. */
  hosts?: string[];
  /** Nobody was asked, so it gets none of the user's credentials, and no folder of `sandbox.write`. */
  contained?: boolean;
  seconds: number;
  /** The memory for it and all that it starts. Without this, it has no limit. */
  megabytes?: number;
  background: boolean;
  /** The names of the secrets that its output may show. */
  revealed?: string[];
}

export interface HostRefusal {
  /** Completes "The sandbox did not reach HOST: ...". */
  why: string;
  /** Nobody has said no, so a command with access `network` may still get there. */
  needsNetwork?: boolean;
}

/** Whether a sandboxed command may connect there. It may ask the user, and the command's time stands still meanwhile. */
export type HostJudge = (destination: Destination) => Promise<HostRefusal | undefined>;

export interface MissedHost extends HostRefusal {
  host: string;
  /** The user has allowed it since. */
  isAllowedNow?: boolean;
}

/** Paths from the workspace's root. */
export interface DiscardedWrites {
  /** What git ignores and a tool makes again. */
  caches: string[];
  others: string[];
}

export interface CommandResult {
  /** Null when a signal ended it. */
  exit: number | null;
  timedOut: boolean;
  /** Whether it was ended for passing `megabytes`. */
  outOfMemory?: boolean;
  /** The hosts that it asked the proxy for and did not reach. Absent if it had no proxy. */
  missed?: MissedHost[];
  /** What it wrote under `discardsWrites`. */
  discarded?: DiscardedWrites;
  /** The tracked files and folders that a deny rule closed to it, and that git could not take for unchanged. */
  hiddenFromGit?: string[];
  /** The paths that a deny rule closed to it, or made read-only. */
  denied?: string[];
  /** All of the output, or its head and tail with the name of the file that has more. */
  output: string;
}

export type { ProcessMark };

export interface StartedProcess {
  mark: ProcessMark;
  command: string;
  /** Set for a background command: the file that takes its output. */
  log?: string;
  /** The end of its output until now. Only a command on this machine has it. */
  printedSoFar?(): string;
  /** Settles once the shell has exited and all that it left behind has been ended. */
  exited: Promise<number | null>;
  /** Its agent has killed it, and so needs no word of its end. */
  wasKilled?: boolean;
  /** SIGTERM (SIGINT for Python), then SIGKILL after a grace period. */
  end(): Promise<void>;
}

export interface RunningCommand extends StartedProcess {
  result: Promise<CommandResult>;
}

/** A folder that shows other folders' files, and keeps what is written to it to itself. */
export interface Overlay {
  path: string;
  /** What it shows, topmost first. None of them is ever changed. */
  lower: string[];
  /** The folder for its changes, which outlast the mount. */
  state: string;
}

/** How a private checkout stands to the user's folder. */
export interface CheckoutLayout {
  top: string;
  /** The user's folder that it copies. */
  origin: string;
  /** What it reads but must not change. */
  borrowed: string[];
  /** The git folder of the user's repository, whose objects it uses. */
  repository?: string;
  /** Coppice's own folder beside it. */
  state?: string;
  /** Set if commands see it at the path of `origin`, with these mounted in it. */
  overlays?: Overlay[];
}

/** The way into a private checkout for a program that is not a command, such as an MCP server. It confines nothing. */
export interface Entrance {
  /** What goes before the program. */
  argv: string[];
  env: Record<string, string>;
  /** The workspace's root, as the program sees it. */
  folder: string;
  /** Text that names the user's folder, made to name the copy. */
  translate(text: string): string;
  /** To be called once the program has ended. */
  release(): void;
}

export interface SandboxStatus {
  available: boolean;
  advice?: string;
}

/** Where an agent's files and commands live. Requests and answers are plain data, so it can be on another machine. */
export interface Workspace {
  root: string;
  /** What is changed in it reaches the user's files only by a merge. */
  isPrivate?: boolean;
  locate(path: string, reach: PathRules): Promise<ResolvedPath>;
  /** Null if there is no such file. Throws a UserError for whatever is not a regular file of a readable size. */
  read(path: string): Promise<Buffer | null>;
  /** Writes in one step, and only if the file still holds `before`. Null stands for no file. */
  replace(path: string, before: Buffer | null, after: Buffer | null): Promise<boolean>;
  search(request: SearchRequest, reach: PathRules, signal: AbortSignal): Promise<SearchResult>;
  /** Without `judge`, a sandboxed command gets no proxy. */
  start(request: CommandRequest, reach: PathRules, judge?: HostJudge): Promise<RunningCommand>;
  sandbox(): Promise<SandboxStatus>;
  /** Only a private checkout on this machine has these two. */
  checkout?: CheckoutLayout;
  enter?(): Promise<Entrance>;
  /** Work that stays on another machine because git cannot carry it, in a sentence. */
  leftBehind?(): string | undefined;
}
