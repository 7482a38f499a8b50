import { isUtf8 } from 'node:buffer';
import { fstatSync } from 'node:fs';
import { isatty } from 'node:tty';
import { UserError } from '../protocol/errors.ts';
import { say } from './output.ts';

const MAX_STDIN_MB = 10;
/** A command in a pipeline may take a moment to begin. A program that starts Coppice over a socket writes at once. */
const STDIN_WAIT_MS = { pipe: 3000, socket: 100 };

/** All of a stream, as text. `whence` names it in a refusal, and `instead` says what to do about one that is too large. */
export async function readText(
  stream: AsyncIterable<Buffer>,
  maxMb: number,
  whence: string,
  instead = '',
): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > maxMb * 1e6) throw new UserError(`More than ${maxMb} MB came ${whence}. ${instead}`);
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  if (isUtf8(bytes) && !bytes.includes(0)) return new TextDecoder().decode(bytes);
  throw new UserError(
    `What came ${whence} is not UTF-8 text, or holds a NUL byte. Convert it first, such as with iconv.`,
  );
}

const readAll = (): Promise<string> =>
  readText(process.stdin, MAX_STDIN_MB, 'on stdin', 'Save it as a file, and name that in the prompt.');

/** What is piped in, if anything is. Scripts and CI jobs often leave stdin open and never write to it. */
async function readIfOffered(): Promise<string> {
  const stats = fstatSync(0);
  if (stats.isFile()) return readAll();
  if (!stats.isFIFO() && !stats.isSocket()) return '';
  const begun = await new Promise<boolean>((resolve) => {
    process.stdin.once('readable', () => resolve(true));
    setTimeout(resolve, stats.isFIFO() ? STDIN_WAIT_MS.pipe : STDIN_WAIT_MS.socket, false).unref();
  });
  if (begun) return readAll();
  process.stdin.destroy();
  if (stats.isFIFO()) say('Nothing came on stdin, so it was left out. To wait for it, add - to the prompt.');
  return '';
}

/** The typed words, then stdin. With `-` among the words it is always awaited, and otherwise as `piped` says. */
export async function readPrompt(words: string[], piped: 'required' | 'optional' | 'ignored'): Promise<string> {
  let input = '';
  if (words.includes('-') || (piped === 'required' && !isatty(0))) input = await readAll();
  else if (piped === 'optional') input = await readIfOffered();
  const parts = [words.filter((word) => word !== '-').join(' '), input];
  return parts
    .filter((part) => part.trim())
    .join('\n\n')
    .trimEnd();
}
