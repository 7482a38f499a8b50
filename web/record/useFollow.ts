import { type MouseEvent, useEffect, useLayoutEffect, useRef, useState } from 'react';

const NEAR_END_PX = 32;
/** How long after a wheel, touch or key a scroll is still taken to be the reader's. */
const GESTURE_MS = 400;
const UNFOLD_MS = 200;

const gapOf = (box: HTMLElement): number => box.scrollHeight - box.scrollTop - box.clientHeight;

/** Keeps a scroller at its end as its content grows, until the reader moves away, and again once they are back. */
export function useFollow(fromEnd: boolean, live: boolean, enabled: boolean) {
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const [following, setFollowing] = useState(fromEnd);

  const [control] = useState(() => {
    const last = { following: fromEnd, enabled, top: 0, height: 0, viewport: 0, gesture: -Infinity };
    function follow(on: boolean): void {
      const box = scroller.current;
      last.following = on;
      setFollowing(on);
      if (!box) return;
      if (on && last.enabled) box.scrollTop = box.scrollHeight;
      Object.assign(last, { top: box.scrollTop, height: box.scrollHeight, viewport: box.clientHeight });
    }
    function onChange(): void {
      const box = scroller.current;
      if (!box) return;
      // The list moves the position too, as it measures rows, but then a size changes with it.
      const resized = box.scrollHeight !== last.height || box.clientHeight !== last.viewport;
      const byReader = !resized || performance.now() - last.gesture < GESTURE_MS;
      const moved = box.scrollTop - last.top;
      if (byReader && moved < 0 && gapOf(box) > 2) follow(false);
      else follow(last.following || (last.enabled && moved > 0 && gapOf(box) < NEAR_END_PX));
    }
    function onGesture(): void {
      last.gesture = performance.now();
    }
    /** What the reader unfolds must stay under the pointer. */
    function onClickCapture({ target }: MouseEvent): void {
      if (!last.following || !(target as Element).closest('[aria-expanded=false]:not([aria-haspopup])')) return;
      follow(false);
      setTimeout(() => scroller.current && gapOf(scroller.current) < NEAR_END_PX && follow(true), UNFOLD_MS);
    }
    const handlers = {
      onScroll: onChange,
      onWheel: onGesture,
      onTouchMove: onGesture,
      onKeyDown: onGesture,
      onClickCapture,
    };
    return { last, follow, handlers };
  });

  useLayoutEffect(() => {
    control.last.enabled = enabled;
    const observer = new ResizeObserver(control.handlers.onScroll);
    for (const element of [scroller.current, content.current]) if (element) observer.observe(element);
    return () => observer.disconnect();
  }, [control, enabled]);

  // A record that was opened at its top may start to grow again.
  useEffect(() => {
    if (live && scroller.current && gapOf(scroller.current) < NEAR_END_PX) control.follow(true);
  }, [control, live]);

  return { scroller, content, following, follow: control.follow, handlers: control.handlers };
}
