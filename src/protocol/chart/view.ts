// The browser draws a chart with this, and the `chart` tool tries it with the same before it calls the chart shown.
import { type Loader, logger, parse, View, Warn } from 'vega';
import { expressionInterpreter } from 'vega-interpreter';
import { type Config, compile, type TopLevelSpec } from 'vega-lite';
import { drawnInUtc, withTimesAsUtc } from './times.ts';

const refuse = (): Promise<never> => Promise.reject(new Error('A chart may use only its inline data.'));
const loader: Loader = { load: refuse, sanitize: refuse, http: refuse, file: refuse };

/** The zone is part of the picture, so that a downloaded one has it too. */
function titleWith(zone: string, title: unknown): object {
  const text = `Times in ${zone}`;
  if (!title) return { text, orient: 'bottom', anchor: 'end', fontSize: 11, fontWeight: 400 };
  return { ...(typeof title === 'object' && !Array.isArray(title) ? title : { text: title }), subtitle: text };
}

/** Throws if the chart cannot be built. What goes wrong once it runs is given to `onError`. */
export function createView(written: Record<string, unknown>, onError: (error: unknown) => void, config?: Config): View {
  const { spec, zone } = withTimesAsUtc(written);
  if (zone) spec.title = titleWith(zone, spec.title);
  const compiled = drawnInUtc(compile(spec as unknown as TopLevelSpec, { config }).spec);
  // The content security policy forbids compiled expressions, so they are interpreted.
  const runtime = parse(compiled, undefined, { ast: true });
  const log = Object.assign(logger(Warn), { error: onError });
  return new View(runtime, { expr: expressionInterpreter, loader, logger: log, renderer: 'none' });
}
