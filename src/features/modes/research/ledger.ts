import { isAbsolute, relative } from 'node:path';
import type { Source } from '../../../protocol/modes.ts';
import type { EntryOf } from '../../../protocol/record.ts';
import type { RunHandle } from '../../../runtime/index.ts';
import { taskEntries } from '../progress.ts';

const PAGE = 500;

function openedBy(tool: string | undefined, { error, saw, text }: EntryOf<'result'>, root: string): string | undefined {
  if (error) return undefined;
  // A fetched page begins with the address that it came from.
  if (tool === 'web_fetch') return /^https?:\/\/[^\s#]+/.exec(text)?.[0];
  if (tool !== 'read' || !saw) return undefined;
  const inside = relative(root, saw.path);
  return inside.startsWith('../') || isAbsolute(inside) ? saw.path : inside;
}

/** The files and pages that the chat's agents have opened for this task, in order. A search hit is not one. */
export function openedSources(run: RunHandle): Source[] {
  const { store, id: chatId, workspace } = run.chat;
  const tools = new Map<number, string>();
  const targets = new Set<string>();
  for (let after = taskEntries(run)[0]?.id; after; ) {
    const entries = store.records.inChat(chatId, after, PAGE);
    for (const entry of entries) {
      if (entry.kind === 'call') tools.set(entry.id, entry.tool);
      const target = entry.kind === 'result' && openedBy(tools.get(entry.call), entry, workspace.root);
      if (target) targets.add(target);
    }
    after = entries.at(-1)?.id;
  }
  return [...targets].map((target) => ({ target }));
}

/** Each source as the link that cites it. */
export const renderLedger = (sources: Source[]): string =>
  sources
    .map(({ target }, index) => `[[${index + 1}]](${/[\s()]/.test(target) ? `<${target}>` : target})`)
    .join('\n') || 'No source has been opened.';
