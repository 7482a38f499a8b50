import type { Intent } from '../../protocol/access.ts';
import type { Place } from '../../setup/places.ts';

/** The events that Coppice has, by Claude Code's names. */
export const EVENTS = [
  'SessionStart',
  'UserPromptSubmit',
  'PreToolUse',
  'PermissionRequest',
  'Notification',
  'PostToolUse',
  'PostToolUseFailure',
  'SubagentStart',
  'SubagentStop',
  'Stop',
  'PreCompact',
  'PostCompact',
  'SessionEnd',
] as const;
export type HookEvent = (typeof EVENTS)[number];

export type FormatName = 'claude' | 'codex' | 'cursor' | 'copilot' | 'gemini';

/** A file that may hold hooks. */
export interface HookFile extends Place {
  /** A plugin's, which its hooks get in their environment. */
  variables?: Record<string, string>;
  /** Hooks that a plugin's manifest holds itself. */
  inline?: Record<string, unknown>;
  /** It is a skill or a command. */
  isPrompt?: true;
}

/** A file of the project that a hook's command runs. It need not exist. */
export interface Script {
  path: string;
  /** The end of the path as the command has it. Absent for a file that another script loads. */
  written?: string;
  /** The command runs it with no interpreter before it. */
  mustBeExecutable?: boolean;
  /** Its content when the user trusted it. */
  trusted?: Buffer;
}

export interface Hook {
  file: HookFile;
  format: FormatName;
  event: HookEvent;
  /** The event as its file names it. */
  eventName: string;
  matcher?: string;
  /** From `if`: it runs only for a call that these rules cover. */
  rules?: string[];
  command: string;
  /** Where it runs, from the project's root. */
  cwd: string;
  env: Record<string, string>;
  seconds: number;
  /** Nothing waits for it, and it decides nothing. */
  isAsync: boolean;
  /** It waits for the earlier hooks of the event that have this too. */
  inOrder: boolean;
  /** It is dropped once it has passed. */
  once?: true;
  /** Which of its failures block what it judges. A timeout, or an answer that cannot be read, is no `error`. */
  blocksOn?: 'error' | 'any failure';
  /** How often in one run it may send the agent back to work. */
  maxBlocks: number;
  /** Only a project's hook has any. */
  scripts: Script[];
}

/** A tool call, with Coppice's names. */
export interface ToolCall {
  /** Its entry in the record. */
  id: number;
  intent: Intent;
  input: Record<string, unknown>;
  /** It is made through `mcp_call`, so the tool's own arguments are one level down. */
  isWrapped?: boolean;
  /** The file or folder that it names, in full, as commands see it. */
  path?: string;
}

/** One time that an event happens. */
export interface Occurrence {
  event: HookEvent;
  /** Tells it from the agent's others, across restarts too. */
  key: string;
  /** What a matcher is tried on, unless that is a tool: a role, a trigger, a source. */
  subject?: string;
  call?: ToolCall;
  /** What the call gave. */
  output?: string;
  /** How often hooks have sent the agent back in this run. */
  blocks?: number;
  /** More input for the hook, by Claude Code's names. */
  fields?: Record<string, unknown>;
}

/** Whether it is there to keep an agent from something. */
export const isGuard = ({ event, isAsync }: Pick<Hook, 'event' | 'isAsync'>): boolean =>
  !isAsync && (event === 'PreToolUse' || event === 'PermissionRequest' || event === 'UserPromptSubmit');

export const describeHook = ({
  eventName,
  matcher,
  command,
}: Pick<Hook, 'eventName' | 'matcher' | 'command'>): string =>
  `${eventName}${matcher ? ` (${matcher})` : ''}: ${command}`;
