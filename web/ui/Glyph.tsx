import { type AnimationEvent, type ReactNode, useLayoutEffect } from 'react';
import { cx } from './cx.ts';
import { createStore, useStore } from './store.ts';

const RING = <circle cx="8" cy="8" r="5.5" />;

/** Each has its own shape, so that colour is never the only sign. */
const GLYPHS = {
  queued: ['text-muted', RING],
  running: [
    'animate-spin text-running',
    <>
      <circle cx="8" cy="8" r="5.5" opacity="0.25" />
      <path d="M8 2.5A5.5 5.5 0 0 1 13.5 8" />
    </>,
  ],
  waiting: [
    'text-running',
    <>
      {RING}
      <path d="M8 5.2V8l1.8 1.2" />
    </>,
  ],
  attention: ['text-signal', <path key="" d="M8 2.5 13.5 8 8 13.5 2.5 8Z" fill="currentColor" />],
  done: ['text-success', <path key="" d="m3.2 8.5 3.1 3.1 6.5-7" />],
  failed: ['text-danger', <path key="" d="m4 4 8 8m0-8-8 8" />],
  denied: [
    'text-muted',
    <>
      {RING}
      <path d="m4.1 4.1 7.8 7.8" />
    </>,
  ],
  stopped: ['text-muted', <rect key="" x="4.5" y="4.5" width="7" height="7" rx="1" fill="currentColor" />],
  skipped: ['text-muted', <path key="" d="M4 8h8" />],
  unknown: ['text-muted', <circle key="" cx="8" cy="8" r="5.5" strokeDasharray="1.3 3" />],
} satisfies Record<string, [string, ReactNode]>;

export type GlyphName = keyof typeof GLYPHS;

/** All turn in step, so that any number of them cost the frames of one. */
function syncAnimation({ currentTarget }: AnimationEvent): void {
  for (const animation of currentTarget.getAnimations()) animation.startTime = 0;
}

/** Whatever turns is a layer that every frame pays for. Past this many on a page, running is drawn without motion. */
const MAX_SPINNERS = 24;
const STILL_RUNNING: [string, ReactNode] = [
  'text-running',
  <>
    <circle cx="8" cy="8" r="6.3" stroke="none" fill="currentColor" opacity="0.2" />
    <circle cx="8" cy="8" r="3" stroke="none" fill="currentColor" />
  </>,
];
const runningGlyphs = createStore(0);

function useCrowded(running: boolean): boolean {
  useLayoutEffect(() => {
    if (!running) return;
    runningGlyphs.setState((count) => count + 1);
    return () => runningGlyphs.setState((count) => count - 1);
  }, [running]);
  return useStore(runningGlyphs, (count) => running && count > MAX_SPINNERS);
}

/** Give it a `label` unless the word stands beside it. */
export function Glyph({ name, label }: { name: GlyphName; label?: string }) {
  const [colour, shape] = useCrowded(name === 'running') ? STILL_RUNNING : GLYPHS[name];
  return (
    // The span turns, not the drawing, so that the compositor does the work.
    <span
      role="img"
      aria-label={label}
      aria-hidden={!label}
      onAnimationStart={syncAnimation}
      className={cx('inline-flex size-3.5 shrink-0', colour)}
    >
      <svg
        aria-hidden
        viewBox="0 0 16 16"
        fill="none"
        stroke="currentColor"
        strokeWidth="1.7"
        strokeLinecap="round"
        strokeLinejoin="round"
      >
        {shape}
      </svg>
    </span>
  );
}
