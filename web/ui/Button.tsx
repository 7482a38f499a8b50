import type { ComponentProps } from 'react';
import { lastClick } from './clickGuard.ts';
import { cx } from './cx.ts';
import { useStore } from './store.ts';
import { Tooltip } from './Tooltip.tsx';

const VARIANTS = {
  primary: 'bg-accent text-on-accent not-disabled:hover:brightness-110 focus-visible:outline-offset-2',
  secondary: 'border border-line-strong bg-raised text-fg not-disabled:hover:bg-hover',
  ghost: 'text-soft not-disabled:hover:bg-active not-disabled:hover:text-fg data-popup-open:bg-active',
  danger: 'border border-danger/40 text-danger not-disabled:hover:bg-danger/8',
};
const SIZES = {
  sm: 'h-6 gap-1 px-2 text-xs pointer-coarse:h-9 [&_.lucide]:size-3.5',
  md: 'h-8 gap-1.5 px-3 text-sm pointer-coarse:h-11',
  icon: 'size-7 pointer-coarse:size-11',
};
type Variant = keyof typeof VARIANTS;
type Size = keyof typeof SIZES;

/** A button's look, for links and triggers. */
export const buttonClass = (variant: Variant = 'secondary', size: Size = 'md'): string =>
  cx(
    'inline-flex shrink-0 items-center justify-center rounded-md font-medium whitespace-nowrap transition-colors select-none disabled:opacity-45',
    VARIANTS[variant],
    SIZES[size],
  );

type Props = ComponentProps<'button'> & { variant?: Variant; size?: Size };

export function Button({ variant, size, className, ...props }: Props) {
  return <button type="button" className={cx(buttonClass(variant, size), className)} {...props} />;
}

/** For an act that is hard to take back. It ignores a click that repeats the last one, and a key that is held down. */
export function GuardedButton({ onClick, ...props }: Props) {
  const guarded = useStore(lastClick, Boolean);
  return (
    <Button
      aria-disabled={guarded || undefined}
      onClick={(event) => (event.detail === 0 || !lastClick.getState()) && onClick?.(event)}
      onKeyDown={(event) => event.repeat && event.key === 'Enter' && event.preventDefault()}
      {...props}
    />
  );
}

interface IconProps extends Props {
  /** Names it, and is its tooltip. */
  label: string;
  keys?: string;
  /** Makes it a `GuardedButton`. */
  guarded?: boolean;
}

export function IconButton({ label, keys, guarded, variant = 'ghost', ...props }: IconProps) {
  const Control = guarded ? GuardedButton : Button;
  return (
    <Tooltip label={label} keys={keys}>
      <Control aria-label={label} variant={variant} size="icon" {...props} />
    </Tooltip>
  );
}
