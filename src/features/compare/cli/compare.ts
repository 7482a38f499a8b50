import { findAgent } from '../../../cli/find.ts';
import { commandLine } from '../../../cli/invocation.ts';
import { EXIT, escapeControls, painterFor, print, printJson, type Style, say } from '../../../cli/output.ts';
import { pad, printTable, truncate } from '../../../cli/text/columns.ts';
import { withApp } from '../../../cli/with-app.ts';
import { patchLines } from '../../../protocol/changes.ts';
import { type Attempt, filesSideBySide } from '../../../protocol/compare.ts';
import { UserError } from '../../../protocol/errors.ts';
import { readAttempts, tableOf } from '../table.ts';

const PIPED_COLUMNS = 160;
/** Attempts that would get less than this go to a further band. */
const LEAST_WIDTH = 38;
const DIVIDER = ' │ ';
const STYLES: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'dim' };

/** The table of the agent's latest comparison, as it stands now. An attempt's id names the one that it is part of. */
export function compare(
  folder: string,
  id: string | undefined,
  flags: { diff?: boolean; json?: boolean },
): Promise<number> {
  return withApp({ attended: true }, async ({ store, changes }) => {
    const { agent } = findAgent(store, folder, id);
    const origin = agent.call === null ? [] : (store.records.get(agent.call) ?? []);
    const entries = [origin, store.records.standing(agent.id)].flat();
    const note = entries.findLast((entry) => entry.kind === 'note' && entry.comparison);
    if (!note) {
      const start = commandLine('run', '--compare', 'MODEL,MODEL', 'TASK');
      throw new UserError(`It has no comparison. Start one with: ${start}`, 'not_found');
    }
    const attempts = await readAttempts(store, { id: note.agentId, chatId: agent.chatId }, note.id, changes);
    if (flags.json) {
      printJson(attempts);
      return EXIT.ok;
    }
    if (flags.diff) printDiffs(attempts);
    printTable(tableOf(attempts));
    if (attempts.some(({ merged }) => merged)) return EXIT.ok;
    for (const { agent } of attempts.filter(({ canMerge }) => canMerge))
      say(`To merge ${agent.nickname}: ${commandLine('merge', agent.id)}`);
    return EXIT.ok;
  });
}

function printDiffs(attempts: Attempt[]): void {
  const paint = painterFor(process.stdout);
  const total = (process.stdout.columns || PIPED_COLUMNS) + DIVIDER.length;
  const abreast = Math.max(1, Math.min(attempts.length, Math.floor(total / (LEAST_WIDTH + DIVIDER.length))));
  const width = Math.floor(total / abreast) - DIVIDER.length;
  const cell = (line: string, style = STYLES[line.charAt(0)]): string => {
    const text = pad(truncate(escapeControls(line.replaceAll('\t', '  ').trimEnd()), width), width);
    return style ? paint(style, text) : text;
  };
  for (const { path, versions } of filesSideBySide(attempts)) {
    const columns = attempts.map(({ agent }, index) => {
      const file = versions[index];
      const lines = patchLines(file?.patch ?? '').map((line) => cell(line));
      const title = cell(`${agent.nickname} (${agent.model})`, 'bold');
      return [title, ...(lines.length > 0 ? lines : [cell(file?.change ?? 'unchanged', 'dim')])];
    });
    print(paint('blue', escapeControls(path)));
    for (let first = 0; first < columns.length; first += abreast) {
      const band = columns.slice(first, first + abreast);
      const rows = Array.from({ length: Math.max(...band.map(({ length }) => length)) }, (_, row) =>
        band.map((column) => column[row] ?? cell('')).join(DIVIDER),
      );
      process.stdout.write(`${rows.map((row) => row.trimEnd()).join('\n')}\n\n`);
    }
  }
}
