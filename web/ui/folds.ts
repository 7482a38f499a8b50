import { useSyncExternalStore } from 'react';
import { createStore } from './store.ts';

/** What the user has opened or shut by hand. It is kept outside the rows, which come and go as the list scrolls. */
export const folds = createStore<ReadonlyMap<string, boolean>>(new Map());

export function useFold(key: string, byDefault = false): [open: boolean, toggle: () => void] {
  const open = useSyncExternalStore(folds.subscribe, () => folds.get().get(key) ?? byDefault);
  return [open, () => folds.set(new Map(folds.get()).set(key, !open))];
}
