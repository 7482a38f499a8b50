import { UserError } from '../../protocol/errors.ts';
import { plural } from '../../protocol/format.ts';
import { coppiceHome, loadSettings } from '../../settings/index.ts';
import { Redactor } from '../../tools/secrets/redactor.ts';
import { otlpDocument, otlpSpans, postSpans } from '../../traces/otlp.ts';
import { readTurns } from '../../traces/runs.ts';
import { findAgent } from '../find.ts';
import { commandLine } from '../invocation.ts';
import { EXIT, say, toJson } from '../output.ts';
import { withStore } from '../with-store.ts';

export async function trace(folder: string, id: string | undefined, { send }: { send?: boolean }): Promise<number> {
  const { agent, chat, turns } = withStore((store) => {
    const { agent, chat } = findAgent(store, folder, id);
    if (agent.untraced) throw new UserError(`${agent.id} ran while traces.capture was off, so it has no trace.`);
    return { agent, chat, turns: readTurns(store, chat.id) };
  });
  const redactor = Redactor.create(process.env);
  await redactor.scan(chat.folder);
  const spans = await otlpSpans(turns, redactor.values(), agent.id);
  if (!send) {
    process.stdout.write(`${toJson(otlpDocument(spans))}\n`);
    return EXIT.ok;
  }
  const settings = loadSettings({ home: coppiceHome(process.env), folder: chat.folder, chat: chat.settings });
  const endpoint = settings.get('traces.endpoint');
  if (!endpoint)
    throw new UserError(
      `There is nowhere to send it. Name a collector: ${commandLine('config', 'set', 'traces.endpoint', 'URL')}`,
    );
  await postSpans(endpoint, spans, process.env);
  say(`Sent ${plural(spans.length, 'span')} to ${new URL(endpoint).host}.`);
  return EXIT.ok;
}
