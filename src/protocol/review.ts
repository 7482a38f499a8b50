// A chat's changes as the user reviews them, and the comments on their lines.
import type { Author } from './blame.ts';
import type { ChangedFile, ChangeOutcome, NotKept } from './changes.ts';

/** The edits numbered above `after`, up to `upTo`. */
export interface EditRange {
  after?: number;
  upTo?: number;
}

export interface ReviewedFile extends Pick<ChangedFile, 'path' | 'change' | 'uncertain'> {
  /** The hash of its content after these edits. Empty for a deleted file. */
  version: string;
  /** The last of its edits. */
  edit: number;
  /** The user has marked this version as seen. */
  seen: boolean;
  /** Git ignores it, and only commands have written it. */
  isOutput?: true;
}

export interface Review {
  files: ReviewedFile[];
  notKept: NotKept[];
  /** The chat's last edit. */
  upTo: number;
  /** The last edit that there was when the user looked before, or 0. */
  lookedUpTo: number;
  /** Whether an agent was at work, so that more may follow. */
  isWorking: boolean;
  /** The turns that changed files. */
  turns: (EditRange & { number: number; prompt: string })[];
}

/** As in a unified diff, but a side with no lines starts at the line that follows. */
export interface Hunk {
  oldStart: number;
  newStart: number;
  /** Each with its sign: `+`, `-` or a space. */
  lines: string[];
  /** Indexes into the file's `authors`. */
  authors: number[];
}

export interface ReviewedDiff {
  hunks: Hunk[];
  authors: Author[];
  /** How many lines the file has now. */
  length: number;
  /** What changed that no line shows. */
  note?: string;
  /** Each side in base64. */
  image?: { mediaType: string; before?: string; after?: string };
  /** Somebody else changed the same lines between two of the chat's edits, so the diff has some of their work. */
  mixed?: true;
}

/** Without `hunk`, the whole file. The range must be the one that was shown, with its `upTo`. */
export interface RevertRequest extends EditRange {
  path: string;
  hunk?: number;
}

export interface RevertOutcome extends ChangeOutcome {
  /** The edit that it made, by which it can be undone. */
  edit?: number;
}

/** Where lines stand in a diff. Those on the `old` side were removed. */
export interface LineRange {
  side: 'old' | 'new';
  line: number;
  endLine: number;
}

export interface NewComment extends LineRange, EditRange {
  path: string;
  text: string;
}

export interface StoredComment extends LineRange {
  id: string;
  path: string;
  text: string;
  /** The version of the file that was shown, and those lines as they were. */
  version: string;
  quote: string[];
  /** The agent that wrote the lines. */
  writer?: string;
  /** The agent that made the comment, where the user did not. */
  reviewer?: string;
  /** The agent that it was sent to. */
  sentTo?: string;
}

export interface LineComment extends StoredComment {
  /** Its lines are no longer in the file as they were. */
  changed: boolean;
  /** Where its lines end in the chat's latest version, if that is another and has them. */
  latest?: { version: string; endLine: number };
  /** Its writer, or the chat where that takes no messages. */
  recipient: string;
}

export interface SendRequest {
  comments: string[];
  to: 'writers' | 'chat';
}

export const MOST_COMMENTS = 2000;
export const COMMENT_CHARS = 20_000;
export const REVIEW_COMMAND = 'review-changes';

export const describeLines = ({ side, line, endLine }: LineRange): string =>
  `${side === 'old' ? 'removed ' : ''}${line === endLine ? `line ${line}` : `lines ${line}–${endLine}`}`;

export const whereNow = ({ side, line, endLine, latest }: LineComment): LineRange =>
  latest ? { side, line: latest.endLine - endLine + line, endLine: latest.endLine } : { side, line, endLine };

/** How many lines a hunk has of the file before, or after. */
export const lengthOn = (side: LineRange['side'], { lines }: Pick<Hunk, 'lines'>): number =>
  lines.filter((line) => line[0] !== (side === 'old' ? '+' : '-')).length;
