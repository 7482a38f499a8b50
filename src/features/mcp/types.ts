import type { Outcome } from '../../tools/types.ts';
import type { Entrance, StartedProcess } from '../../tools/workspace.ts';

/** What the servers of one chat need from it. */
export interface McpHost {
  home: string;
  /** The whole environment of a server that has these variables of its own. */
  environment(own: Record<string, string>): NodeJS.ProcessEnv;
  /** Set for a server that runs in a private checkout. */
  enter?(): Promise<Entrance>;
  track(process: StartedProcess): void;
  /** Whether any agent of the chat is at work. */
  busy(): boolean;
  redact(text: string): string;
}

export interface ToolInfo {
  name: string;
  description: string;
  schema: Record<string, unknown>;
  readOnly: boolean;
}

export interface Connection {
  call(tool: string, input: Record<string, unknown>, signal: AbortSignal): Promise<Outcome>;
  close(): Promise<void>;
}

export const MAX_MESSAGE_MIB = 10;
export const TOO_LONG = `It sent a message of over ${MAX_MESSAGE_MIB} MiB.`;
