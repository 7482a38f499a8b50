import type { Agent, EndState, FailReason, Reason } from './agent.ts';
import type { AgentChanges, CheckoutRef, LineCounts } from './changes.ts';
import type { Block, Effort, Finish, Usage } from './model.ts';
import type { Progress } from './modes.ts';

/** What the runtime saw a run do, whatever the agent says. */
export interface Facts {
  modelCalls: number;
  toolCalls: number;
  filesChanged: string[];
  commands: number;
  /** `filesChanged` has what its commands changed. An earlier release only guessed at that, in `unattributed`. */
  commandsFollowed?: true;
  unattributed?: AgentChanges['unattributed'];
  /** Set if its task had a check, which its result passed. */
  checkPassed?: true;
  /** What the user told it along the way. */
  steered: string[];
  /** Where its work is saved, if it had a private checkout. */
  checkout?: CheckoutRef;
  /** The calls that made charts and tables, its descendants' included. */
  artifacts?: number[];
}

export interface Ending {
  state: EndState;
  reason?: Reason;
  detail?: string;
  /** Whole; partial work unless the state is `completed`. */
  result: string;
  facts: Facts;
  /** It closes a run that a rewind cut in the middle. */
  rewound?: true;
}

/** A child's ending as its parent gets it. `id` is the `ending` entry, where the text is stored. */
export interface Report extends Ending {
  id: number;
  agent: Pick<Agent, 'id' | 'name' | 'nickname'>;
}

export interface Attachment {
  id: string;
  name: string;
  mediaType: string;
  size: number;
  /** In pixels, for an image that has been fitted to a model. */
  width?: number;
  height?: number;
}

/** A stretch of a text, by offsets. */
export interface Span {
  start: number;
  end: number;
}

/** What an agent knows of a file. */
export interface SeenFile {
  path: string;
  /** Stands for one version of it. */
  stamp: string;
  /** The only stretches of that version's text that it has been shown, in order. Absent for all of it. */
  parts?: Span[];
}

/** A file of the user's set-up, such as a skill, whose text an entry brings to the model. */
export interface LoadedFile {
  name: string;
  source: string;
  /** Changes with its text, for a file that is given again once it is edited. */
  version?: string;
  /** A folder that the agent and those beneath it may read from then on. */
  folder?: string;
  /** Rules that hold for the agent until its task is completed, or the user writes again. */
  allow?: string[];
  deny?: string[];
  /** Set if it has hooks of its own, which bind the agent from then on: whose file it is, and from which folder. */
  hooks?: { scope: 'personal' | 'project' | 'plugin'; base: string };
}

/** A message, in the inbox or in the record. One from a `child` has reports; `runtime` is Coppice's own voice. */
export interface Mail {
  from: 'user' | 'parent' | 'child' | 'runtime';
  text: string;
  attachments?: Attachment[];
  /** What a model gets in their place: text and fitted images, also of the files that `text` names as `@path`. */
  prepared?: Attachment[];
  reports?: Report[];
  /** The `/NAME ARGUMENTS` that the user wrote, of which `text` is the expansion. */
  typed?: string;
  loaded?: LoadedFile[];
  /** It is a `/NAME` that gives the reply itself, with no call of the model. */
  answeredByCommand?: true;
  /** That command is about the conversation itself, and so is no part of the task. */
  aside?: true;
  /** The task that a sub-agent was started with. */
  brief?: true;
  /** On a parent's later message, once it is read: the change number at which it was sent. */
  posted?: number;
  /** It is background for the model alone, and outdates the last message on this topic. */
  topic?: string;
  /** New values for options of the sub-agent's task. */
  options?: Record<string, unknown>;
  /** On a nudge from the runtime: how the run fails if nudging does not help. */
  about?: FailReason;
  /** On the runtime's request for a last summary: why the run ends. */
  closing?: string;
  /** On a child's question. */
  asker?: Pick<Agent, 'id' | 'nickname'>;
  /** On the runtime's word that a question will get no answer. */
  dismisses?: true;
}

export const attachmentsForModel = (entry: Pick<Mail, 'attachments' | 'prepared'>): Attachment[] =>
  entry.prepared ?? entry.attachments ?? [];

/** Whether it adds to or changes the task that the agent was given. */
export const isSteer = ({ from, brief }: Mail): boolean => !brief && (from === 'user' || from === 'parent');

/** Whether it is only for the model, so that no transcript shows it. */
export const isBackground = (entry: EntryBody): boolean => entry.kind === 'message' && entry.topic !== undefined;

/** Mail that waits in an inbox. Once read, it is a `message` entry. */
export interface QueuedMail extends Mail {
  id: number;
}

/** What the record lacks to rebuild a model request. */
export interface Sent {
  /** With its port, unless that is the usual one. */
  host: string;
  wire: string;
  /** The CRC-32 of the body. */
  crc: number;
  /** The last entry that it was built from. */
  upTo: number;
  maxOutput: number;
  window: number;
  effort?: Effort;
  fast?: true;
  /** The optional fields that were left out, since the provider refuses them. */
  without?: string[];
  /** On a compaction: it summarised the newest stretch too. */
  whole?: true;
}

