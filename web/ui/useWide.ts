import { createMedia, useStore } from './store.ts';

const wide = createMedia('(min-width: 64rem)');

/** Whether there is room for the sidebar and the panel beside the chat. Without it they are sheets. */
export const useWide = (): boolean => useStore(wide);
