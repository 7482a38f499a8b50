import { useSyncExternalStore } from 'react';

export interface Store<Value> {
  get(): Value;
  set(value: Value): void;
  subscribe(listener: () => void): () => void;
}

/** A value that outlives the components that show it. */
export function createStore<Value>(initial: Value): Store<Value> {
  let current = initial;
  const listeners = new Set<() => void>();
  return {
    get: () => current,
    set(value) {
      if (Object.is(value, current)) return;
      current = value;
      for (const listener of listeners) listener();
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

/** A store that this browser remembers. */
export function createPreference<Value>(name: string, initial: Value): Store<Value> {
  const key = `coppice.${name}`;
  const saved = localStorage.getItem(key);
  const store = createStore<Value>(saved === null ? initial : JSON.parse(saved));
  store.subscribe(() => localStorage.setItem(key, JSON.stringify(store.get())));
  return store;
}

/** Whether the media query matches. */
export function createMedia(query: string): Store<boolean> {
  const media = matchMedia(query);
  const store = createStore(media.matches);
  media.addEventListener('change', () => store.set(media.matches));
  return store;
}

export const useStore = <Value>(store: Store<Value>): Value => useSyncExternalStore(store.subscribe, store.get);
