import { useSyncExternalStore } from 'react';
import { createStore } from './store.ts';

const clock = createStore(Date.now());
setInterval(() => document.hidden || clock.setState(Date.now()), 1000);
const still = () => () => {};

/** The time, to the second. One timer serves every row, and only those that are `ticking` render again. */
export const useNow = (ticking = true): number =>
  useSyncExternalStore(ticking ? clock.subscribe : still, clock.getState);
