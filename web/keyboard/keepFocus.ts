import { isTouch } from '../ui/isTouch.ts';
import { runAction } from './actions.ts';

function refocus(ancestors: HTMLElement[]): void {
  if (document.activeElement !== document.body) return;
  const region = ancestors.find((element) => element.isConnected && element.matches('[tabindex]:not(main)'));
  const dialog = [...document.querySelectorAll<HTMLElement>('[role$=dialog][data-open]')].at(-1);
  (region ?? dialog)?.focus({ preventScroll: true });
  // On a touch screen, the message box would raise the keyboard.
  if (document.activeElement === document.body && !isTouch()) runAction('compose');
  if (document.activeElement === document.body) document.querySelector('main')?.focus({ preventScroll: true });
}

/**
 * When the focused control leaves the page, as Stop does once it has worked, the focus goes to the region that held it,
 * or else to the open dialog or the message box. Returns a function that ends this.
 */
export function keepFocus(): () => void {
  /** The focused element, then its ancestors. */
  let path: HTMLElement[] = [];
  const listening = new AbortController();
  const options = { signal: listening.signal, capture: true };
  function noteFocus(event: FocusEvent): void {
    path = event.composedPath().filter((target) => target instanceof HTMLElement);
  }
  function notePointer({ target }: PointerEvent): void {
    if (!path[0]?.contains(target as Node)) path = [];
  }
  addEventListener('focusin', noteFocus, options);
  addEventListener('pointerdown', notePointer, options);

  const observer = new MutationObserver(() => {
    if (path[0]?.isConnected !== false) return;
    const ancestors = path;
    path = [];
    // A dialog that closes has until the next frame to return the focus itself.
    requestAnimationFrame(() => refocus(ancestors));
  });
  observer.observe(document.body, { childList: true, subtree: true });
  return () => {
    listening.abort();
    observer.disconnect();
  };
}
