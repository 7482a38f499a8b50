import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { UserError } from '../protocol/errors.ts';

/** The keys that the user saved, in a file that only its owner can read. Other processes may change it. */
export class SavedKeys {
  private readonly path: string;
  private version = '';
  private keys = new Map<string, string>();

  constructor(home: string) {
    this.path = join(home, 'keys.json');
  }

  all(): ReadonlyMap<string, string> {
    const stat = statSync(this.path, { throwIfNoEntry: false });
    const version = stat ? `${stat.ino}:${stat.mtimeMs}:${stat.size}` : '';
    if (version !== this.version) {
      this.keys = stat ? this.read() : new Map();
      this.version = version;
    }
    return this.keys;
  }

  save(provider: string, key: string | null): void {
    const keys = new Map(this.all());
    const trimmed = key?.trim();
    if (!trimmed) keys.delete(provider);
    else if (isSendable(trimmed)) keys.set(provider, trimmed);
    else throw new UserError('That key has spaces or unusual characters in it. Copy it again from the provider.');
    const draft = `${this.path}.${process.pid}`;
    mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    writeFileSync(draft, `${JSON.stringify(Object.fromEntries(keys), null, 2)}\n`, { mode: 0o600, flush: true });
    renameSync(draft, this.path);
  }

  private read(): Map<string, string> {
    try {
      const entries = Object.entries<string>(JSON.parse(new TextDecoder().decode(readFileSync(this.path))));
      return new Map(entries.map(([provider, key]) => [provider, key.trim()]));
    } catch {
      // The parser's own message would quote the file.
      throw new UserError(`${this.path} cannot be read as a JSON object of keys. Mend it, or delete it.`);
    }
  }
}

export const isSendable = (key: string): boolean => /^[!-~]+$/.test(key);
