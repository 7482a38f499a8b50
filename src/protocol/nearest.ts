/** Edits that turn `a` into `b`, or `enough` once it is sure to take as many. Swapping two neighbours counts as one. */
function distance(a: string, b: string, enough: number): number {
  let older: number[] = [];
  let above: number[] = [];
  for (let i = 0; i <= a.length; i++) {
    const row = [i];
    let least = i;
    for (let j = 1; j <= b.length; j++) {
      const replaced = (above[j - 1] ?? j) + (a[i - 1] === b[j - 1] ? 0 : 1);
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const diagonal = swapped ? Math.min(replaced, (older[j - 2] ?? 0) + 1) : replaced;
      const edits = i ? Math.min(diagonal, (above[j] ?? 0) + 1, (row[j - 1] ?? 0) + 1) : j;
      row.push(edits);
      least = Math.min(least, edits);
    }
    if (least >= enough) return enough;
    older = above;
    above = row;
  }
  return above[b.length] ?? 0;
}

/** The candidate most like `word`, ignoring case, if one is at most `within` edits away. */
export function nearest(word: string, candidates: Iterable<string>, within = Infinity): string | undefined {
  const typed = word.slice(0, 200).toLowerCase();
  let best: string | undefined;
  let least = within + 1;
  for (const candidate of candidates) {
    if (Math.abs(typed.length - candidate.length) >= least) continue;
    const edits = distance(typed, candidate.toLowerCase(), least);
    if (edits < least) {
      best = candidate;
      least = edits;
    }
  }
  return best;
}

const MAX_REMEMBERED = 1000;

/** Finds what a word is a typo for: one edit away, or two past `long` letters. Files repeat words, so it remembers. */
export function typoFinder<Meant>(known: Map<string, Meant>, long: number): (word: string) => Meant | undefined {
  const remembered = new Map<string, Meant | undefined>();
  return (word) => {
    if (remembered.has(word)) return remembered.get(word);
    const meant = known.get(nearest(word, known.keys(), word.length > long ? 2 : 1) ?? '');
    if (remembered.size < MAX_REMEMBERED) remembered.set(word, meant);
    return meant;
  };
}
