import { awaitingTrust, countKinds } from '../../protocol/setup.ts';
import { commandLine } from '../invocation.ts';
import { EXIT, painterFor, printJson } from '../output.ts';
import { listSetup } from '../text/setup-list.ts';
import { withApp } from '../with-app.ts';

export async function setup(folder: string, { json }: { json?: boolean }): Promise<number> {
  const items = await withApp({ attended: false }, (app) => app.survey(folder));
  if (json) printJson({ items: items.map((item) => ({ ...item, reason: item.reason ?? null })) });
  else {
    const lines = listSetup(items, folder, painterFor(process.stdout));
    const waiting = awaitingTrust(items);
    const how = `Check them, then run \`${commandLine('config', 'trust')}\`.`;
    if (waiting.length > 0) lines.push(`Waiting for your trust: ${countKinds(waiting)}. ${how}`);
    process.stdout.write(`${lines.join('\n')}\n`);
  }
  return EXIT.ok;
}
