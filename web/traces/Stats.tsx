import type { TraceGroup } from '../../src/protocol/api/traces.ts';
import { formatCost, formatDuration } from '../../src/protocol/format.ts';
import { shortModel } from '../agents/status.ts';

const HEADS = {
  Agents: undefined,
  Success: 'Of those that completed or failed',
  Time: 'Mean working time',
  Cost: 'In all. With ~, some prices are estimates. With ≥, some calls had no known price',
};

export function Stats({ by, groups }: { by: string; groups: TraceGroup[] }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be reachable from the keyboard
    <section aria-label={`By ${by.toLowerCase()}`} tabIndex={0} className="max-h-56 overflow-y-auto rounded-lg border">
      <table className="w-full table-fixed tabular-nums">
        <thead className="sticky top-0 bg-side text-xs text-muted">
          <tr className="h-8 *:font-medium">
            <th className="pl-3 text-left">{by}</th>
            {Object.entries(HEADS).map(([name, about]) => (
              <th key={name} title={about} className="w-15 text-right last:w-18 last:pr-3 @xl:w-16 @xl:last:w-19">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {groups.map(({ name, agents, completed, judged, workedMs, ...cost }) => (
            <tr key={name} className="h-8 border-t text-right whitespace-nowrap text-soft">
              <th scope="row" title={name} className="truncate pl-3 text-left font-normal text-fg normal-nums">
                {shortModel(name)}
              </th>
              <td>{agents.toLocaleString()}</td>
              <td>{judged ? `${Math.floor((100 * completed) / judged)}%` : '–'}</td>
              <td>{formatDuration(workedMs / agents)}</td>
              <td className="pr-3">{formatCost(cost) ?? '–'}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
