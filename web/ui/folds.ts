import { createStore, useStore } from './store.ts';

/** What the user has opened or shut by hand. It is kept outside the rows, which come and go as the list scrolls. */
export const folds = createStore<ReadonlyMap<string, boolean>>(new Map());

export function useFold(key: string, byDefault = false): [open: boolean, toggle: () => void] {
  const open = useStore(folds, (all) => all.get(key) ?? byDefault);
  return [open, () => folds.setState(new Map(folds.getState()).set(key, !open))];
}
