import { findAgent } from '../../../cli/find.ts';
import { commandLine } from '../../../cli/invocation.ts';
import { EXIT, print, printJson, say } from '../../../cli/output.ts';
import { formatTime, printTable } from '../../../cli/text/columns.ts';
import { withApp } from '../../../cli/with-app.ts';
import { clip, plural } from '../../../protocol/format.ts';
import type { AgentHistory, StepSummary, TurnSummary } from '../../../protocol/rewind.ts';

const TEXT_CHARS = 60;
const FILES_NAMED = 5;

type Part = Pick<AgentHistory, 'turns' | 'steps'>;
type Options = { steps?: boolean; abandoned?: boolean; json?: boolean };

export async function history(folder: string, id: string | undefined, options: Options): Promise<number> {
  const { agent, found } = await withApp({ attended: false }, async (app) => {
    const { agent } = findAgent(app.store, folder, id);
    return { agent, found: await app.history(agent.id) };
  });
  if (options.json) printJson(found);
  else if (options.abandoned) printAbandoned(found);
  else {
    printPart(found, options.steps || agent.parentId !== null);
    if (found.abandoned.length > 0)
      say(`To read what was abandoned: ${commandLine('history', agent.id, '--abandoned')}`);
  }
  return EXIT.ok;
}

const inOrder = ({ turns, steps }: Part): (TurnSummary | StepSummary)[] =>
  [...turns, ...steps].sort((a, b) => a.entry - b.entry);

const nameFiles = (files: string[]): string =>
  files.slice(0, FILES_NAMED).join(', ') +
  (files.length > FILES_NAMED ? ` and ${files.length - FILES_NAMED} more` : '');

function printPart(part: Part, withSteps: boolean): void {
  const stepRange = ({ turn }: TurnSummary): string => {
    const [first, ...rest] = part.steps.filter((step) => step.turn === turn).map(({ step }) => step);
    return rest.length > 0 ? `steps ${first}-${rest.at(-1)}` : first ? `step ${first}` : '';
  };
  const rows = inOrder(withSteps ? part : { ...part, steps: [] }).map((each) =>
    'step' in each
      ? ['', `step ${each.step}`, '', clip(each.calls.join('; ') || each.text, TEXT_CHARS), nameFiles(each.files)]
      : [
          `turn ${each.turn}`,
          withSteps ? '' : stepRange(each),
          formatTime(each.at),
          clip(each.text, TEXT_CHARS),
          withSteps ? '' : nameFiles(each.files),
        ],
  );
  if (rows.length > 0) printTable(rows);
  else say('It has no turns.');
}

function printAbandoned({ abandoned }: AgentHistory): void {
  if (abandoned.length === 0) say('No rewind has left anything behind.');
  for (const part of abandoned) {
    print(`Abandoned at ${formatTime(part.at)}: ${plural(part.steps.length, 'step')}\n\n`);
    for (const each of inOrder(part)) {
      const lines =
        'step' in each
          ? [
              `Step ${each.step}`,
              each.text.trim(),
              ...each.calls,
              each.files.length > 0 && `Changed ${each.files.join(', ')}`,
            ]
          : [`Turn ${each.turn}`, each.text.trim()];
      print(`${lines.filter(Boolean).join('\n').replaceAll('\n', '\n  ')}\n\n`);
    }
  }
}
