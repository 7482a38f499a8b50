import { CircleAlert } from 'lucide-react';
import { type ReactNode, useId, useState } from 'react';
import type { Loaded } from '../data/index.ts';
import { Chevron } from '../ui/Chevron.tsx';
import { cx } from '../ui/cx.ts';
import { NotLoaded } from '../ui/States.tsx';

export const CARD = 'divide-y rounded-lg border bg-raised';

export function Fetched<Data>(props: { what: string; from: Loaded<Data>; children(data: Data): ReactNode }) {
  const { data, error, retry } = props.from;
  if (data === undefined) {
    return <NotLoaded title={`The ${props.what} could not be loaded`} error={error} onRetry={retry} />;
  }
  // What the user is typing stays when a later read fails.
  return (
    <>
      <Fault>{error}</Fault>
      {props.children(data)}
    </>
  );
}

interface GroupProps {
  title: string;
  about?: ReactNode;
  action?: ReactNode;
  /** The children are cards of their own, not rows of one. */
  bare?: boolean;
  children: ReactNode;
}

export function Group({ title, about, action, bare, children }: GroupProps) {
  const id = useId();
  return (
    <section aria-labelledby={id} className="flex flex-col gap-2.5">
      <div className="flex items-end gap-4">
        <div className="min-w-0 flex-1">
          <h3 id={id} className="text-base font-medium">
            {title}
          </h3>
          {about && <p className="text-muted">{about}</p>}
        </div>
        {action}
      </div>
      <div className={bare ? 'flex flex-col gap-2.5' : CARD}>{children}</div>
    </section>
  );
}

interface RowProps {
  label: string;
  badge?: ReactNode;
  about?: ReactNode;
  /** Stands under both the label and the control. */
  below?: ReactNode;
  /** The control is too wide to stand beside the label on a phone. */
  wide?: boolean;
  children?: ReactNode;
}

export function Row({ label, badge, about, below, wide, children }: RowProps) {
  return (
    // biome-ignore lint/a11y/useSemanticElements: a fieldset's legend cannot stand beside its control.
    <div role="group" aria-label={label} className="flex flex-col gap-1.5 px-4 py-3">
      <div className={cx('flex gap-x-6 gap-y-2', wide ? 'flex-col @xl:flex-row @xl:items-center' : 'items-center')}>
        <div className="min-w-0 flex-1 wrap-anywhere">
          <div className="flex flex-wrap items-center gap-x-2 font-medium">
            {label}
            {badge}
          </div>
          {about && <div className="mt-0.5 text-xs text-muted">{about}</div>}
        </div>
        {children && <div className="flex shrink-0 items-center gap-2">{children}</div>}
      </div>
      {below}
    </div>
  );
}

export function Fault({ children }: { children?: string }) {
  if (!children) return null;
  return (
    <p role="alert" className="flex gap-1.5 text-xs text-danger wrap-anywhere">
      <CircleAlert className="mt-px size-3.5" />
      {children}
    </p>
  );
}

export function Notice({ children, action }: { children: ReactNode; action?: ReactNode }) {
  return (
    <div className="flex flex-wrap items-center gap-x-6 gap-y-2 rounded-lg border border-attention/25 bg-attention/5 px-4 py-3">
      <p className="min-w-48 flex-1 text-soft wrap-anywhere">{children}</p>
      {action}
    </div>
  );
}

/** Its content is made only while it is open. */
export function Fold({ label, className, children }: { label: string; className?: string; children: ReactNode }) {
  const [open, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary
        className={cx(
          'flex cursor-default list-none items-center gap-1 rounded text-soft select-none hover:text-fg pointer-coarse:min-h-11',
          className,
        )}
      >
        <Chevron open={open} />
        {label}
      </summary>
      {open && children}
    </details>
  );
}

export function ShowMore({ count, onClick }: { count: number; onClick(): void }) {
  if (count <= 0) return null;
  return (
    <button
      type="button"
      className="block h-9 w-full px-4 text-left text-soft hover:bg-hover hover:text-fg pointer-coarse:h-11"
      onClick={onClick}
    >
      Show {count} more
    </button>
  );
}
