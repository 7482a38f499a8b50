import { useState } from 'react';
import { type Agent, isLive } from '../../src/protocol/agent.ts';
import { plural } from '../../src/protocol/format.ts';
import { RESEARCH_PHASES, type ResearchProgress } from '../../src/protocol/modes.ts';
import { Button } from '../ui/Button.tsx';
import { Glyph, type GlyphName } from '../ui/Glyph.tsx';
import { Sources } from './Sources.tsx';

export function ResearchCard({ agent, progress: { phase, sources } }: { agent: Agent; progress: ResearchProgress }) {
  const [open, setOpen] = useState(false);
  const at = RESEARCH_PHASES.indexOf(phase);
  function glyphOf(index: number): { name: GlyphName; label: string } {
    if (index < at || phase === 'report') return { name: 'done', label: 'Done' };
    if (index > at) return { name: 'queued', label: 'To come' };
    return isLive(agent.state) ? { name: 'running', label: 'Under way' } : { name: 'stopped', label: 'Not finished' };
  }
  return (
    <>
      <div className="flex min-h-7 flex-wrap items-center justify-between gap-x-3">
        <ol aria-label="Phases" className="flex flex-wrap gap-x-4">
          {RESEARCH_PHASES.map((name, index) => (
            <li
              key={name}
              aria-current={index === at ? 'step' : undefined}
              className="flex items-center gap-1.5 text-muted capitalize aria-[current]:font-medium aria-[current]:text-fg"
            >
              <Glyph {...glyphOf(index)} />
              {name}
            </li>
          ))}
        </ol>
        {sources.length > 0 && (
          <Button size="sm" aria-expanded={open} onClick={() => setOpen(!open)}>
            {plural(sources.length, 'source')}
          </Button>
        )}
      </div>
      {open && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a long ledger must scroll by keyboard
        <div tabIndex={0} className="mt-1 max-h-44 overflow-y-auto border-t pt-1.5">
          <Sources sources={sources} />
        </div>
      )}
    </>
  );
}
