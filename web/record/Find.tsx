import { ChevronDown, ChevronUp, X } from 'lucide-react';
import { type KeyboardEvent, useEffect, useMemo, useRef, useState } from 'react';
import { useAction } from '../keyboard/actions.ts';
import { IconButton } from '../ui/Button.tsx';
import type { Match } from '../ui/useMarks.ts';

interface Props<Row> {
  label: string;
  rows: Row[];
  textOf(row: Row): string;
  onFound(match?: Match): void;
  onClose(): void;
}

/** Stands in for the browser's own search, which misses the rows that are not mounted. */
export function Find<Row extends { key: string }>({ label, rows, textOf, onFound, onClose }: Props<Row>) {
  const [{ search, index }, setCursor] = useState({ search: '', index: 0 });
  const input = useRef<HTMLInputElement>(null);
  const hits = useMemo(
    () => (search ? rows.filter((row) => textOf(row).toLowerCase().includes(search.toLowerCase())) : []),
    [rows, textOf, search],
  );
  const key = hits[index]?.key;
  useEffect(() => onFound(key ? { key, text: search } : undefined), [key, search, onFound]);
  useEffect(() => input.current?.focus(), []);
  useAction('find', () => input.current?.select());
  const move = (step: number): void => setCursor({ search, index: (index + step + hits.length) % hits.length || 0 });
  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === 'Enter') move(event.shiftKey ? -1 : 1);
    if (event.key !== 'Escape') return;
    event.stopPropagation();
    onClose();
  }
  return (
    <search
      onKeyDown={(event) => event.key === 'Escape' && onKeyDown(event)}
      className="popup absolute top-2 right-4 z-10 flex items-center py-1 pr-1 pl-3"
    >
      <input
        ref={input}
        aria-label={label}
        placeholder="Find…"
        value={search}
        onChange={(event) => setCursor({ search: event.target.value, index: 0 })}
        onKeyDown={onKeyDown}
        className="w-36 outline-none"
      />
      <span role="status" className="px-2 text-xs text-muted tabular-nums">
        {search && (hits.length ? `${index + 1} of ${hits.length}` : 'No matches')}
      </span>
      <IconButton label="Previous match" onClick={() => move(-1)}>
        <ChevronUp />
      </IconButton>
      <IconButton label="Next match" onClick={() => move(1)}>
        <ChevronDown />
      </IconButton>
      <IconButton label="Close search" onClick={onClose}>
        <X />
      </IconButton>
    </search>
  );
}
