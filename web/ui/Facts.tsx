import { Fragment } from 'react';
import { cx } from './cx.ts';

/** Terms beside their values. One with no value is left out. */
export function Facts({ facts, className }: { facts: Record<string, string | false | undefined>; className?: string }) {
  return (
    <dl className={cx('grid grid-cols-[minmax(6.5rem,auto)_1fr] gap-x-3 gap-y-1', className)}>
      {Object.entries(facts).map(
        ([term, fact]) =>
          fact && (
            <Fragment key={term}>
              <dt className="text-muted">{term}</dt>
              <dd className="wrap-anywhere whitespace-pre-line">{fact}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}
