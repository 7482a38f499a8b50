import { type MouseEvent, useLayoutEffect, useRef, useState } from 'react';

const NEAR_END_PX = 32;

/** Keeps a scroller at its end as its content grows, until the reader moves away, and again once they are back. */
export function useFollow(fromEnd: boolean, enabled: boolean) {
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const state = useRef({ following: fromEnd, top: 0, height: 0, enabled });
  const [following, setFollowing] = useState(fromEnd);

  const [control] = useState(() => {
    const gap = (box: HTMLElement): number => box.scrollHeight - box.scrollTop - box.clientHeight;
    function follow(on: boolean): void {
      const box = scroller.current;
      state.current.following = on;
      setFollowing(on);
      if (!box) return;
      if (on) box.scrollTop = box.scrollHeight;
      Object.assign(state.current, { top: box.scrollTop, height: box.scrollHeight });
    }
    function onScroll(): void {
      const box = scroller.current;
      const { top, height, following, enabled } = state.current;
      if (!box) return;
      // Rows that turn out shorter than estimated also move the position up, but the height shrinks with it.
      const movedUp = top - box.scrollTop > Math.max(1, height - box.scrollHeight + 1);
      if (movedUp && gap(box) > 2) follow(false);
      else if (!following && enabled && box.scrollTop > top && gap(box) < NEAR_END_PX) follow(true);
      else Object.assign(state.current, { top: box.scrollTop, height: box.scrollHeight });
    }
    function onResize(): void {
      onScroll();
      const box = scroller.current;
      if (box && state.current.enabled && (state.current.following || (box.scrollTop > 0 && gap(box) < 2)))
        follow(true);
    }
    /** What the reader unfolds must stay under the pointer. */
    function onClickCapture({ target }: MouseEvent): void {
      if (!(target as Element).closest('[aria-expanded=false]:not([aria-haspopup])') || !state.current.following)
        return;
      follow(false);
      setTimeout(() => scroller.current && gap(scroller.current) < NEAR_END_PX && follow(true), 200);
    }
    return { follow, onResize, handlers: { onScroll, onClickCapture } };
  });

  useLayoutEffect(() => {
    state.current.enabled = enabled;
    const observer = new ResizeObserver(control.onResize);
    for (const element of [scroller.current, content.current]) if (element) observer.observe(element);
    return () => observer.disconnect();
  }, [control, enabled]);

  return { scroller, content, following, follow: control.follow, handlers: control.handlers };
}
