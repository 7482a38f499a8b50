import type { ReactNode } from 'react';
import { Chevron } from '../ui/Chevron.tsx';
import { useFold } from '../ui/folds.ts';

export const LINE =
  'flex h-7.5 w-full items-center gap-2 px-3 text-left -outline-offset-2 pointer-coarse:h-10 [&>.lucide]:size-3.5';

interface Props {
  fold: string;
  open?: boolean;
  icon: ReactNode;
  summary: ReactNode;
  children: ReactNode;
}

/** One line that unfolds to its detail. */
export function Line({ fold, open: byDefault, icon, summary, children }: Props) {
  const [open, toggle] = useFold(fold, byDefault);
  return (
    <>
      <button
        type="button"
        aria-expanded={open}
        onClick={toggle}
        className={`${LINE} text-muted hover:bg-hover rounded-[calc(var(--bleed,-0.75rem)*-0.5)]`}
      >
        {icon}
        {summary}
        <Chevron open={open} />
      </button>
      {open && <div className="flex flex-col gap-1.5 pt-0.5 pr-3 pb-2.5 pl-3 sm:pl-8.5">{children}</div>}
    </>
  );
}
