import { closeSync, ftruncateSync, lstatSync, mkdirSync, openSync, readdirSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { errorMessage } from '../../protocol/errors.ts';
import type { Redactor } from '../secrets/redactor.ts';
import { uniqueName } from './files.ts';

const HEAD = 10_000;
const TAIL = 20_000;
const LATEST = 2000;
const FILE_BYTES = 16 << 20;
const FOLDER_BYTES = 64 << 20;
const GAP = '\n[Output left out here.]\n';

/** Makes room in an agent's scratch folder by dropping its oldest spilled output. */
function prune(folder: string): void {
  const spills = readdirSync(folder)
    .filter((name) => /^output-\w+\.log$/.test(name))
    .map((name) => ({ path: join(folder, name), stats: lstatSync(join(folder, name)) }))
    .sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs);
  let total = FILE_BYTES;
  for (const { path, stats } of spills) {
    total += stats.size;
    if (total > FOLDER_BYTES) rmSync(path, { force: true });
  }
}

const readable = (bytes: Buffer): string => bytes.toString().replaceAll('\0', '\uFFFD');

/** A command's output: its head and tail in memory, and the whole on disk once it outgrows them. */
export class Output {
  readonly path: string;
  #held = '';
  #head = Buffer.alloc(0);
  #tail = Buffer.alloc(0);
  #total = 0;
  #fd: number | undefined;
  #position = 0;
  #failure: string | undefined;

  constructor(
    private readonly folder: string,
    private readonly redactor: Redactor,
    background: boolean,
    private readonly command = '',
    private readonly headBytes = HEAD,
  ) {
    this.path = join(folder, `${background ? 'background' : 'output'}-${uniqueName()}.log`);
    if (background) this.#fd = openSync(this.path, 'wx', 0o600);
  }

  add(chunk: Buffer): void {
    const { masked, held } = this.redactor.maskPiece(this.#held + chunk.toString('latin1'));
    this.#held = held;
    this.#take(Buffer.from(this.redactor.maskOutput(this.command, masked), 'latin1'));
  }

  /** The last lines until now. */
  latest(): string {
    const end = Buffer.concat([this.#head.subarray(-LATEST), this.#tail.subarray(-LATEST)]).subarray(-LATEST);
    // Half a line could be half a secret, which would no longer be recognised.
    return this.#total > LATEST ? readable(end).replace(/^.*/, '…') : readable(end);
  }

  /** Closes the file, with a last line for whoever reads it there, and gives the preview. */
  finish(lastLine: string): string {
    this.#take(Buffer.from(this.redactor.mask(this.#held), 'latin1'));
    if (this.#fd !== undefined) {
      this.#store(Buffer.from(lastLine));
      closeSync(this.#fd);
    }
    const missing = this.#total - this.#head.length - this.#tail.length;
    if (missing === 0) return readable(Buffer.concat([this.#head, this.#tail]));
    const kept = this.#total > FILE_BYTES ? 'More of the start and end' : 'The whole output';
    const where = this.#failure ? `They could not be saved: ${this.#failure}` : `${kept} is in ${this.path}`;
    return `${readable(this.#head)}\n[${missing} bytes left out. ${where}]\n${readable(this.#tail)}`;
  }

  #take(chunk: Buffer): void {
    this.#total += chunk.length;
    if (this.#fd !== undefined) this.#store(chunk);
    else if (this.#total > this.headBytes + TAIL) this.#store(Buffer.concat([this.#head, this.#tail, chunk]));
    const room = this.headBytes - this.#head.length;
    if (room > 0) this.#head = Buffer.concat([this.#head, chunk.subarray(0, room)]);
    this.#tail = Buffer.concat([this.#tail, chunk.subarray(room).subarray(-TAIL)]).subarray(-TAIL);
  }

  /** A full file keeps its first half and starts its second again, so it always ends with the latest output. */
  #store(bytes: Buffer): void {
    if (this.#failure) return;
    try {
      if (this.#fd === undefined) {
        prune(this.folder);
        this.#fd = openSync(this.path, 'wx', 0o600);
      }
      let next = bytes;
      if (this.#position + bytes.length > FILE_BYTES) {
        this.#position = FILE_BYTES / 2;
        ftruncateSync(this.#fd, this.#position);
        next = Buffer.concat([Buffer.from(GAP), this.#tail, bytes]);
      }
      this.#position += writeSync(this.#fd, next, 0, next.length, this.#position);
    } catch (error) {
      this.#failure = errorMessage(error);
    }
  }
}

/** A text for a model, bounded as a command's output is: much of it goes to a file in the agent's scratch folder. */
export function bounded(text: string, { scratch, redactor }: { scratch: string; redactor: Redactor }): string {
  mkdirSync(scratch, { recursive: true, mode: 0o700 });
  const output = new Output(scratch, redactor, false);
  output.add(Buffer.from(text));
  return output.finish('');
}
