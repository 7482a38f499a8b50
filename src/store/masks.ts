import type { Agent } from '../protocol/agent.ts';
import type { Question } from '../protocol/chat.ts';
import type { EntryBody, Mail } from '../protocol/record.ts';

/** What the tables pass each free text through before they store it. Each gives the same without its secrets. */
export interface Masks {
  entry<Body extends EntryBody>(body: Body): Body;
  mail(mail: Mail): Mail;
  question(question: Question): Question;
  /** Changes to an agent's row. */
  agent(changes: Partial<Agent>): Partial<Agent>;
  prefix(prefix: object): object;
  /** What a model or a script wrote. */
  words(text: string): string;
  /** What a program was given, or gave. */
  output(text: string): string;
}

const same = <Value>(value: Value): Value => value;

/** For writes from outside a running chat, which are the user's and were masked as they came in. */
export const NO_MASKS: Masks = {
  entry: same,
  mail: same,
  question: same,
  agent: same,
  prefix: same,
  words: same,
  output: same,
};
