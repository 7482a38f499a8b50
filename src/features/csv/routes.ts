import { basename, join } from 'node:path';
import { Readable } from 'node:stream';
import { isLive } from '../../protocol/agent.ts';
import { type CsvJob, PAGE_ROWS } from '../../protocol/csv.ts';
import { UserError } from '../../protocol/errors.ts';
import { requireChat, requireProject, type Site } from '../../server/context.ts';
import { orNotFound } from '../../server/errors.ts';
import type { FeatureRoutes } from '../../server/router.ts';
import { checkOverrides } from '../../settings/index.ts';
import { CsvJobs } from '../../store/csv-jobs.ts';
import type { Source } from '../../tools/tables/bytes.ts';
import { readTable, type Table } from '../../tools/tables/read.ts';
import { defaultOutputName, freePath, outputText, shownRow } from './output.ts';

const CELL_CHARS = 300;
const PREVIEW_LINES = 20_000;

const findJob = ({ app }: Site, id: string): CsvJob => orNotFound(new CsvJobs(app.store.db).get(id), `CSV job ${id}`);

/** A request reaches only the folder's ordinary files. */
async function pathIn({ app }: Site, root: string, path: string): Promise<string> {
  const workspace = app.services.workspace(root);
  const place = await workspace.locate(path, { scratch: app.home, read: [], denyRead: [], deny: [] });
  if (place.zone === 'workspace') return place.path;
  throw new UserError(`${path} is not among the files of ${root}.`);
}

/** So that the preview does not accept a file that the job then refuses, short of reading a huge one. */
async function checkFirstRows({ rows, close }: Table): Promise<void> {
  try {
    for await (const { line } of rows) if (line > PREVIEW_LINES) return;
  } finally {
    close();
  }
}

export const routes: FeatureRoutes = (site, api) => {
  const { app } = site;
  const { store } = app;
  const shownCell = (cell: string): string => app.views.line(cell, CELL_CHARS);

  async function findSource(folder: string, csv?: string, attachment?: string): Promise<Source> {
    if (!csv === !attachment) throw new UserError('Name one CSV file in the folder, or attach one.');
    if (csv) return { name: csv, path: await pathIn(site, folder, csv) };
    const { name, content } = orNotFound(store.files.attachment(attachment ?? ''), 'such attachment');
    return { name: basename(name), content };
  }

  // The output as it stands, also while the job runs.
  api.get('/csv-jobs/:id/output', (c) => {
    const job = findJob(site, c.req.param('id'));
    const live = isLive(store.agents.get(job.id)?.state ?? 'stopped');
    const bytes = Readable.from(outputText(store, job, live), { objectMode: false });
    const headers = { 'Content-Type': 'text/csv; charset=utf-8', 'Content-Disposition': 'attachment' };
    return c.body(Readable.toWeb(bytes) as ReadableStream, 200, headers);
  });

  return {
    async 'GET /csv-header'({ query: { folder, csv, attachment } }) {
      const table = await readTable(await findSource(requireProject(site, folder), csv, attachment));
      await checkFirstRows(table);
      const { columns, title } = table;
      return { columns: columns.map(shownCell), title: title && shownCell(title) };
    },
    async 'POST /csv-jobs'(
      { body: { folder: named, text, settings = {}, csv, attachment, out, ...options } },
      { key },
    ) {
      const startedBefore = key && store.commands.findChat(key);
      if (startedBefore) return requireChat(site, startedBefore);
      const folder = requireProject(site, named);
      const source = await findSource(folder, csv, attachment);
      const output = await pathIn(site, folder, out || freePath(join(folder, defaultOutputName(source.name))));
      const chat = { folder, text, settings: checkOverrides(settings) };
      return (await app.prepareCsvJob(chat, { ...options, source, output }))(key);
    },
    'GET /csv-jobs/:id': ({ id, query }) =>
      store.db.snapshot(() => {
        const job = findJob(site, id);
        const cut = (cells: string[]): string[] => cells.map(shownCell);
        const rows = new CsvJobs(store.db).rows(id, { ...query, limit: PAGE_ROWS }).map((stored) => {
          const row = shownRow(store, job, stored);
          return { ...row, cells: cut(row.cells), results: cut(row.results) };
        });
        return { job, rows };
      }),
  };
};
