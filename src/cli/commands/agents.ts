import { relative } from 'node:path';
import type { Problem } from '../../protocol/definition.ts';
import { clip } from '../../protocol/format.ts';
import { EXIT, printJson, say } from '../output.ts';
import { printTable } from '../text/columns.ts';
import { withApp } from '../with-app.ts';

export const describeProblem = ({ source, line, message }: Problem): string =>
  `${source}${line ? `:${line}` : ''}: ${message}`;

export async function agents(folder: string, { json }: { json?: boolean }): Promise<number> {
  const { agents, problems } = await withApp({ attended: false }, (app) => app.definitions(folder));
  if (json) {
    const described = agents.map(({ name, description, model = null, source, tools, delegable }) => {
      return { name, description, model, source, tools, delegable };
    });
    printJson({ agents: described, problems });
    return EXIT.ok;
  }
  const rows = agents.map(({ name, description, model = '-', source, scope, delegable }) => [
    name,
    model,
    scope === 'project' ? relative(folder, source) : source,
    `${delegable ? '' : '(not offered as a sub-agent) '}${clip(description, 70)}`,
  ]);
  printTable([['NAME', 'MODEL', 'SOURCE', 'DESCRIPTION'], ...rows]);
  for (const problem of problems) say(describeProblem(problem));
  return EXIT.ok;
}
