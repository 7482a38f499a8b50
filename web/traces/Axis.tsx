import { type PointerEvent, useState } from 'react';
import { useWide } from '../ui/useWide.ts';
import { axisTicks, type Range, toPercent } from './time.ts';

/** A shorter drag, as a share of the axis, is a slip of the hand. */
const LEAST_DRAG = 0.02;

/** The time since the turn began. Dragging along it picks a range. */
export function Axis({ range, origin, onZoom }: { range: Range; origin: number; onZoom(range: Range): void }) {
  const [drag, setDrag] = useState<[from: number, to: number]>();
  const wide = useWide();
  const picked = drag && { start: Math.min(...drag), end: Math.max(...drag) };
  function timeAt({ clientX, currentTarget }: PointerEvent): number {
    const { left, width } = currentTarget.getBoundingClientRect();
    return range.start + Math.min(1, Math.max(0, (clientX - left) / width)) * (range.end - range.start);
  }
  return (
    <div
      title="Drag to zoom"
      className="relative h-full cursor-col-resize touch-none overflow-hidden select-none"
      onPointerDown={(event) => {
        event.currentTarget.setPointerCapture(event.pointerId);
        setDrag([timeAt(event), timeAt(event)]);
      }}
      onPointerMove={(event) => drag && setDrag([drag[0], timeAt(event)])}
      onPointerUp={() =>
        picked && picked.end - picked.start > Math.max(1, (range.end - range.start) * LEAST_DRAG) && onZoom(picked)
      }
      onLostPointerCapture={() => setDrag(undefined)}
    >
      {axisTicks(range, origin, wide ? 8 : 4)
        .filter(({ time }) => toPercent(time, range) < (wide ? 93 : 80))
        .map(({ time, label }) => (
          <span
            key={time}
            style={{ left: `${toPercent(time, range)}%` }}
            className="absolute top-2 bottom-0 border-l border-line-strong pl-1 leading-3 whitespace-nowrap"
          >
            {label}
          </span>
        ))}
      {picked && (
        <span
          style={{ left: `${toPercent(picked.start, range)}%`, right: `${100 - toPercent(picked.end, range)}%` }}
          className="absolute inset-y-0 border-x border-accent bg-accent/15"
        />
      )}
    </div>
  );
}
