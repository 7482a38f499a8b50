import { type KeyboardEvent, useEffect, useId, useState } from 'react';

/** A list of options that is walked from a text box, which keeps the focus. It starts again when `search` changes. */
export function useListKeys<Item>(items: Item[], search: string | undefined, pick: (item: Item) => void) {
  const id = useId();
  const [cursor, setCursor] = useState({ search, index: 0 });
  const active = cursor.search === search ? Math.min(cursor.index, items.length - 1) : 0;
  useEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: 'nearest' });
  }, [id, active]);
  return {
    highlighted: items[active],
    list: { id, role: 'listbox' },
    input: {
      'aria-autocomplete': 'list' as const,
      'aria-controls': items.length ? id : undefined,
      'aria-activedescendant': items.length ? `${id}-${active}` : undefined,
    },
    option: (item: Item, index: number) => ({
      id: `${id}-${index}`,
      role: 'option',
      'aria-selected': index === active,
      'data-highlighted': index === active || undefined,
      onMouseDown: (event: { preventDefault(): void }) => event.preventDefault(),
      onMouseMove: () => index === active || setCursor({ search, index }),
      onClick: () => pick(item),
    }),
    /** Returns whether the list used the key. */
    onKeyDown(event: KeyboardEvent): boolean {
      const item = items[active];
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (item === undefined || event.nativeEvent.isComposing) return false;
      if (step) setCursor({ search, index: (active + step + items.length) % items.length });
      else if (event.key === 'Enter' || (event.key === 'Tab' && !event.shiftKey)) pick(item);
      else return false;
      event.preventDefault();
      return true;
    },
  };
}
