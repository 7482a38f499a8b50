import { realpath, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, isAbsolute, sep } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import { isTrusted, trustFolder } from '../../settings/index.ts';
import { projectFolders, requireProject, type Site } from '../context.ts';
import { HttpError } from '../errors.ts';
import { fileSearch } from '../file-search.ts';
import type { Handlers } from '../router.ts';

/** The folder that a typed path names, spelt as its chats will spell it. */
async function resolveFolder(typed: string, coppiceHome: string): Promise<string> {
  const path = typed.replace(/^~(?=\/|$)/, homedir);
  if (!isAbsolute(path)) throw new UserError(`${typed} is not a full path.`);
  const found = await stat(path).catch(() => undefined);
  if (!found?.isDirectory()) throw new UserError(`There is no folder ${typed}.`, 'not_found');
  const folder = await realpath(path);
  if ((folder + sep).startsWith((await realpath(coppiceHome)) + sep)) {
    throw new UserError(`${typed} is in Coppice's own home, which is closed to agents.`);
  }
  return folder;
}

export function projectRoutes(site: Site) {
  const { home } = site.app;
  const searchFiles = fileSearch();
  const describe = (folder: string) => ({ folder, name: basename(folder) || folder, trusted: isTrusted(home, folder) });
  return {
    'GET /projects': () => projectFolders(site).map(describe),
    async 'POST /projects'({ body }, { device }) {
      if (projectFolders(site).includes(body.folder)) return describe(body.folder);
      if (device) throw new HttpError('Only the owner can open another folder.', 'forbidden');
      const folder = await resolveFolder(body.folder, home);
      site.opened.add(folder);
      return describe(folder);
    },
    'PUT /projects/trust': ({ body }) => trustFolder(home, requireProject(site, body.folder), body.trusted),
    'GET /projects/files': ({ query }) => searchFiles(requireProject(site, query.folder), query.search ?? ''),
  } satisfies Partial<Handlers>;
}
