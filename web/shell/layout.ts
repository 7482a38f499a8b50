import { createPreference, createStore } from '../ui/store.ts';

/** The sidebar is docked where there is room, and a drawer where there is not. */
export const docked = createPreference('sidebar', true);
export const drawer = createStore(false);
