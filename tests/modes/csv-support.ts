import { zipSync } from 'fflate';

/** A table with the one column `n`, from 1 to `count`. */
export const numbered = (count) => `n\n${Array.from({ length: count }, (_, index) => `${index + 1}\n`).join('')}`;

/** The row that a worker's request carries. */
export const rowOf = ({ messages }) =>
  JSON.parse(/<row>\n(.*)\n<\/row>/.exec(messages.map(({ text }) => text).join())[1]);

const MAIN = 'http://schemas.openxmlformats.org/spreadsheetml/2006/main';
const RELATIONS = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';

function cellXml(value, address) {
  if (value === null) return '';
  if (value instanceof Date) return `<c r="${address}" s="1"><v>${value.getTime() / 86_400_000 + 25_569}</v></c>`;
  if (typeof value === 'number') return `<c r="${address}"><v>${value}</v></c>`;
  if (typeof value === 'boolean') return `<c r="${address}" t="b"><v>${Number(value)}</v></c>`;
  return `<c r="${address}" t="inlineStr"><is><t>${value}</t></is></c>`;
}

/** The bytes of an .xlsx file, from the rows of each sheet by its name. */
export function workbook(sheets) {
  const each = (write) => Object.keys(sheets).map((name, index) => write(name, index + 1));
  const rowXml = (cells, row) =>
    `<row r="${row + 1}">${cells.map((value, column) => cellXml(value, `${'ABCDEF'[column]}${row + 1}`)).join('')}</row>`;
  const listed = each((name, n) => `<sheet name="${name}" sheetId="${n}" r:id="s${n}"/>`);
  const related = each(
    (_, n) => `<Relationship Id="s${n}" Type="${RELATIONS}/worksheet" Target="worksheets/sheet${n}.xml"/>`,
  );
  related.push(`<Relationship Id="styles" Type="${RELATIONS}/styles" Target="styles.xml"/>`);
  const files = [
    [
      'xl/workbook.xml',
      `<workbook xmlns="${MAIN}" xmlns:r="${RELATIONS}"><sheets>${listed.join('')}</sheets></workbook>`,
    ],
    ['xl/_rels/workbook.xml.rels', `<Relationships>${related.join('')}</Relationships>`],
    [
      'xl/styles.xml',
      `<styleSheet xmlns="${MAIN}"><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>`,
    ],
    ...each((name, n) => [
      `xl/worksheets/sheet${n}.xml`,
      `<worksheet xmlns="${MAIN}"><sheetData>${sheets[name].map(rowXml).join('')}</sheetData></worksheet>`,
    ]),
  ];
  return Buffer.from(zipSync(Object.fromEntries(files.map(([path, xml]) => [path, Buffer.from(xml)]))));
}
