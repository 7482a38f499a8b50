import type { App, AppFeature } from '../../app/types.ts';
import type { RunHandle } from '../../runtime/index.ts';

/** Once offered, the tool stays, so that the chat keeps its cached prefix. */
function speaksOfTables({ chat, inbox, state }: RunHandle): boolean {
  if (chat.settings().get('subagents.depth') === 0) return false;
  if (inbox.has(({ from, text }) => from !== 'child' && /\b[ct]svs?(\b|_)/i.test(text))) return true;
  return !!state.prefix && chat.prefix(state.prefix).tools.some(({ name }) => name === 'csv_job');
}

/** A sub-agent for each row of a table. The job is itself an agent, on an engine that calls no model. */
export const csvJobs = (app: () => App): AppFeature => ({
  tools: ({ run, role }) =>
    run && !role && speaksOfTables(run) ? import('./tool.ts').then(({ csvJobTool }) => [csvJobTool(app())]) : undefined,
  engines: { csv: { run: async (run) => (await import('./engine.ts')).runJob(run) } },
  chats: {
    move: async ({ store }, move) => {
      const jobs = new (await import('../../store/csv-jobs.ts')).CsvJobs(store.db);
      return () => {
        for (const job of jobs.inChat(move.chat.id)) jobs.save({ ...job, output: move.newPath(job.output) });
      };
    },
  },
  methods: (app) => ({
    prepareCsvJob: async (chat, order) => (await import('./prepare.ts')).prepareJobChat(app, chat, order),
  }),
});
