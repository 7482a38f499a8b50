import { createStore, type Store, useStore } from './store.ts';

const drafts = new Map<string, Store<object>>();

/** The fields of a form that the user has changed. One store serves each name, so that a late answer reaches it too. */
function draftStore(name: string): Store<object> {
  const known = drafts.get(name);
  if (known) return known;
  const key = `coppice.unsent.${name}`;
  const store = createStore<object>(JSON.parse(sessionStorage.getItem(key) ?? '{}'));
  store.subscribe((fields) => {
    // Removed first, so that a draft past the browser's quota never leaves an older one to come back.
    sessionStorage.removeItem(key);
    try {
      if (Object.keys(fields).length > 0) sessionStorage.setItem(key, JSON.stringify(fields));
    } catch {
      // It is still on the page.
    }
  });
  drafts.set(name, store);
  return store;
}

export interface FormDraft<Fields> {
  values: Fields;
  /** The values at this moment, for code that has awaited something since it rendered. */
  current(): Fields;
  change(fields: Partial<Fields>): void;
  discard(): void;
}

/**
 * A form's state, which outlives closing the form, navigation and a reload of this tab. Put every field in it, and
 * `discard` it once it is saved or cancelled. Fields that were never changed follow `initial`.
 */
export function useFormDraft<Fields extends object>(name: string, initial: Fields): FormDraft<Fields> {
  const store = draftStore(name);
  const changed = useStore(store);
  return {
    values: { ...initial, ...changed },
    current: () => ({ ...initial, ...store.getState() }),
    change: (fields) => store.setState({ ...store.getState(), ...fields }),
    discard: () => store.setState({}),
  };
}
