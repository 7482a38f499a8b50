import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Attachment, Entry, Mail } from '../protocol/record.ts';
import type { Run } from '../runtime/run/run.ts';
import { escaped, fromRuntime } from '../runtime/wording.ts';

const HISTORY_CHARS = 200_000;

/** Moves the waiting mail into the record, and returns it as one prompt. */
export function promptFromMail(run: Run): string {
  const mail: Mail[] = run.inbox.filter(({ reports }) => !reports);
  run.readMail();
  const worded = mail.flatMap(({ from, text, attachments = [] }) => [
    from === 'runtime' ? fromRuntime(text) : text,
    ...attachments.map((attachment) => `Attached: ${saved(run, attachment)}`),
  ]);
  return worded.join('\n\n');
}

function saved({ session, agent }: Run, { id, name }: Attachment): string {
  const path = join(session.scratchOf(agent.id), `${id}-${basename(name)}`);
  mkdirSync(session.scratchOf(agent.id), { recursive: true, mode: 0o700 });
  writeFileSync(path, session.store.files.attachment(id)?.content ?? '');
  return path;
}

/** What has been said so far, for an engine that does not hold it: after a fork, or where it cannot resume. */
export function conversationSoFar({ session, agent }: Run): string {
  const lineOf = (entry: Entry): string[] => {
    if (entry.kind === 'text') return [`assistant: ${entry.text}`];
    return entry.kind === 'message' && entry.text ? [`${entry.from}: ${entry.text}`] : [];
  };
  const said = session.store.records.history(agent.id).flatMap(lineOf).join('\n\n');
  return (
    said &&
    `${fromRuntime('The conversation so far, without its tool calls:')}\n${escaped(said.slice(-HISTORY_CHARS).toWellFormed())}\n${fromRuntime('It goes on below.')}\n\n`
  );
}
