import { EXIT, oneLine, print, printJson } from '../../../cli/output.ts';
import { formatTime, pad, printTable, widest } from '../../../cli/text/columns.ts';
import { withApp } from '../../../cli/with-app.ts';
import type { Author } from '../../../protocol/blame.ts';
import { clip } from '../../../protocol/format.ts';

const PROMPT_CHARS = 80;

/** Each chat has its own alder, so a nickname that several authors share gives way to the id. */
function labelAmong(authors: Author[], { agent, chat, nickname, step, uncertain }: Author): string {
  const isShared = authors.some((other) => other.nickname === nickname && other.agent !== agent);
  return `${agent === chat || isShared ? agent : oneLine(nickname)}${step ? ` step ${step}` : ''}${uncertain ? '?' : ''}`;
}

export function blame(folder: string, file: string, { json }: { json?: boolean }): Promise<number> {
  return withApp({ attended: false }, async (app) => {
    const found = await app.blame(folder, file);
    if (json) {
      printJson(found);
      return EXIT.ok;
    }
    const { lines, authors } = found;
    const label = (author: Author): string => labelAmong(authors, author);
    const labels = authors.map(label);
    const width = widest(labels);
    const digits = String(lines.length).length;
    const rows = lines.map(
      ({ line, text, author }) =>
        `${pad(labels[author ?? -1] ?? '', width)}  ${String(line).padStart(digits)}  ${text}`,
    );
    print(`${rows.join('\n')}\n\n${authors.length === 0 ? 'No agent wrote any of these lines.' : ''}`);
    const legend = authors.map((author) => [
      label(author),
      author.agent === author.chat ? `turn ${author.turn ?? '?'}` : author.agent,
      author.at ? formatTime(author.at) : '',
      clip(author.prompt, PROMPT_CHARS),
    ]);
    printTable([...new Map(legend.map((row) => [row.join(), row])).values()]);
    return EXIT.ok;
  });
}
