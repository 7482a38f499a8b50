import type { Config } from 'vega-lite';
import { createView } from '../../src/protocol/chart/view.ts';

const HEIGHT = 260;
const ROW = 24;
/** Far enough apart for colour-blind readers, and visible on both themes. */
const COLOURS = ['#2f9e72', '#4c84e8', '#e08a1e', '#d65a8f', '#8d6be0', '#38a9c4', '#a3a32b', '#8a8f98'];

/** The page's colours as plain values, which a downloaded SVG needs too. */
function themeConfig(element: HTMLElement): Config {
  const colour = (token: string): string => {
    element.style.color = `var(--${token})`;
    return getComputedStyle(element).color;
  };
  const canvas = colour('canvas');
  const line = colour('line');
  const strong = colour('line-strong');
  const muted = colour('muted');
  const soft = colour('soft');
  const words = {
    labelColor: muted,
    titleColor: soft,
    labelFontSize: 11,
    titleFontSize: 11,
    titleFontWeight: 500,
  } as const;
  return {
    background: canvas,
    font: getComputedStyle(element).fontFamily,
    view: { stroke: null },
    mark: { tooltip: true, color: COLOURS[0] },
    text: { color: soft },
    title: { color: soft, subtitleColor: muted },
    header: words,
    axis: { ...words, gridColor: line, domainColor: strong, tickColor: strong, labelSeparation: 8, titlePadding: 8 },
    legend: { ...words, orient: 'top' },
    range: { category: COLOURS },
  };
}

export async function draw(element: HTMLElement, spec: Record<string, unknown>, onError: (error: unknown) => void) {
  const faceted = Object.keys(spec.encoding ?? {}).some((channel) => ['row', 'column', 'facet'].includes(channel));
  const fits = !faceted && ('mark' in spec || 'layer' in spec);
  const { y } = (spec.encoding ?? {}) as { y?: { type?: string } };
  // Categories down the side get a row each, however few or many they are.
  const [height, type] = y?.type === 'nominal' || y?.type === 'ordinal' ? [{ step: ROW }, 'fit-x'] : [HEIGHT, 'fit'];
  const size = fits && { width: element.clientWidth, height, autosize: { type, contains: 'padding' } };
  const view = createView({ ...spec, ...size }, onError, themeConfig(element))
    .renderer('svg')
    .initialize(element)
    .hover();
  await view.runAsync();
  const resizes = new ResizeObserver(() => fits && element.clientWidth && view.width(element.clientWidth).runAsync());
  resizes.observe(element);
  return {
    svg: () => view.toSVG(),
    end() {
      resizes.disconnect();
      view.finalize();
    },
  };
}
