import { UserError } from '../protocol/errors.ts';
import { concatPaced, giveWay, mapPaced } from '../time/pace.ts';
import type { Connection } from './database.ts';

/** A large blob is stored in parts, so that no one statement takes long. The first is in `blobs`, the rest beside it. */
const PART_BYTES = 1 << 20;

/** Loaded on first use, since a run that writes no file never needs it. */
const newHash = () => process.getBuiltinModule('node:crypto').createHash('sha256');

/** Many steps keep many versions of the same source file, and text shrinks to a third. */
const DEFLATED_BYTES = { least: 1024, most: 256 << 10 };
const zlib = () => process.getBuiltinModule('node:zlib');

const stagedHashes = new WeakMap<Buffer, string>();

function split(content: Buffer): Buffer[] {
  const count = Math.max(1, Math.ceil(content.length / PART_BYTES));
  return Array.from({ length: count }, (_, index) => content.subarray(index * PART_BYTES, (index + 1) * PART_BYTES));
}

export const blobHash = (content: Buffer): string => newHash().update(content).digest('base64url');

/** Contents by their hash. Equal content is stored once, and a trigger drops it with its last use. */
export class Blobs {
  constructor(private readonly db: Connection) {}

  /** Returns its hash. A row that names the hash must follow in the same tick. */
  put(content: Buffer): string {
    const hash = stagedHashes.get(content) ?? blobHash(content);
    this.db.begin();
    if (this.db.get('SELECT 1 FROM blobs WHERE hash = ?', hash)) return hash;
    const [first, ...rest] = split(content);
    const isDeflated = content.length >= DEFLATED_BYTES.least && content.length <= DEFLATED_BYTES.most;
    const stored = isDeflated ? zlib().deflateRawSync(content, { level: 3 }) : first;
    this.db.run('INSERT INTO blobs VALUES (?, ?, ?)', hash, stored, Number(isDeflated));
    for (const [index, part] of rest.entries()) this.#putPart(hash, index, part);
    return hash;
  }

  /** Does the slow share of a later `put`, a part at a time. */
  async stage(content: Buffer): Promise<void> {
    if (content.length <= PART_BYTES) return;
    const parts = split(content);
    const hasher = newHash();
    await mapPaced(parts, (part) => hasher.update(part));
    const hash = hasher.digest('base64url');
    stagedHashes.set(content, hash);
    for (const [index, part] of parts.slice(1).entries()) {
      await giveWay();
      this.db.begin();
      if (this.db.get('SELECT 1 FROM blobs WHERE hash = ?', hash)) return;
      this.#putPart(hash, index, part);
      await this.db.committed();
    }
  }

  #putPart(hash: string, index: number, part: Buffer): void {
    if (this.db.get('SELECT 1 FROM blob_parts WHERE hash = ? AND number = ?', hash, index)) return;
    this.db.run('INSERT INTO blob_parts VALUES (?, ?, ?)', hash, index, part);
  }

  get(hash: string): Buffer {
    return Buffer.concat([...this.#parts(hash)]);
  }

  /** The same, a part at a time. */
  async load(hash: string): Promise<Buffer> {
    const parts = await mapPaced(this.#parts(hash), (part) => part);
    // Half of a file must never pass for the whole.
    if (!this.db.get('SELECT 1 FROM blobs WHERE hash = ?', hash))
      throw new UserError('The chat, or this part of its history, has been deleted.');
    return concatPaced(parts);
  }

  *#parts(hash: string): Generator<Buffer> {
    let row = this.db.get<{ content: Buffer; deflated?: number }>(
      'SELECT content, deflated FROM blobs WHERE hash = ?',
      hash,
    );
    for (let number = 0; row; number++) {
      yield row.deflated ? zlib().inflateRawSync(row.content) : row.content;
      const sql = 'SELECT content FROM blob_parts WHERE hash = ? AND number = ?';
      row = row.content.length === PART_BYTES ? this.db.get(sql, hash, number) : undefined;
    }
  }
}
