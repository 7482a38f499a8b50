import type { ReactNode } from 'react';
import { cx } from './cx.ts';

interface Props {
  label: string;
  flush?: boolean;
  /** Shows its end, and stays there as the text grows. */
  fromEnd?: boolean;
  children: ReactNode;
}

/** A scrolling box of literal text. */
export function Well({ label, flush, fromEnd, children }: Props) {
  return (
    // biome-ignore lint/a11y/useSemanticElements: a fieldset is for form controls
    <div
      role="group"
      aria-label={label}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be reachable from the keyboard
      tabIndex={0}
      className={cx(
        'max-h-72 overflow-y-auto rounded-md border bg-side py-1.5 font-mono text-xs leading-5 wrap-anywhere whitespace-pre-wrap',
        !flush && 'px-2.5',
        fromEnd && 'flex flex-col-reverse',
      )}
    >
      {children}
    </div>
  );
}
