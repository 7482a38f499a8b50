import type { App } from '../../app/types.ts';
import type { Agent } from '../../protocol/agent.ts';
import type { Conversation } from './conversation.ts';
import type { DialogMaker } from './input/dialogs.ts';
import type { Field } from './input/field.ts';
import type { Screen } from './screen.ts';
import type { Folds, Transcript } from './transcript/transcript.ts';

/** What commands, keys and questions have to work with. */
export interface Ui {
  readonly app: App;
  readonly screen: Screen;
  readonly conversation: Conversation;
  /** Of the agent that is followed. */
  readonly transcript: Transcript;
  readonly folds: Folds;
  /** Where the user writes. */
  readonly message: Field;
  /** Whether a dialog stands in its place. */
  readonly hasDialog: boolean;
  /** Prints a word from Coppice itself. */
  note(text: string): void;
  /** Starts work that nothing waits for. Its failure is printed. */
  attempt(work: () => unknown): void;
  /** Resolves to nothing if the user backs out. */
  ask<Value>(dialog: DialogMaker<Value>): Promise<Value | undefined>;
  /** Takes a line as if it had been typed. */
  submit(text: string): void;
  /** Turns to a stored chat, or with no id to a new one. */
  open(chatId?: string): void;
  follow(agent: Agent): void;
  leave(): void;
  /** Calls this when the user leaves. */
  onLeave(cleanUp: () => void): void;
}

/** A `/NAME` that this client carries out itself. */
export interface BuiltIn {
  name: string;
  aliases?: string[];
  hint?: string;
  description: string;
  /** What Tab offers for its argument. */
  values?(ui: Ui): readonly string[];
  run(ui: Ui, args: string): unknown;
}
