import * as z from 'zod/mini';
import { type CsvJob, PARALLEL, ROW_STATES, type ShownRow } from '../csv.ts';
import { chat } from './chats.ts';
import { flag, maybe, named, number, text, texts, whole } from './parts.ts';

const object = z.record(text, z.unknown());
const state = z.enum(ROW_STATES);
const source = { folder: maybe(text), csv: maybe(text), attachment: maybe(text) };
const options = {
  headerless: maybe(flag),
  idColumn: maybe(text),
  schema: maybe(object),
  agent: maybe(text),
  pool: maybe(text),
  parallel: maybe(z.int().check(z.gte(1), z.lte(PARALLEL.most))),
  limit: maybe(z.int().check(z.gte(1))),
};

const job = named<CsvJob>(
  'CsvJob',
  z.object({
    ...options,
    id: text,
    chatId: text,
    createdAt: number,
    instruction: text,
    input: text,
    columns: texts,
    bom: flag,
    remark: maybe(text),
    output: text,
    written: maybe(text),
    agreed: maybe(number),
    total: number,
    completed: number,
    failed: number,
    msPerRow: maybe(number),
  }),
);
const row = named<ShownRow>(
  'CsvRow',
  z.object({ number, state, worker: maybe(text), cells: texts, results: texts, error: text }),
);

export const CSV_ROUTES = {
  'GET /csv-header': {
    about: 'The header that a job would take from `csv` or an `attachment`, and the title that it would leave out',
    query: z.strictObject(source),
    returns: z.object({ columns: texts, title: maybe(text) }),
  },
  'POST /csv-jobs': {
    about: 'Start a chat that carries out `text` for each row of `csv`, a file in the folder, or of an `attachment`',
    body: z.strictObject({ ...source, ...options, text, settings: maybe(object), out: maybe(text) }),
    returns: chat,
  },
  'GET /csv-jobs/:id': {
    about: "A job, by its agent's id, with the 50 rows that follow row `after`. Long cells are cut",
    query: z.strictObject({ state: maybe(state), after: whole() }),
    returns: z.object({ job, rows: z.array(row) }),
  },
};
