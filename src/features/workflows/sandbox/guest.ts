import type { Request, RequestKind, Settlement, Start, Turn } from './messages.ts';

type Body = (args: unknown, workflow: unknown) => Promise<unknown>;
type Stage = (previous: unknown, item: unknown, index: number) => unknown;

/**
 * The globals of a script. This function's source is evaluated inside QuickJS, so it can use nothing from outside its
 * own body. It starts `main`, and returns the function that hands the script an outcome.
 */
export function guest(send: (json: string) => void, start: string, main: Body) {
  const MOST_ITEMS = 4096;
  const MOST_LINES = 1000;
  const { args, outputTokens: total }: Start = JSON.parse(start);
  const { stringify, parse } = JSON;
  const waiting = new Map<number, { resolve(value: unknown): void; reject(error: Error): void; error?: Error }>();
  let lastId = 0;
  let lines = 0;
  let spent = 0;
  let currentPhase: string | undefined;

  const post = (message: Request | Pick<Turn, 'result' | 'error'>): void => send(stringify(message));
  const show = (value: unknown, indent?: number): string =>
    typeof value === 'object' && !(value instanceof Error) ? stringify(value, null, indent) : String(value);

  /** With the innermost line of the script itself. */
  function describe(error: unknown): string {
    if (!(error instanceof Error)) return error === null ? 'out of memory' : show(error);
    const [, file, line] = /script:(.*?):(\d+)/.exec(error.stack ?? '') ?? [];
    return `${line ? `${file}, line ${line}: ` : ''}${error.name === 'Error' ? error.message : error}`;
  }

  function tell(kind: RequestKind, text: string): void {
    if (++lines <= MOST_LINES) post({ kind, text, options: {} });
    else if (lines === MOST_LINES + 1) post({ kind: 'warn', text: 'The rest of the log is left out.', options: {} });
  }

  const step = (kind: RequestKind) => (text: unknown, options?: Request['options']) =>
    new Promise((resolve, reject) => {
      if (typeof text !== 'string' || !text.trim()) throw new TypeError(`${kind}() needs text as its first argument.`);
      if (kind === 'agent' && total !== null && spent >= total)
        throw new Error(`The budget of ${total} output tokens is spent.`);
      // Made now, so that it has the line of the call.
      waiting.set(++lastId, { resolve, reject, error: kind === 'agent' ? undefined : new Error() });
      post({ id: lastId, kind, text, options: options ?? {}, phase: currentPhase });
    });

  async function each<Item>(name: string, items: Item[], work: (item: Item, index: number) => unknown) {
    if (!Array.isArray(items)) throw new TypeError(`${name}() needs an array, and got ${typeof items}.`);
    if (items.length > MOST_ITEMS) throw new RangeError(`${name}() takes up to ${MOST_ITEMS} items.`);
    return Promise.all(
      items.map(async (item, index) => {
        try {
          return await work(item, index);
        } catch (error) {
          // The engine's own errors, for memory and the stack, must end the run.
          if (error === null || (error as Error)?.name === 'InternalError') throw error;
          tell('warn', `Item ${index + 1} of ${name}() gave null. ${describe(error)}`);
          return null;
        }
      }),
    );
  }

  async function throughStages(stages: Stage[], item: unknown, index: number): Promise<unknown> {
    let value = item;
    for (const stage of stages) {
      value = await stage(value, item, index);
      if (value === null) break;
    }
    return value;
  }

  const nested = (): Promise<never> => Promise.reject(new Error('workflow() goes only one level deep.'));
  async function workflow(target: string | { name?: string; scriptPath?: string }, given: unknown): Promise<unknown> {
    const { name, scriptPath } = typeof target === 'string' ? { name: target, scriptPath: undefined } : target;
    const body = await step('workflow')(scriptPath ?? name, { isPath: scriptPath !== undefined });
    return (body as Body)(given, nested);
  }

  const unrepeatable = (name: string) => (): never => {
    throw new Error(`${name} would differ when the workflow is resumed. Pass it in args, or get it with run().`);
  };
  Math.random = unrepeatable('Math.random()');
  Date.now = unrepeatable('Date.now()');
  const log = (...values: unknown[]): void => tell('log', values.map((value) => show(value)).join(' '));
  const clockless = new Proxy(Date, {
    apply: unrepeatable('Date()'),
    construct: (target, given, derived) =>
      given.length > 0 ? Reflect.construct(target, given, derived) : unrepeatable('new Date()')(),
  });
  Date.prototype.constructor = clockless;

  Object.assign(globalThis, {
    agent: step('agent'),
    run: step('run'),
    merge: step('merge'),
    ask: step('ask'),
    parallel: (thunks: unknown[]) =>
      each('parallel', thunks, (thunk) => (typeof thunk === 'function' ? thunk() : thunk)),
    pipeline: (items: unknown[], ...stages: Stage[]) =>
      each('pipeline', items, (item, index) => throughStages(stages, item, index)),
    phase(title: unknown) {
      currentPhase = String(title);
      tell('phase', currentPhase);
    },
    log,
    console: { log, info: log, warn: log, error: log, debug: log },
    budget: { total, spent: () => spent, remaining: () => (total === null ? Infinity : Math.max(0, total - spent)) },
    Date: clockless,
  });

  main(args, workflow)
    .then((value) => post({ result: value === undefined ? '' : show(value, 2) }))
    .catch((error) => post({ error: describe(error) }));

  return (json: string, body?: Body): void => {
    const { id, value, error, outputTokens = 0 }: Settlement = parse(json);
    const call = waiting.get(id);
    waiting.delete(id);
    spent += outputTokens;
    if (error === undefined) call?.resolve(body ?? value);
    else call?.reject(Object.assign(call.error ?? new Error(), { message: error }));
  };
}
