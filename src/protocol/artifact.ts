// An artifact is the input of a `chart` or `table` call. The tool and the browser both read it here.
import { UserError } from './errors.ts';
import { readArguments } from './format.ts';

type Json = Record<string, unknown>;

export interface Table {
  columns: string[];
  rows: unknown[][];
}

/** A chart's table is its data. */
export interface Artifact extends Table {
  title: string;
  spec?: Json;
}

const MAX_CHARS = 1_000_000;
const MAX_CELLS = 1_000_000;
const MAX_DEPTH = 100;
const MARKS = 'arc area bar boxplot circle errorband errorbar line point rect rule square text tick trail'.split(' ');
/** These load or link to something, reach into the page, or make data without bound. */
const BARRED = ['url', 'href', 'element', 'sequence', 'graticule'];
const PARTS = ['layer', 'concat', 'hconcat', 'vconcat', 'spec'];

const isObject = (value: unknown): value is Json => !!value && typeof value === 'object' && !Array.isArray(value);

/** Models sometimes send a list or an object as a string of JSON. */
const unwrapped = (value: unknown): unknown => (typeof value === 'string' ? readArguments(value) : value);

/** Gathers the inline rows, and refuses whatever else could bring data in. */
function rowsIn(node: unknown, parent = '', depth = 0): Json[] {
  if (depth > MAX_DEPTH) throw new UserError(`"spec" is nested more than ${MAX_DEPTH} deep.`);
  if (Array.isArray(node)) return node.flatMap((item) => rowsIn(item, parent, depth + 1));
  if (!isObject(node)) return [];
  return Object.entries(node).flatMap(([key, value]) => {
    if (parent === 'datasets' || (parent === 'data' && key === 'values')) {
      if (Array.isArray(value)) return value.map((row) => (isObject(row) ? row : { data: row }));
      throw new UserError('"data.values" must be a list of objects.');
    }
    if (BARRED.includes(key)) throw new UserError(`A chart cannot have "${key}". Put its data in "data.values".`);
    return rowsIn(value, key, depth + 1);
  });
}

/** The slips that would draw an empty chart without a word. `columns` is undefined below a transform. */
function checkView(view: Json, columns: string[] | undefined): void {
  const known = view.transform ? undefined : columns;
  for (const channel of Object.values(isObject(view.encoding) ? view.encoding : {}).flat()) {
    const field = isObject(channel) && channel.field;
    if (
      typeof field === 'string' &&
      known &&
      !known.includes(field.split(/(?<!\\)[.[]/)[0]?.replaceAll('\\', '') ?? '')
    ) {
      throw new UserError(
        `The data has no field "${field}". It has: ${known.join(', ')}. Write a dot in a name as \\\\.`,
      );
    }
  }
  const parts = PARTS.flatMap((key) => view[key]).filter(isObject);
  for (const part of parts) checkView(part, known);
  const mark = isObject(view.mark) ? view.mark.type : view.mark;
  if (parts.length === 0 && !MARKS.includes(String(mark))) {
    throw new UserError(`"mark" must be one of: ${MARKS.join(', ')}.`);
  }
}

function parseChart(spec: unknown): Omit<Artifact, 'title'> {
  if (!isObject(spec)) throw new UserError('"spec" must be a Vega-Lite specification.');
  const data = rowsIn(spec);
  if (data.length === 0) throw new UserError('The chart has no data. Put its rows in "data.values".');
  const columns = [...new Set(data.flatMap(Object.keys))];
  if (data.length * columns.length > MAX_CELLS) {
    throw new UserError(`A chart may have ${MAX_CELLS} cells. Give every row the same fields.`);
  }
  checkView(spec, columns);
  return { spec, columns, rows: data.map((row) => columns.map((column) => row[column])) };
}

function parseTable(columns: unknown, rows: unknown): Table {
  if (!Array.isArray(columns) || !Array.isArray(rows)) throw new UserError('"columns" and "rows" must be lists.');
  const odd = rows.findIndex((row) => !Array.isArray(row) || row.length !== columns.length);
  if (odd >= 0) throw new UserError(`Row ${odd + 1} must be a list of ${columns.length} values, one for each column.`);
  return { columns: columns.map(String), rows };
}

/** Throws what the model should mend. */
export function readArtifact(tool: string, input: string): Artifact {
  if (input.length > MAX_CHARS) throw new UserError(`A ${tool} may have ${MAX_CHARS} characters. Aggregate first.`);
  const { title, spec, columns, rows } = readArguments(input);
  const content = tool === 'chart' ? parseChart(unwrapped(spec)) : parseTable(unwrapped(columns), unwrapped(rows));
  return { title: String(title ?? ''), ...content };
}
