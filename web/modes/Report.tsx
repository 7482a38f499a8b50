import { type ReactNode, useRef, useState } from 'react';
import { plural } from '../../src/protocol/format.ts';
import type { Source } from '../../src/protocol/modes.ts';
import { Citations, Markdown } from '../markdown/Markdown.tsx';
import { Button } from '../ui/Button.tsx';
import { isPage, Sources } from './Sources.tsx';

/** A research report with its sources beneath. A citation opens its page, or leads to its file in the list. */
export function Report({ text, sources }: { text: string; sources: Source[] }) {
  const list = useRef<HTMLDivElement>(null);
  const [all, setAll] = useState(false);
  const uncited = sources.filter(({ cited }) => !cited).length;

  function cite(number: number): ReactNode {
    const source = sources[number - 1];
    if (!source) return number;
    const label = `Source ${number}: ${source.target}`;
    const show = () => list.current?.querySelector<HTMLElement>(`li[value="${number}"]`)?.focus();
    return isPage(source) ? (
      <a href={source.target} target="_blank" rel="noreferrer" title={source.target} aria-label={label}>
        {number}
      </a>
    ) : (
      <button type="button" title={source.target} aria-label={label} className="text-accent underline" onClick={show}>
        {number}
      </button>
    );
  }

  return (
    <>
      <Citations value={cite}>
        <Markdown text={text} />
      </Citations>
      <div ref={list} className="mt-4 border-t pt-2.5">
        <h2 className="pb-1 font-medium">Sources</h2>
        {sources.length === 0 && <p className="text-muted">None was opened, so nothing here is backed by one.</p>}
        <Sources sources={sources} citedOnly={!all} />
        {uncited > 0 && (
          <Button
            variant="ghost"
            size="sm"
            className="-ml-2 font-normal"
            aria-expanded={all}
            onClick={() => setAll(!all)}
          >
            {plural(uncited, 'other source')} opened, not cited
          </Button>
        )}
      </div>
    </>
  );
}
