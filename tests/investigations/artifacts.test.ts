import { afterEach, expect, test, vi } from 'vitest';
import { createView } from '../../src/protocol/chart/view.ts';
import { parseQuantities } from '../../web/artifacts/quantities.ts';

afterEach(() => vi.unstubAllEnvs());

test.each([
  [['2.5', '950', '1,200', '12,000']],
  [['2,5', '950', '1.200', '12.000,50']],
  [['-$1,000', '$-5', '$0.50', '$99', '$1.2k', '$3M']],
  [['−3%', '0.5%', '9%', '10 %']],
  [['950 ms', '1.2 s', '90s', '2 min']],
  [['900 B', '12 KB', '1.5 MB']],
  [['999 €', '1 200 €', '1 200,5 €']],
  [['-2', '1e-3', '5']],
])('%j sort by size', (cells) => {
  const sizes = parseQuantities([...cells, '', 'n/a']);
  expect([...sizes.keys()].reverse().sort((a, b) => sizes.get(a) - sizes.get(b))).toEqual(cells);
});

test.each([[['1.2.3', '1.10.0']], [['10.0.0.1']], [['2026-03-14']], [['3 kg', '2 miles']], [['1', 'two']]])(
  '%j are text',
  (cells) => expect(parseQuantities(cells)).toBeUndefined(),
);

async function drawnIn(zone, times, x) {
  vi.stubEnv('TZ', zone);
  const encoding = { x: { field: 't', type: 'temporal', ...x }, y: { field: 'n', type: 'quantitative' } };
  const spec = { data: { values: times.map((t) => ({ t, n: 1 })) }, mark: 'bar', encoding };
  const svg = await createView(spec, expect.unreachable).toSVG();
  return svg.replace(/clip\d+/g, '');
}

const MINUTES = { timeUnit: 'yearmonthdatehoursminutes' };

test.each([
  [['2026-03-14', '2026-03-15'], {}, /t: Mar 14, 2026/, undefined],
  [['2026-03-14', '2026-03-15'], { timeUnit: 'monthdate', type: 'ordinal' }, />Mar 14</, undefined],
  [['Mar 14, 2026', '2026/03/15'], {}, /t: Mar 14, 2026.*t: Mar 15, 2026/, undefined],
  // An hour that Los Angeles skips.
  [['2026-03-08 02:30', '2026-03-08T04:00:00'], MINUTES, /Mar 08, 2026 02:30/, undefined],
  [['2026-03-14T00:30:00Z', Date.UTC(2026, 2, 14, 2)], MINUTES, /14, 2026 00:30.*14, 2026 02:00/, 'UTC'],
  [['2026-03-14T00:30:00+09:00', '2026-03-14T02:00+0900'], MINUTES, /Mar 14, 2026 00:30/, 'UTC+09:00'],
  [['2026-03-14T00:30:00+09:00', '2026-03-14T02:00Z'], MINUTES, /Mar 13, 2026 15:30/, 'UTC'],
])('every reader sees the times %j as the data states them', async (times, x, shown, zone) => {
  const svg = await drawnIn('America/Los_Angeles', times, x);
  expect(new Date(0).getHours()).toBe(16);
  expect(svg).toMatch(shown);
  expect(/>Times in (.*?)</.exec(svg)?.[1]).toBe(zone);
  expect(await drawnIn('Asia/Kolkata', times, x)).toBe(svg);
});
