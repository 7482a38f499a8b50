import type { Source } from '../../src/protocol/modes.ts';
import { Badge } from '../ui/Badge.tsx';

export const isPage = ({ target }: Source): boolean => /^https?:\/\//.test(target);

/** The ledger, in which a source's number is its place. With `citedOnly`, the others keep their numbers unseen. */
export function Sources({ sources, citedOnly }: { sources: Source[]; citedOnly?: boolean }) {
  return (
    <ol aria-label="Sources">
      {sources.map(
        (source, index) =>
          (source.cited || !citedOnly) && (
            <li
              key={source.target}
              value={index + 1}
              tabIndex={-1}
              className="flex items-baseline gap-2 rounded-sm py-0.75 focus:bg-active"
            >
              <span className="min-w-3.5 shrink-0 text-right text-xs text-muted tabular-nums">{index + 1}</span>
              {isPage(source) ? (
                <a href={source.target} target="_blank" rel="noreferrer" className="underline wrap-anywhere">
                  {source.target}
                </a>
              ) : (
                <span className="wrap-anywhere">{source.target}</span>
              )}
              {source.cited && !citedOnly && <Badge>Cited</Badge>}
            </li>
          ),
      )}
    </ol>
  );
}
