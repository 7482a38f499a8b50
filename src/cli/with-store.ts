import { openStore } from '../app/open-store.ts';
import type { Store } from '../store/store.ts';

/** Reads the store as of one moment, without loading the runtime. */
export function withStore<Value>(read: (store: Store) => Value): Value {
  const store = openStore(process.env);
  try {
    return store.db.snapshot(() => read(store));
  } finally {
    store.close();
  }
}
