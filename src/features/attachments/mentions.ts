import { resolve } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import type { Attachment } from '../../protocol/record.ts';
import type { RunHandle, RuntimeTool } from '../../runtime/index.ts';
import { mentionedPaths } from '../../setup/prompt-text.ts';
import { read } from '../../tools/files/read.ts';
import { glob } from '../../tools/files/search.ts';
import { tryStat } from '../../tools/local/paths.ts';
import { pathRules } from '../../tools/path-rules.ts';

const MAX_ATTACHED = 20;
/** A pasted log may have any number of words that begin with `@`. */
const MAX_TRIED = 200;
/** As editors write them: `:10`, `:10-20`, `#L10-L20`. */
const LINES = /^(.+?)(?::|#L?)(\d{1,9})(?:-L?(\d{1,9}))?$/;

interface Mentioned {
  name: string;
  text: string;
  attachments?: Attachment[];
}

/** Nothing for a word that names no file, such as `@Override`. */
async function findFile(path: string, run: RunHandle) {
  const place = await run.workspace.locate(path, pathRules(run.tools.context())).catch(() => undefined);
  if (!place || place.path === '/') return undefined;
  // An agent on another machine works in a copy of the chat's folder.
  const folders = [run.workspace.root, run.chat.folder];
  const candidates = [place.path, ...folders.map((folder) => resolve(folder, place.lookalike ?? place.shown))];
  return candidates.map(tryStat).find(Boolean);
}

async function callFor(written: string, run: RunHandle) {
  const stats = await findFile(written, run);
  if (stats?.isDirectory()) return { tool: glob, input: { pattern: '**', path: written } };
  if (stats) return { tool: read, input: { path: written } };
  const [, path, first, last] = LINES.exec(written) ?? [];
  if (!path || !(await findFile(path, run))?.isFile()) return undefined;
  const limit = last ? Math.max(1, Number(last) - Number(first) + 1) : undefined;
  return { tool: read, input: { path, offset: Number(first), limit } };
}

/** Each file is a durable step that passes the gate as the agent's own read would. */
export async function readMentions(message: string, run: RunHandle, key: string): Promise<Mentioned[]> {
  const found: Mentioned[] = [];
  const warn = (text: string) => run.append({ kind: 'note', text, warns: true });
  for (const name of [...new Set(mentionedPaths(message, 'claude'))].slice(0, MAX_TRIED)) {
    const call = await callFor(name, run);
    if (!call) continue;
    if (found.length === MAX_ATTACHED) {
      warn(`Only the first ${MAX_ATTACHED} files that the message names are attached.`);
      break;
    }
    const { text, error, attachments } = await run.once(`${key} read ${name}`, { text: `Read ${name}` }, (context) =>
      run.tools.run(call.tool as RuntimeTool, call.input, context).catch((error) => {
        if (error instanceof UserError) return { text: error.message, error: true };
        throw error;
      }),
    );
    if (error) warn(`${name} was not attached. ${text}`);
    found.push({ name, text: error ? `[Not attached. ${text}]` : text, attachments });
  }
  return found;
}
