import { type RefCallback, useMemo } from 'react';
import { escapeRegExp } from '../../src/protocol/format.ts';

/** The row in which a search has found this text. */
export interface Match {
  key: string;
  text: string;
}

/** A virtual list moves its rows while it measures them, so the first mark is kept in view for this long. */
const SETTLE_MS = 500;

/** Each place where the words stand, whatever their case and the space between them. */
function findRanges(text: string, within: Element): Range[] {
  const words = text.trim().split(/\s+/).map(escapeRegExp);
  const nodes: { node: Node; start: number }[] = [];
  let shown = '';
  for (const walker = document.createTreeWalker(within, NodeFilter.SHOW_TEXT); walker.nextNode(); ) {
    nodes.push({ node: walker.currentNode, start: shown.length });
    shown += walker.currentNode.nodeValue;
  }
  const nodeAt = (offset: number): [Node, number] => {
    const { node = within, start = 0 } = nodes.findLast(({ start }) => start <= offset) ?? {};
    return [node, offset - start];
  };
  return [...shown.matchAll(new RegExp(words.join('\\s*'), 'gi'))].slice(0, 1000).map(({ 0: match, index }) => {
    const range = new Range();
    range.setStart(...nodeAt(index));
    range.setEnd(...nodeAt(index + match.length));
    return range;
  });
}

/** A range has no `scrollIntoView`, and its element may be many screens long. */
function scrollTo(range: Range): void {
  for (let box = range.startContainer.parentElement; box; box = box.parentElement) {
    if (!/auto|scroll/.test(getComputedStyle(box).overflowY)) continue;
    const { top, bottom } = range.getBoundingClientRect();
    const frame = box.getBoundingClientRect();
    if (top < frame.top || bottom > frame.bottom) box.scrollTop += top - frame.top - frame.height / 2;
  }
}

/** A ref for the element in which `text` is marked, as its content loads. The first mark is scrolled to, once. */
export function useMarks({ key, text = '' }: Partial<Match> = {}): RefCallback<HTMLElement> {
  // biome-ignore lint/correctness/useExhaustiveDependencies: the same text in another row is scrolled to anew
  return useMemo(() => {
    let until: number | undefined;
    return (element) => {
      if (!element || !text.trim()) return;
      const highlight = CSS.highlights.get('match') ?? new Highlight();
      CSS.highlights.set('match', highlight);
      let ranges: Range[] = [];
      let frame = 0;
      function settle(): void {
        if (!ranges[0]) return;
        until ??= performance.now() + SETTLE_MS;
        if (performance.now() > until) return;
        scrollTo(ranges[0]);
        frame = requestAnimationFrame(settle);
      }
      function unmark(): void {
        for (const range of ranges) highlight.delete(range);
        cancelAnimationFrame(frame);
      }
      const mark = (): void => {
        unmark();
        ranges = findRanges(text, element);
        for (const range of ranges) highlight.add(range);
        settle();
      };
      const changes = new MutationObserver(mark);
      changes.observe(element, { childList: true, characterData: true, subtree: true });
      mark();
      return () => {
        changes.disconnect();
        unmark();
      };
    };
  }, [key, text]);
}
