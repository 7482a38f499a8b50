import { relative, resolve } from 'node:path';
import { authorDescriber } from '../../history/author.ts';
import { carry, splitLines } from '../../history/lines.ts';
import { replay } from '../../history/replay.ts';
import { FileViews } from '../../history/views.ts';
import type { Author, Blame } from '../../protocol/blame.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Services } from '../../runtime/index.ts';
import type { Tables } from '../../store/store.ts';
import { decode } from '../../tools/files/text.ts';
import { resolveLinks, within } from '../../tools/local/paths.ts';

/** For each line of a file in a folder, the agent, step and prompt that wrote it, in any chat. */
export async function blame(services: Services, store: Tables, folder: string, file: string): Promise<Blame> {
  const root = resolveLinks(folder);
  const path = resolveLinks(resolve(root, file));
  if (!within(root, path) && store.files.ofPath(path).length === 0) throw new UserError(`${file} is not in ${folder}.`);
  const content = await services.workspace(root).read(path);
  if (!content) throw new UserError(`There is no file ${file}.`, 'not_found');
  const text = decode(content)?.text;
  if (text === undefined) throw new UserError(`${file} is not a text file.`);

  const exact = carry(await replay(store, path), splitLines(text));
  const writers = new Set(exact.authors.flatMap((edit) => edit?.agentId ?? []));
  const chats = new Set([...writers].flatMap((id) => store.agents.get(id)?.chatId ?? []));
  const views = await FileViews.open(services, store.files, folder, [...chats]);
  const shown = await views.lines(exact.lines, path, [content]);
  const describe = authorDescriber(store);
  const authors = new Map<string, { index: number; author: Author }>();
  const lines = shown.map((line, index) => {
    const edit = exact.authors[index];
    if (!edit) return { line: index + 1, text: line, author: null };
    const key = `${edit.agentId} ${edit.call ?? edit.id}`;
    const entry = authors.get(key) ?? { index: authors.size, author: describe(edit) };
    authors.set(key, entry);
    return { line: index + 1, text: line, author: entry.index };
  });
  return { path: relative(root, path), lines, authors: [...authors.values()].map(({ author }) => author) };
}
