import { basename } from 'node:path';
import { isTrusted, trustFolder } from '../../settings/index.ts';
import { knownFolder, knownFolders, type Site } from '../context.ts';
import { fileSearch } from '../file-search.ts';
import type { Handlers } from '../router.ts';

export function projectRoutes(site: Site) {
  const { home } = site.app;
  const searchFiles = fileSearch();
  return {
    'GET /projects': () =>
      knownFolders(site).map((folder) => ({
        folder,
        name: basename(folder) || folder,
        trusted: isTrusted(home, folder),
      })),
    'PUT /projects/trust': ({ body }) => trustFolder(home, knownFolder(site, body.folder), body.trusted),
    'GET /projects/files': ({ query }) => searchFiles(knownFolder(site, query.folder), query.search ?? ''),
  } satisfies Partial<Handlers>;
}
