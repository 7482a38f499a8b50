export const cellText = (value: unknown): string =>
  typeof value === 'object' && value !== null ? JSON.stringify(value) : String(value ?? '');

export const isNumeric = (text: string): boolean => /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text);

/**
 * A spreadsheet runs a cell that starts like a formula, also after spaces. One that is set to semicolons starts a cell
 * at each of them too, whatever the quotes.
 */
const FORMULA =
  /^(?=\s*[=+\-@＝＋－＠])|(?<=;)(?=[ "]*(?:=|[+\-@][^\s;]*[(|]))|(?<=[\t\r\n])(?=[ "]*(?:=|[+\-@]\S*[(|]))/g;

export const inertCell = (text: string): string => (isNumeric(text) ? text : text.replace(FORMULA, "'"));
