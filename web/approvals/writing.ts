// A request never takes the keyboard from someone who is writing: their next space or Enter would answer it.
import { useSyncExternalStore } from 'react';

const TEXT_FIELD = 'textarea, input:not([type=checkbox], [type=radio], [type=file])';

/** The text field that has the focus, unless it is one of the request's own. */
export function focusedField(): HTMLInputElement | undefined {
  const element = document.activeElement;
  return element?.matches(TEXT_FIELD) && !element.closest('[role=alertdialog]')
    ? (element as HTMLInputElement)
    : undefined;
}

function subscribe(listener: () => void): () => void {
  // Between two fields the focus is briefly nowhere, and a box that was sent is emptied with no event.
  const timer = setInterval(listener, 250);
  return () => clearInterval(timer);
}

const isWriting = (): boolean => Boolean(focusedField()?.value);
const never = () => () => {};

/** Whether the focus is in a text field that holds text, however long ago it was typed. */
export const useWriting = (watching: boolean): boolean => useSyncExternalStore(watching ? subscribe : never, isWriting);
