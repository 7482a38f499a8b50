/** A table with the one column `n`, from 1 to `count`. */
export const numbered = (count) => `n\n${Array.from({ length: count }, (_, index) => `${index + 1}\n`).join('')}`;

/** The row that a worker's request carries. */
export const rowOf = ({ messages }) =>
  JSON.parse(/<row>\n(.*)\n<\/row>/.exec(messages.map(({ text }) => text).join())[1]);
