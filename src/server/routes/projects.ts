import { basename } from 'node:path';
import { isTrusted, trustFolder } from '../../settings/index.ts';
import { projectFolders, requireProject, type Site } from '../context.ts';
import { fileSearch } from '../file-search.ts';
import type { Handlers } from '../router.ts';

export function projectRoutes(site: Site) {
  const { home } = site.app;
  const searchFiles = fileSearch();
  return {
    'GET /projects': () =>
      projectFolders(site).map((folder) => ({
        folder,
        name: basename(folder) || folder,
        trusted: isTrusted(home, folder),
      })),
    'PUT /projects/trust': ({ body }) => trustFolder(home, requireProject(site, body.folder), body.trusted),
    'GET /projects/files': ({ query }) => searchFiles(requireProject(site, query.folder), query.search ?? ''),
  } satisfies Partial<Handlers>;
}
