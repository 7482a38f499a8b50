import type { Feature, RunHandle } from '../../runtime/index.ts';
import type { Pools } from '../pools/index.ts';

/** Once offered, the tool stays, so that the chat keeps its cached prefix. */
function speaksOfTables({ chat, inbox, state }: RunHandle): boolean {
  if (chat.settings().get('subagents.depth') === 0) return false;
  if (inbox.has(({ from, text }) => from !== 'child' && /\b[ct]svs?(\b|_)/i.test(text))) return true;
  return !!state.prefix && chat.prefix(state.prefix).tools.some(({ name }) => name === 'csv_job');
}

/** A sub-agent for each row of a table. The job is itself an agent, on an engine that calls no model. */
export const csvJobs = (pools: Pick<Pools, 'check'>): Feature => ({
  tools: ({ run, role }) =>
    run && !role && speaksOfTables(run) ? import('./tool.ts').then(({ csvJobTool }) => [csvJobTool(pools)]) : undefined,
  engines: { csv: { run: async (run) => (await import('./engine.ts')).runJob(run) } },
});
