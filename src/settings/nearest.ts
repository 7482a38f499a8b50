/** Edits that turn `a` into `b`; swapping two neighbours counts as one. */
function distance(a: string, b: string): number {
  const width = b.length + 1;
  const table = new Uint32Array((a.length + 1) * width);
  const at = (i: number, j: number): number => table[i * width + j] ?? 0;
  for (let i = 0; i <= a.length; i++) {
    for (let j = 0; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const replaced = at(i - 1, j - 1) + Number(a[i - 1] !== b[j - 1]);
      const diagonal = swapped ? Math.min(replaced, at(i - 2, j - 2) + 1) : replaced;
      table[i * width + j] = i && j ? Math.min(diagonal, at(i - 1, j) + 1, at(i, j - 1) + 1) : i + j;
    }
  }
  return at(a.length, b.length);
}

/** The candidate most like `word`, ignoring case, if one is at most `within` edits away. */
export function nearest(word: string, candidates: Iterable<string>, within = Infinity): string | undefined {
  const typed = word.slice(0, 200).toLowerCase();
  let best: string | undefined;
  let least = within + 1;
  for (const candidate of candidates) {
    if (Math.abs(typed.length - candidate.length) >= least) continue;
    const edits = distance(typed, candidate.toLowerCase());
    if (edits < least) [best, least] = [candidate, edits];
  }
  return best;
}
