import * as z from 'zod/mini';
import type { Chat } from '../chat.ts';
import { type CsvJob, type CsvOptions, PARALLEL, ROW_STATES, type ShownRow } from '../csv.ts';
import { type FieldsOf, json, queryInteger } from './parts.ts';

const object = z.record(z.string(), z.unknown());
const state = z.enum(ROW_STATES);
const source = { folder: z.optional(z.string()), csv: z.optional(z.string()), attachment: z.optional(z.string()) };
const options = {
  headerless: z.optional(z.boolean()),
  idColumn: z.optional(z.string()),
  schema: z.optional(object),
  agent: z.optional(z.string()),
  pool: z.optional(z.string()),
  parallel: z.optional(z.int().check(z.gte(1), z.lte(PARALLEL.most))),
  limit: z.optional(z.int().check(z.gte(1))),
} satisfies FieldsOf<CsvOptions>;

export const CSV_ROUTES = {
  'GET /csv-header': {
    about: 'The header that a job would take from `csv` or an `attachment`, and the title that it would leave out',
    query: z.strictObject(source),
    returns: json<{ columns: string[]; title?: string }>(),
  },
  'POST /csv-jobs': {
    about: 'Start a chat that carries out `text` for each row of `csv`, a file in the folder, or of an `attachment`',
    body: z.strictObject({
      ...source,
      ...options,
      text: z.string(),
      settings: z.optional(object),
      out: z.optional(z.string()),
    }),
    returns: json<Chat>(),
  },
  'GET /csv-jobs/:id': {
    about: "A job, by its agent's id, with the 50 rows that follow row `after`. Long cells are cut",
    query: z.strictObject({ state: z.optional(state), after: queryInteger() }),
    returns: json<{ job: CsvJob; rows: ShownRow[] }>(),
  },
};
