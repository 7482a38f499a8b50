import { UserError } from '../../protocol/errors.ts';
import type { SeenFile, Span } from '../../protocol/record.ts';
import { withLock } from '../lock.ts';
import { MaskedFile } from '../secrets/masked-file.ts';
import type { FileLedger, Outcome, Tool, ToolContext } from '../types.ts';
import type { ResolvedPath } from '../workspace.ts';
import { isReadGuarded, prepareFileAccess } from './place.ts';
import { checkSize, contentHash } from './text.ts';

interface Change {
  after: Buffer;
  /** What the model is told once it is written. */
  summary: string;
  /** Follows that, and is also told if nothing had to be written. */
  note?: string;
  /** The only parts of the new text that the agent knows. */
  parts?: Span[];
}

/** The file that a call is about to change. */
export interface Target {
  before: Buffer | null;
  shown: string;
  /** The only parts of its text that the agent has been shown. Absent for all of it. */
  parts?: Span[];
  /** A text of this file, as a model sees it. */
  masked(text: string): MaskedFile;
  /** The refusal for a change that needs a read first. */
  unread(): UserError;
}

const hasRead = (seen?: SeenFile): boolean => seen !== undefined && seen.parts?.length !== 0;

function stale({ path, shown }: ResolvedPath, now: Buffer | null, files: FileLedger): UserError {
  const last = files.lastWrite(path);
  const who = now && last?.content.equals(now) ? last.by : 'a command or the user';
  const what = hasRead(files.seen(path)) ? `was changed by ${who} since you read it` : `was written by ${who}`;
  return new UserError(`${shown} ${what}. Nothing was written: read it, then redo your change.`, 'conflict');
}

/** Makes the new content, or throws what the model should mend. */
type Make<Call> = (call: Call, target: Target) => Change;

async function makeChange<Call>(call: Call, make: Make<Call>, place: ResolvedPath, context: ToolContext) {
  const { workspace, files, redactor } = context;
  const { path, shown } = place;
  const before = await workspace.read(path);
  const seen = files.seen(path);
  const isKnown = !before || seen?.stamp === contentHash(before);
  if (!isKnown && hasRead(seen)) throw stale(place, before, files);
  const parts = isKnown ? seen?.parts : [];
  const unread = (): UserError =>
    files.lastWrite(path) && !seen
      ? stale(place, before, files)
      : new UserError(`${shown} exists and you have not read it. Read it first.`, 'conflict');
  // A change shows what is around it, and even its refusal tells what the file holds.
  if (parts?.length === 0 && isReadGuarded(place, context)) throw unread();
  redactor.learn(path, before);
  const masked = (text: string): MaskedFile => new MaskedFile(shown, text, redactor);
  const change = make(call, { before, shown, parts, masked, unread });
  checkSize(change.after.length);
  return { ...change, before };
}

async function writeChange<Call>(
  call: Call,
  make: Make<Call>,
  place: ResolvedPath,
  context: ToolContext,
): Promise<Outcome> {
  const { workspace, files } = context;
  const { path, shown } = place;
  const { before, after, summary, note = '', parts } = await makeChange(call, make, place, context);
  const text = summary + note;
  const saw = { path, stamp: contentHash(after), ...(parts && { parts }) };
  if (before?.equals(after)) return { text: `${shown} already has this content.${note}`, saw };
  context.signal.throwIfAborted();
  await files.keep(path, before, after);
  if (!(await workspace.replace(path, before, after))) throw stale(place, await workspace.read(path), files);
  const outcome = place.zone === 'scratch' ? { text, saw } : { text, saw, changed: shown };
  if (!before) return { ...outcome, created: true };
  return { ...outcome, diff: (await import('./diff.ts')).diffForRecord(shown, before, after) };
}

/** The one way that a file tool writes: from a fresh read, and after both versions have been kept. */
export const changingFile = <Call extends { path: string }>(
  name: string,
  make: Make<Call>,
): Pick<Tool<Call>, 'name' | 'changes' | 'namesChange' | 'prepare'> => ({
  name,
  changes: true,
  namesChange: true,

  async prepare(call, context) {
    const { intent, confirm } = await prepareFileAccess(name, call.path, 'write', context, { findsLookalike: true });
    return {
      intent,
      async preview() {
        const place = await confirm();
        const { before, after } = await makeChange(call, make, place, context);
        return (await import('./diff.ts')).previewWrite(place.shown, before, after);
      },
      async execute() {
        const place = await confirm();
        return withLock(place.path, () => writeChange(call, make, place, context));
      },
    };
  },
});
