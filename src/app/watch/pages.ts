// Records as a page shows them: in pages, with long inputs and results cut.

import type { Agent } from '../../protocol/agent.ts';
import { PAGE_ENTRIES, PREVIEW_BYTES, type RecordPage, type ShownEntry } from '../../protocol/api/views.ts';
import type { Entry } from '../../protocol/record.ts';
import type { Store } from '../../store/store.ts';

const encoder = new TextEncoder();
const room = new Uint8Array(PREVIEW_BYTES);

/** The characters that fit in the preview's bytes. */
function preview(text: string): string {
  // No UTF-16 unit takes more than three bytes.
  if (text.length * 3 <= PREVIEW_BYTES) return text;
  return text.slice(0, encoder.encodeInto(text.slice(0, PREVIEW_BYTES), room).read);
}

/** Cuts each long string, so that the input can still be read for its path or its tasks. */
function previewInput(input: string): string | undefined {
  if (preview(input) === input) return undefined;
  let cut = false;
  try {
    const previewEntry = JSON.parse(input, (_, value: unknown) => {
      const shown = typeof value === 'string' ? preview(value) : value;
      cut ||= shown !== value;
      return shown;
    });
    return cut ? JSON.stringify(previewEntry) : undefined;
  } catch {
    return preview(input);
  }
}

function entrySize(entry: Entry): number | undefined {
  if (entry.removed) return entry.removed.size;
  if (entry.kind === 'call') return Buffer.byteLength(entry.input);
  return entry.kind === 'result' ? Buffer.byteLength(entry.text) : undefined;
}

/** Changes an entry that was just read, as copies cost much of a page's time. Signatures are of no use to a reader. */
export const fullEntry = (entry: Entry): ShownEntry =>
  Object.assign(entry, { opaque: undefined, size: entrySize(entry) });

function shortened(entry: Entry): ShownEntry {
  const shown = fullEntry(entry);
  const cut = (text: string): string => {
    const start = preview(text);
    if (start.length < text.length) shown.cut = true;
    return start;
  };
  if (shown.kind === 'result') shown.text = cut(shown.text);
  if (shown.kind === 'result' && shown.diff) shown.diff.patch = cut(shown.diff.patch);
  if ('reports' in shown) shown.reports = shown.reports?.map((report) => ({ ...report, result: cut(report.result) }));
  if (shown.kind !== 'call') return shown;
  const input = previewInput(shown.input);
  return input === undefined ? shown : { ...shown, input, cut: true };
}

/** The records that make up a forked chat's, newest first. A forked sub-agent's own record starts with its task. */
export function lineage(store: Store, agent: Agent, until = Infinity): { agent: Agent; until: number }[] {
  const fork = agent.parentId ? undefined : store.agents.launch(agent.id).fork;
  const source = fork && store.agents.get(fork.agent);
  return [{ agent, until }, ...(source ? lineage(store, source, Math.min(until, fork.until)) : [])];
}

export function readPage(
  store: Store,
  agent: Agent,
  { after, before = Infinity, limit = PAGE_ENTRIES }: { after?: number; before?: number; limit?: number },
): RecordPage {
  const tail = after === undefined;
  const parts = lineage(store, agent);
  let entries: Entry[] = [];
  // One more than the limit shows whether the record goes on.
  for (const part of tail ? parts : parts.toReversed()) {
    const range = { after, before: Math.min(before, part.until + 1), limit: limit + 1 - entries.length, tail };
    const read = store.records.page(part.agent.id, range);
    entries = tail ? [...read, ...entries] : [...entries, ...read];
  }
  return {
    entries: (tail ? entries.slice(-limit) : entries.slice(0, limit)).map(shortened),
    more: entries.length > limit,
    chats: parts.map((part) => part.agent.chatId),
  };
}
