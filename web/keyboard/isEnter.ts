import type { KeyboardEvent } from 'react';

/** Enter as a way to send: not a new line, and not the end of an input method's word. */
export const isEnter = ({ key, shiftKey, nativeEvent }: KeyboardEvent): boolean =>
  key === 'Enter' && !shiftKey && !nativeEvent.isComposing;
