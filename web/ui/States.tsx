import { CircleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { errorMessage } from '../../src/protocol/errors.ts';
import { Button } from './Button.tsx';
import { Glyph } from './Glyph.tsx';

export function Empty({ icon, title, children }: { icon?: ReactNode; title: string; children?: ReactNode }) {
  return (
    <div className="m-auto flex max-w-80 flex-col items-center gap-1.5 px-6 py-10 text-center text-muted [&>.lucide]:mb-1 [&>.lucide]:size-5">
      {icon}
      <p className="font-medium text-fg">{title}</p>
      {children}
    </div>
  );
}

/** Fades in late, so that a quick load shows nothing. */
export function Loading({ label = 'Loading…' }: { label?: string }) {
  return (
    <p
      role="status"
      className="m-auto flex items-center justify-center gap-2 p-6 text-muted transition-opacity delay-200 starting:opacity-0"
    >
      <Glyph name="running" />
      {label}
    </p>
  );
}

interface FailureProps {
  title: string;
  error: unknown;
  onRetry(): void;
}

export function LoadFailed({ title, error, onRetry }: FailureProps) {
  return (
    <div role="alert" className="m-auto">
      <Empty icon={<CircleAlert />} title={title}>
        <p className="wrap-anywhere">{errorMessage(error)}</p>
        <Button className="mt-2" onClick={onRetry}>
          Retry
        </Button>
      </Empty>
    </div>
  );
}

/** Stands in for what has not arrived: a spinner, or why it failed. `title` heads the failure. */
export function NotLoaded(props: FailureProps) {
  return props.error ? <LoadFailed {...props} /> : <Loading />;
}
