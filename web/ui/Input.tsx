import { type ComponentProps, type ReactNode, useId } from 'react';
import { cx } from './cx.ts';

const BOX =
  'min-w-0 rounded-md border border-line-strong bg-raised px-2.5 disabled:opacity-50 aria-invalid:border-danger';

export function Input({ className, ...props }: ComponentProps<'input'>) {
  return <input className={cx(BOX, 'h-8 pointer-coarse:h-11', className)} {...props} />;
}

/** Grows with its text. */
export function Textarea({ className, ...props }: ComponentProps<'textarea'>) {
  return <textarea className={cx(BOX, 'field-sizing-content resize-none py-1.5', className)} {...props} />;
}

interface FieldProps {
  label: string;
  hint?: ReactNode;
  error?: string;
  children: (control: { id: string; 'aria-describedby': string; 'aria-invalid': boolean }) => ReactNode;
}

/** A label above a control, and a hint or an error below: `<Field label="Name">{(p) => <Input {...p} />}</Field>`. */
export function Field({ label, hint, error, children }: FieldProps) {
  const id = useId();
  return (
    <div className="flex flex-col gap-1.5">
      <label htmlFor={id} className="font-medium">
        {label}
      </label>
      {children({ id, 'aria-describedby': `${id}-note`, 'aria-invalid': Boolean(error) })}
      <p
        id={`${id}-note`}
        aria-live="polite"
        className={cx('text-xs empty:hidden', error ? 'text-danger' : 'text-muted')}
      >
        {error || hint}
      </p>
    </div>
  );
}
