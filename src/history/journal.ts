import { StoreError } from '../store/database.ts';
import type { Edit } from '../store/files.ts';
import type { Tables } from '../store/store.ts';
import { giveWay } from '../time/pace.ts';
import { type Applied, BUSY, type FileEdit } from '../tools/checkout/types.ts';

const ATTEMPTS = 16;

/** On whose account edits are made. */
type Account = Pick<Edit, 'agentId' | 'call' | 'via'>;

/** Puts the writes of a merge, an undo or a rewind on record before they are made. */
export class Journal {
  /** The edits that the attempt under way has kept. */
  readonly #kept: number[] = [];

  constructor(
    private readonly store: Tables,
    private readonly chatId: string,
  ) {}

  async keep(edits: FileEdit[], account: Account): Promise<void> {
    const { files, db } = this.store;
    const commits = new Set<Promise<void>>();
    for (const edit of edits) {
      await giveWay();
      await files.stageEdit(edit);
      this.#kept.push(files.keepEdit(this.chatId, { ...edit, ...account }));
      commits.add(db.committed());
    }
    await Promise.all(commits);
  }

  /** A last check and its writes follow in this tick. With the lock, no merge in another process comes between them. */
  lockForWrites(): void {
    try {
      this.store.db.begin();
    } catch (error) {
      // The edits are on record already, so a shutdown lets the writes finish.
      if (!(error instanceof StoreError)) throw error;
    }
  }

  /** Starts again where a file changed under an attempt, as it does when several processes merge at once. */
  async retryWhileBusy(apply: () => Promise<Applied>): Promise<Applied> {
    for (let attempt = 1; ; attempt++) {
      const applied = await apply();
      const kept = this.#kept.splice(0);
      if (applied.conflicts.length === 0) return applied;
      this.store.files.dropEdits(kept);
      if (attempt === ATTEMPTS || applied.conflicts.some(({ reason }) => reason !== BUSY)) return applied;
    }
  }
}
