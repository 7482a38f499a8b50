import type { Definition } from '../../protocol/definition.ts';
import type { Progress } from '../../protocol/modes.ts';
import type { Entry } from '../../protocol/record.ts';
import { contextFor } from '../../runtime/calls/calls.ts';
import type { Run } from '../../runtime/run/run.ts';
import type { CallContext, Extras, Verdict } from '../../runtime/services.ts';

/** A way of working for a chat's own agent. It keeps no state but in the record, so a restart can enter anywhere. */
export interface Mode {
  extras(run: Run): Extras;
  /** Called before the model gets to speak. */
  prepare?(run: Run): void | Promise<void>;
  /** Whether the record shows that `judge` had begun and not finished. */
  isJudging?(run: Run): boolean;
  /** Has the last word on a final reply. Returns nothing if the agent has been given more to do. */
  judge?(run: Run): Promise<Verdict | undefined>;
}

/** The chat's entries since it last completed a task. */
export function taskEntries({ session, agent }: Run): Entry[] {
  const entries = session.store.records.page(agent.id);
  return entries.slice(entries.findLastIndex((entry) => entry.kind === 'ending' && entry.state === 'completed') + 1);
}

export interface Standing<State> {
  /** The note that carries it. */
  id: number;
  progress: State;
  /** What has been recorded after it. */
  since: Entry[];
}

/** Where this mode stands in the present task, if it has begun. */
export function standingOf<State extends Progress>(run: Run, mode: State['mode']): Standing<State> | undefined {
  const entries = taskEntries(run);
  const index = entries.findLastIndex((entry) => entry.kind === 'note' && entry.progress?.mode === mode);
  const note = entries[index];
  if (note?.kind !== 'note') return undefined;
  return { id: note.id, progress: note.progress as State, since: entries.slice(index + 1) };
}

export function advance<State extends Progress>(run: Run, progress: State, text: string): Standing<State> {
  return { id: run.append({ kind: 'note', text, progress }).id, progress, since: [] };
}

export const hasUserMail = ({ inbox }: Run): boolean => inbox.some(({ from }) => from === 'user');

/** Whether the agent has been told nothing since, so that its last reply still stands. */
export const isUndisturbed = (run: Run, { since }: Standing<Progress>): boolean =>
  !hasUserMail(run) && !since.some(({ kind }) => kind === 'message');

/** For work that is on record under a note, where the model does not see it. */
export const contextUnder = (run: Run, note: number): CallContext => contextFor(run, note, note, Promise.resolve());

/** The chat's next message is an ordinary one. */
export function leaveMode({ session }: Run): void {
  session.saveSettings({ ...session.chat.settings, mode: 'chat' });
}

/** A read-only role that only its mode can start. It thinks as hard as its parent. */
export const reservedRole = (role: Pick<Definition, 'name' | 'prompt' | 'tools' | 'inherits'>): Definition => ({
  ...role,
  description: '',
  source: 'built-in',
  scope: 'built-in',
  only: [],
  deny: [],
  readOnly: true,
  thinking: 'inherit',
  delegable: true,
});
