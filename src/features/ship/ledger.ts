// What a chat has shipped. Git has the commits, but not which of the chat's edits they hold.
import { join } from 'node:path';
import type { Git } from '../../tools/checkout/git.ts';
import { readFile, writeWhole } from '../../tools/local/files.ts';
import { shippedFolder } from './folder.ts';

/** This version of a file holds the chat's edits up to that one. A deleted file has a blob of zeros. */
interface Shipped {
  name: string;
  blob: string;
  edit: number;
}

interface Contents {
  /** For a chat in its own checkout. */
  branch?: string;
  shipped: Shipped[];
}

const SEARCHED_COMMITS = 1000;
const DAY_SECONDS = 86_400;

export class Ledger {
  readonly #file: string;

  constructor(
    home: string,
    private readonly chat: { id: string; createdAt: number },
  ) {
    this.#file = join(shippedFolder(home, chat.id), 'ledger.json');
  }

  get branch(): string | undefined {
    return this.#read().branch;
  }

  setBranch(branch: string): void {
    this.#write({ ...this.#read(), branch });
  }

  add(shipped: Shipped[]): void {
    const contents = this.#read();
    this.#write({ ...contents, shipped: [...contents.shipped, ...shipped] });
  }

  /** The last edit of each file that is in this history. It goes by blobs, which outlast an amend or a rebase. */
  async committedUpTo(git: Git, head: string | undefined): Promise<Map<string, number>> {
    const { shipped } = this.#read();
    if (!head || shipped.length === 0) return new Map();
    const recent = [`--max-age=${Math.floor(this.chat.createdAt / 1000) - DAY_SECONDS}`, `-${SEARCHED_COMMITS}`];
    const commits = await git.run(['rev-list', ...recent, head]);
    const raw = await git.run(
      ['diff-tree', '--stdin', '-r', '-z', '--root', '--no-commit-id', '--no-renames'],
      `${commits}\n`,
    );
    const versions = new Set([...raw.matchAll(/ (\w+) \w\0([^\0]+)\0/g)].map(([, blob, name]) => `${blob} ${name}`));
    return new Map(shipped.flatMap(({ name, blob, edit }) => (versions.has(`${blob} ${name}`) ? [[name, edit]] : [])));
  }

  #read(): Contents {
    return JSON.parse(readFile(this.#file)?.toString() ?? '{"shipped":[]}');
  }

  #write(contents: Contents): void {
    writeWhole(this.#file, Buffer.from(JSON.stringify(contents)));
  }
}
