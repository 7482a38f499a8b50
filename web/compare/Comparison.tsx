import { Columns3 } from 'lucide-react';
import { useState } from 'react';
import { formatCost, plural } from '../../src/protocol/format.ts';
import { Stop } from '../agents/controls.tsx';
import { StateWord, WorkingTime } from '../agents/facts.tsx';
import { AgentLink } from '../agents/links.tsx';
import { agentStatus, explain, shortModel, tokensLabel } from '../agents/status.ts';
import type { OnRefusal, Refusal } from '../changes/apply.ts';
import { Badge } from '../ui/Badge.tsx';
import { Button } from '../ui/Button.tsx';
import { DiffCounts } from '../ui/DiffLines.tsx';
import { Glyph } from '../ui/Glyph.tsx';
import { MergeAttempt, Refused } from './MergeAttempt.tsx';
import { SideBySide } from './SideBySide.tsx';
import { useAttempt } from './useAttempt.ts';

const HEADINGS = ['Model', 'State', 'Check', 'Diff', 'Cost', 'Time'];

function AttemptRow({ id, hasCheck, onRefusal }: { id: string; hasCheck: boolean; onRefusal: OnRefusal }) {
  const attempt = useAttempt(id, hasCheck);
  if (!attempt) return null;
  const { agent, check, files, usage, merged, isLoaded } = attempt;
  return (
    <tr className="h-10 border-t *:px-2 *:first:pl-3 pointer-coarse:h-13">
      <th scope="row" className="max-w-48 truncate font-medium normal-nums" title={agent.name}>
        <AgentLink agent={agent} opens="viewer" className="hover:underline">
          {shortModel(agent.name)}
        </AgentLink>
      </th>
      <td title={explain(agent) || undefined}>
        <span className="flex items-center gap-1.5">
          <Glyph name={agentStatus(agent).glyph} />
          {merged ? <Badge tone="accent">merged</Badge> : <StateWord agent={agent} />}
        </span>
      </td>
      <td className={check === 'failed' ? 'text-xs text-danger' : 'text-xs'}>{check ?? '–'}</td>
      <td className="text-xs">
        <span className="flex items-center gap-1.5">
          {!isLoaded ? '–' : files.length > 0 ? plural(files.length, 'file') : 'none'}
          {files.length > 0 && <DiffCounts added={attempt.added} removed={attempt.removed} />}
        </span>
      </td>
      <td className="text-xs">{formatCost(usage) ?? tokensLabel(usage) ?? '–'}</td>
      <td className="text-xs">
        <WorkingTime agent={agent} />
      </td>
      <td className="sticky right-0 bg-canvas text-right empty:static">
        <Stop agent={agent} />
        <MergeAttempt attempt={attempt} onRefusal={onRefusal} />
      </td>
    </tr>
  );
}

/** One task on several models, in the place of the sub-agents' rows. */
export function Comparison({ attempts, check }: { attempts: string[]; check?: string }) {
  const [refusal, setRefusal] = useState<Refusal>();
  const [isOpen, setOpen] = useState(false);
  return (
    <section aria-label="Comparison" className="flex flex-col gap-2">
      <div className="overflow-hidden rounded-lg border">
        <div className="flex items-center gap-2 bg-side py-1 pr-1.5 pl-3">
          <h3 className="shrink-0 font-medium">{plural(attempts.length, 'attempt')}</h3>
          <code className="min-w-0 flex-1 truncate text-xs text-muted">{check}</code>
          <Button size="sm" variant="ghost" onClick={() => setOpen(true)}>
            <Columns3 />
            Side by side
          </Button>
        </div>
        <div className="relative overflow-x-auto">
          <table className="w-full text-left whitespace-nowrap tabular-nums">
            <thead>
              <tr className="h-7 border-t text-xs text-muted *:px-2 *:font-normal *:first:pl-3">
                {HEADINGS.map((heading) => (
                  <th key={heading}>{heading}</th>
                ))}
                <th>
                  <span className="sr-only">Action</span>
                </th>
              </tr>
            </thead>
            <tbody>
              {attempts.map((id) => (
                <AttemptRow key={id} id={id} hasCheck={Boolean(check)} onRefusal={setRefusal} />
              ))}
            </tbody>
          </table>
        </div>
      </div>
      {refusal && <Refused refusal={refusal} onRefusal={setRefusal} />}
      {isOpen && <SideBySide attempts={attempts} hasCheck={Boolean(check)} onClose={() => setOpen(false)} />}
    </section>
  );
}
