import type { Span } from '../../src/protocol/api/traces.ts';
import { formatDuration } from '../../src/protocol/format.ts';

export type Range = Pick<Span, 'start' | 'end'>;

export const formatMs = (ms: number): string => (ms < 1000 ? `${Math.round(ms)} ms` : formatDuration(ms));

/** Where a time lies in the range, from 0 to 100. */
export const toPercent = (time: number, { start, end }: Range): number =>
  Math.min(100, Math.max(0, ((time - start) / Math.max(1, end - start)) * 100));

export const KINDS: Record<Span['kind'], { label: string; swatch: string }> = {
  model: { label: 'Model', swatch: 'bg-running' },
  tool: { label: 'Tools', swatch: 'bg-accent' },
  wait: { label: 'Waiting', swatch: 'bg-line-strong' },
};

const SECOND_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400];
export const DAY_MS = 86_400_000;
const STEPS_MS = [1, 2, 5, 10, 20, 50, 100, 200, 500, ...SECOND_STEPS.map((seconds) => seconds * 1000)];

/** At most about `most` round times after `origin` that fall in the range. */
export function axisTicks({ start, end }: Range, origin: number, most: number): { time: number; label: string }[] {
  const step = STEPS_MS.find((ms) => ms * most >= end - start) ?? Math.ceil((end - start) / most / DAY_MS) * DAY_MS;
  const ticks = [];
  for (let offset = Math.ceil((start - origin) / step) * step; origin + offset < end; offset += step) {
    const label = step < 1000 || offset < 60_000 ? `${offset / 1000}s` : formatDuration(offset).replace(/ 0[ms]$/, '');
    ticks.push({ time: origin + offset, label });
  }
  return ticks;
}
