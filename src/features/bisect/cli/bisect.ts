import { findAgent } from '../../../cli/find.ts';
import { commandLine } from '../../../cli/invocation.ts';
import { EXIT, print, printJson, say } from '../../../cli/output.ts';
import { onSignal } from '../../../cli/signals.ts';
import { withApp } from '../../../cli/with-app.ts';
import { type Bisection, describeTrial } from '../../../protocol/bisect.ts';

type Options = { check: string; timeout?: number; json?: boolean };

const indented = (text: string): string => text.replace(/^(?=.)/gm, '  ');

function printBisection({ summary, details, output }: Bisection): void {
  const section = (title: string, text = ''): string[] => (text ? [`${title}\n${indented(text)}`] : []);
  const parts = [
    summary,
    ...section('Its reasoning:', details?.reasoning),
    ...section('Its calls:', details?.calls.join('\n')),
    details?.files
      .map(({ path, patch }) => patch || `${path}: too large to show\n`)
      .join('')
      .trimEnd(),
    ...section('The check printed:', output),
  ];
  print(parts.filter(Boolean).join('\n\n'));
  if (!details) return;
  for (const { id, nickname } of details.subAgents)
    say(`${nickname} (${id}) wrote in that step, and can be bisected too.`);
  say(
    `To retry from there: ${commandLine('retry', details.agent, '--step', String(details.step), '--message', 'NOTE')}`,
  );
}

export function bisect(folder: string, id: string | undefined, { check, timeout, json }: Options): Promise<number> {
  return withApp({ attended: false }, async (app) => {
    const { agent } = findAgent(app.store, folder, id);
    const stopping = new AbortController();
    onSignal((exitCode) => stopping.abort(exitCode));
    try {
      const { signal } = stopping;
      const found = await app.bisect(
        agent.id,
        { check, seconds: timeout },
        { signal, onTrial: (trial) => say(describeTrial(trial)) },
      );
      if (json) printJson(found);
      else printBisection(found);
      return found.step === null ? EXIT.failed : EXIT.ok;
    } catch (error) {
      if (stopping.signal.aborted) return stopping.signal.reason;
      throw error;
    }
  });
}
