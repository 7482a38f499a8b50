import { ChevronRight } from 'lucide-react';
import { cx } from './cx.ts';

export function Chevron({ open }: { open: boolean }) {
  return <ChevronRight className={cx('size-3.5 text-muted transition-transform', open && 'rotate-90')} />;
}
