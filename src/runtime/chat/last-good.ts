import type { Database } from '../../store/database.ts';

/** A value from the user's files, read afresh once a transaction. While a file is broken, the last good value holds. */
export class LastGood<Value> {
  #value: Value | undefined;
  #readIn = -1;

  constructor(
    private readonly db: Pick<Database, 'transaction'>,
    private readonly read: () => Value,
  ) {}

  /** Throws if there has never been a good value. */
  get(): Value {
    const { transaction } = this.db;
    if (this.#value && this.#readIn === transaction) return this.#value;
    try {
      this.#value = this.read();
    } catch (error) {
      if (!this.#value) throw error;
    }
    this.#readIn = transaction;
    return this.#value;
  }

  set(value: Value): void {
    this.#value = value;
  }
}
