// A click often changes the page, and the second half of a double click then lands on whatever took the first one's place.
import { useEffect, useState } from 'react';
import { createStore } from './store.ts';

const GUARD_MS = 700;
/** A pointer that has moved further than this was aimed again. */
const SAME_SPOT_PX = { mouse: 8, touch: 24 };

/** Where the last click was, for as long as another there would be its repeat. */
export const lastClick = createStore<{ x: number; y: number } | undefined>(undefined);
let expiry: ReturnType<typeof setTimeout>;

function noteClick({ detail, clientX, clientY }: MouseEvent): void {
  if (detail === 0) return; // From the keyboard.
  lastClick.setState({ x: clientX, y: clientY });
  clearTimeout(expiry);
  expiry = setTimeout(() => lastClick.setState(undefined), GUARD_MS);
}

function notePointer({ pointerType, clientX, clientY }: PointerEvent): void {
  const spot = lastClick.getState();
  const reach = pointerType === 'touch' ? SAME_SPOT_PX.touch : SAME_SPOT_PX.mouse;
  if (spot && Math.hypot(clientX - spot.x, clientY - spot.y) > reach) lastClick.setState(undefined);
}

// The window hears a click after its button has.
addEventListener('click', noteClick);
addEventListener('pointermove', notePointer, { capture: true });
addEventListener('pointerdown', notePointer, { capture: true });

/** False for a moment after mounting, and after `place` changes: input then was meant for what stood here before. */
export function useArmed(place?: unknown): boolean {
  const [armedFor, setArmedFor] = useState<{ place: unknown }>();
  useEffect(() => {
    const timer = setTimeout(() => setArmedFor({ place }), GUARD_MS);
    return () => clearTimeout(timer);
  }, [place]);
  return armedFor !== undefined && armedFor.place === place;
}
