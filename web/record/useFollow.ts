import { type MouseEvent, type PointerEvent, useEffect, useLayoutEffect, useRef, useState } from 'react';

const NEAR_END_PX = 32;
/** How long after a wheel, touch or key a scroll is still put down to it. */
const GESTURE_MS = 600;
const UNFOLD_MS = 200;

/** Where the reader left a record, to open it there again. It is unset while they follow its end. */
export interface Bookmark {
  top?: number;
}

const distanceToEnd = (box: HTMLElement): number => box.scrollHeight - box.scrollTop - box.clientHeight;

/** Keeps a scroller at its end as its content grows, until the reader moves away, and again once they are back. */
export function useFollow(fromEnd: boolean, live: boolean, enabled: boolean, bookmark: Bookmark = {}) {
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const [following, setFollowing] = useState(fromEnd && bookmark.top === undefined);
  const [far, setFar] = useState(false);

  const [control] = useState(() => {
    const last = {
      following,
      enabled,
      top: 0,
      height: 0,
      viewport: 0,
      gesture: -Infinity,
      dragging: false,
      /** The content loads in parts, so the bookmark is sought after each until the reader moves. */
      sought: bookmark.top,
    };
    function settle(on: boolean): void {
      const box = scroller.current;
      last.following = on;
      setFollowing(on);
      if (!box) return;
      if (on && last.enabled) box.scrollTop = box.scrollHeight;
      Object.assign(last, { top: box.scrollTop, height: box.scrollHeight, viewport: box.clientHeight });
      setFar(!on && distanceToEnd(box) > box.clientHeight);
      bookmark.top = last.sought ?? (on || !box.scrollTop ? undefined : box.scrollTop);
    }
    function follow(on: boolean): void {
      last.sought = undefined;
      settle(on);
    }
    function onResize(): void {
      if (last.sought !== undefined) scroller.current?.scrollTo(0, last.sought);
      onChange();
    }
    function onChange(): void {
      const box = scroller.current;
      if (!box) return;
      const moved = box.scrollTop - last.top;
      const resized = box.scrollHeight !== last.height || box.clientHeight !== last.viewport;
      // The list also moves the position, as it measures rows. A leap with no gesture is the browser's search.
      const leapt = !resized && -moved > box.clientHeight / 3;
      const byReader = leapt || last.dragging || performance.now() - last.gesture < GESTURE_MS;
      if (byReader && moved < 0 && distanceToEnd(box) > 2) follow(false);
      else if (last.sought !== undefined) settle(false);
      else settle(last.following || (last.enabled && moved > 0 && distanceToEnd(box) < NEAR_END_PX));
    }
    function onGesture(): void {
      last.gesture = performance.now();
      last.sought = undefined;
    }
    /** The scrollbar is the only part of the scroller itself that can be held. */
    function onPointer({ type, target }: PointerEvent): void {
      if (type === 'pointerdown') last.sought = undefined;
      last.dragging = type === 'pointerdown' && target === scroller.current;
    }
    /** What the reader unfolds must stay under the pointer. */
    function onClickCapture({ target }: MouseEvent): void {
      if (!last.following || !(target as Element).closest('[aria-expanded=false]:not([aria-haspopup])')) return;
      follow(false);
      setTimeout(() => scroller.current && distanceToEnd(scroller.current) < NEAR_END_PX && follow(true), UNFOLD_MS);
    }
    const handlers = {
      onScroll: onChange,
      onWheel: onGesture,
      onTouchMove: onGesture,
      onKeyDown: onGesture,
      onPointerDown: onPointer,
      onPointerUp: onPointer,
      onPointerLeave: onPointer,
      onClickCapture,
    };
    return { last, follow, onResize, handlers };
  });

  useLayoutEffect(() => {
    control.last.enabled = enabled;
    const observer = new ResizeObserver(control.onResize);
    for (const element of [scroller.current, content.current]) if (element) observer.observe(element);
    return () => observer.disconnect();
  }, [control, enabled]);

  // A record that was opened at its top may start to grow again.
  useEffect(() => {
    const atEnd = scroller.current && distanceToEnd(scroller.current) < NEAR_END_PX;
    if (live && atEnd && control.last.sought === undefined) control.follow(true);
  }, [control, live]);

  return { scroller, content, following, far, follow: control.follow, handlers: control.handlers };
}
