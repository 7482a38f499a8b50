/** The ways in which a chat can work. `chat` is the plain one. */
export const CHAT_MODES = ['chat', 'swarm', 'plan', 'goal', 'research'] as const;
export type ChatMode = (typeof CHAT_MODES)[number];

export const CHAT_MODE_HINTS: Record<ChatMode, string> = {
  chat: 'Delegates where it sees fit',
  swarm: 'Splits the task among sub-agents',
  plan: 'Changes nothing until you approve a plan',
  goal: 'Works until your checks and a reviewer agree',
  research: 'Writes a report with checked citations',
};

export interface PlanProgress {
  mode: 'plan';
  phase: 'proposed' | 'revising' | 'approved' | 'rejected';
}

export interface Check {
  command: string;
  /** Absent until it has run in this round. */
  passed?: boolean;
  /** The `result` entry that has its output. */
  output?: number;
}

export interface GoalProgress {
  mode: 'goal';
  phase: 'working' | 'checking' | 'reviewing' | 'met' | 'impossible' | 'blocked' | 'stalled' | 'out_of_rounds';
  round: number;
  /** The last round that it may have. */
  rounds: number;
  /** Those that it had used when it was last taken up again after ending unmet. */
  roundsBefore?: number;
  /** While the agent works, these are the last round's. */
  checks: Check[];
  /** Why the last round fell short, or why the goal has ended. */
  reason?: string;
  /** The test files that have changed since the goal began. */
  tests: string[];
  /** A digest of the last round's files and check output, and how many rounds in a row have made no progress. */
  mark?: string;
  idle: number;
}

/** A file or page that an agent has opened. Its number is its place in the ledger, from 1. */
export interface Source {
  target: string;
  cited?: true;
}

/** A citation with no link: `[3]`, `[^3]` or `[1, 2]`. */
export const BARE_CITATION = /\[\^?(\d{1,3}(?:\s*[,;–-]\s*\d{1,3})*)\]/g;

export const RESEARCH_PHASES = ['plan', 'gather', 'synthesise', 'report'] as const;

export interface ResearchProgress {
  mode: 'research';
  phase: (typeof RESEARCH_PHASES)[number];
  sources: Source[];
}

/** Where a mode stands. It rides on a note in the chat's record, and the newest one holds. */
export type Progress = PlanProgress | GoalProgress | ResearchProgress;

/** The ledger, where a research report has just been accepted. */
export const reportSources = (progress?: Progress): Source[] | undefined =>
  progress?.mode === 'research' && progress.phase === 'report' ? progress.sources : undefined;

/** A line for each source that is cited, such as `[2] docs/a.md`. */
export const listCited = (sources: Source[]): string[] =>
  sources.flatMap(({ target, cited }, index) => (cited ? `[${index + 1}] ${target}` : []));
