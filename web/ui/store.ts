import { createStore as createZustandStore, type StoreApi } from 'zustand';

export { useStore } from 'zustand';

export interface Store<Value> extends Omit<StoreApi<Value>, 'setState'> {
  setState(update: (current: Value) => Value): void;
  setState(next: Value): void;
}

/** A zustand store of one value. Its `setState` always replaces: zustand's own merges, which makes a list an object. */
export function createStore<Value>(initial: Value): Store<Value> {
  const store = createZustandStore(() => initial);
  return { ...store, setState: (next: Value | ((current: Value) => Value)) => store.setState(next, true) };
}

/** A store that this browser remembers. */
export function createPreference<Value>(name: string, initial: Value): Store<Value> {
  const key = `coppice.${name}`;
  const saved = localStorage.getItem(key);
  const store = createStore<Value>(saved === null ? initial : JSON.parse(saved));
  store.subscribe(() => localStorage.setItem(key, JSON.stringify(store.getState())));
  return store;
}

/** Whether the media query matches. */
export function createMedia(query: string): Store<boolean> {
  const media = matchMedia(query);
  const store = createStore(media.matches);
  media.addEventListener('change', () => store.setState(media.matches));
  return store;
}
