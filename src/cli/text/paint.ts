import { styleText } from 'node:util';

export type Style = 'bold' | 'dim' | 'blue' | 'green' | 'red' | 'yellow';
export type Paint = (style: Style, text: string) => string;

export const painterFor = (stream: NodeJS.WriteStream): Paint =>
  stream.isTTY && stream.hasColors()
    ? (style, text) => styleText(style, text, { validateStream: false })
    : (_, text) => text;
