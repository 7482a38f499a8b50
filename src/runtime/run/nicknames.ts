const TREES =
  `alder birch cedar elm fir hazel juniper larch maple oak pine rowan spruce willow yew aspen beech cherry holly linden
  myrtle olive poplar quince sumac teak walnut acacia bay cypress ebony fig ginkgo hickory laurel mango pear redwood`.split(
    /\s+/,
  );

/** The nickname of a chat's sub-agent number `index`: alder, birch, ..., then alder-2. */
export function nickname(index: number): string {
  const round = Math.floor(index / TREES.length);
  return `${TREES[index % TREES.length]}${round > 0 ? `-${round + 1}` : ''}`;
}
