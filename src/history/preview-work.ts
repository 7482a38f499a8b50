import type { Agent } from '../protocol/agent.ts';
import { clip } from '../protocol/format.ts';
import type { Result, RunHandle } from '../runtime/index.ts';
import { deniedPaths } from '../tools/rules.ts';
import { openChanges } from './changes.ts';

const PAGE_CHARS = 30_000;
const LISTED_CHARS = 2000;

/** The diffs of sub-agents, as their parent's model may read them. They share one page. */
export async function previewWork(run: RunHandle, children: Agent[], skip: string[] = []): Promise<Result> {
  const diffs: string[] = [];
  for (const child of children) {
    const diff = await diffOf(run, child, skip, Math.floor(PAGE_CHARS / children.length));
    diffs.push(children.length > 1 ? `[${child.nickname}]\n${diff}` : diff);
  }
  return { text: diffs.join('\n') };
}

async function diffOf(run: RunHandle, child: Agent, skip: string[], room: number): Promise<string> {
  const { services, store } = run.chat;
  const { files } = await openChanges(services, store, child.id).list();
  const isClosed = deniedPaths([...run.access().deny, ...run.chat.settings().get('ask')], 'read');
  let shown = '';
  const forLater: string[] = [];
  const withheld: string[] = [];
  for (const { path, patch } of files.filter((file) => !skip.includes(file.path))) {
    if (!patch || isClosed({ subject: path })) withheld.push(path);
    else if (shown && shown.length + patch.length > room) forLater.push(path);
    else
      shown += patch.length > room ? `${patch.slice(0, room).toWellFormed()}\n[The rest of ${path} is cut.]\n` : patch;
  }
  const list = (paths: string[]): string => clip(paths.join(', '), LISTED_CHARS);
  const lines = [
    shown.trimEnd(),
    forLater.length > 0 && `[To see the rest, skip the files above: ${list(forLater)}]`,
    withheld.length > 0 && `[Also changed, but too large to show or closed by a rule: ${list(withheld)}]`,
  ];
  return lines.filter(Boolean).join('\n') || `${child.nickname} changed no files.`;
}