/** Retention has replaced this call's input or this result's text, which had `size` bytes. */
export interface Removal {
  days: number;
  size: number;
  /** The change number at which it did. */
  change: number;
}

/** What the user asked for. It is on the agent that they named, and not on those beneath it that went back with it. */
export interface Rewind {
  /** It went to just before this one. */
  turn?: number;
  step?: number;
  only?: 'files' | 'conversation';
  /** The `rewind` entry that it undoes, and whether that abandoned newer work, so that it can be undone in turn. */
  undoes?: number;
  abandonsWork?: true;
  /** The files that it changed. */
  files: string[];
  /** What its undo needs: the number of its writes, the edits that it took back and put back, and the merges that it reset. */
  effects: {
    number: number;
    tookBack: number[];
    putBack: number[];
    merges: { owner: string; merged?: string; skipped: string[] }[];
  };
}

/** What a rewind took out of an inbox. A report is the id of its ending. */
export interface Unread {
  letters: Mail[];
  reports: number[];
}

export type HookOutcome = 'passed' | 'blocked' | 'failed';

export type EntryBody =
  | ({ kind: 'message' } & Mail)
  | Block
  /** Closes one model call. Blocks before a `broken` step with no call were retried, and are not in the context. */
  | {
      kind: 'step';
      finish: Finish;
      model: string;
      usage: Usage;
      startedAt: number;
      /** A step with a purpose closes no reply. `usage` is what an outside engine reported between two. */
      purpose?: 'compaction' | 'search' | 'usage';
      sent?: Sent;
      /** Why the model refused, where the provider says. */
      refusal?: string;
      /** As on a note. Only a step that was recorded before schema 3 has one. */
      key?: string;
    }
  /** A call with side effects is about to run. `readOnly`: the gate held it to reading. */
  | { kind: 'start'; call: number; readOnly?: true }
  | {
      kind: 'result';
      /** The `call` entry, or the note of a durable step, that it answers. Results are stored as they finish, not in call order. */
      call: number;
      text: string;
      error?: boolean;
      /** Beside `error`: the gate did not let the call run. */
      denied?: true;
      /** Content that is not text, such as an image. */
      attachments?: Attachment[];
      reports?: Report[];
      loaded?: LoadedFile[];
      /** The text holds Coppice's own tags, and what they enclose is escaped already. */
      rendered?: true;
      /** It returned before its work was over. A durable step is then made again when its key next comes up. */
      unfinished?: true;
      saw?: SeenFile;
      changed?: string;
      created?: true;
      /** What it did to a file that was there, unless that is binary or too large to compare. */
      diff?: LineCounts & { patch: string };
      merged?: string[];
      artifact?: true;
      ran?: { command: string; exit: number | null };
      /** How a hook's run ended. `text` has what it printed or, with no `exit`, why it did not finish. */
      hook?: { outcome: HookOutcome; exit: number | null; timedOut?: true };
    }
  /** A sub-agent was started by that call. */
  | { kind: 'child'; call: number; agent: string }
  /** For the user; the model never sees it. With a `key` it opens a durable step, and stands for that step's call. */
  | {
      kind: 'note';
      text: string;
      key?: string;
      warns?: true;
      progress?: Progress;
      /** The sub-agents that this step starts are attempts at one task. */
      comparison?: { check?: string };
      hook?: string;
      /** The tool call that a hook ran for. */
      forCall?: number;
      /** The command, if the step is a check of the agent's work. */
      check?: string;
      loaded?: LoadedFile[];
    }
  /** Each result and message since the last step reaches the model cut to this many characters. */
  | { kind: 'fit'; chars: number }
  /** The request's prefix changes here. A `summary` replaces the history before `keepFrom`. */
  | {
      kind: 'epoch';
      model: string;
      prefix: string;
      summary?: string;
      keepFrom?: number;
      /** What `model` is no longer sent, since its provider refused it: the images of these entries, or a tool. */
      refused?: { images?: number[]; tool?: string };
      /** From here on, each of these results reaches the model as a line that says where its text is. */
      cleared?: number[];
    }
  /** The record goes on from how it stood at the entry `to`. What came since is abandoned. Without `to`, all stands. */
  | { kind: 'rewind'; to?: number; action?: Rewind; unread?: Unread }
  | ({ kind: 'ending' } & Ending);

/** `id` is the change number at which it was appended, so ids rise across the whole home. */
export type Entry = EntryBody & { id: number; agentId: string; at: number; removed?: Removal };
export type EntryOf<Kind extends Entry['kind']> = Extract<Entry, { kind: Kind }>;

/** Text that is still being written. It is never stored: the finished block replaces it. */
export interface Draft {
  kind: 'thought' | 'text';
  text: string;
}

/** The calls whose charts and tables an entry brings: its own, or those of the sub-agents that it reports on. */
export function artifactsIn(entry: Entry): number[] {
  if (entry.kind === 'result' && entry.artifact) return [entry.call];
  return ('reports' in entry && entry.reports?.flatMap(({ facts }) => facts.artifacts ?? [])) || [];
}

/** A rewind writes an ending too, but no run has ended then. */
export const endsRun = (entry: Entry): entry is EntryOf<'ending'> => entry.kind === 'ending' && !entry.rewound;
