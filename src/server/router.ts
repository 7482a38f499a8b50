import type { Context, Hono } from 'hono';
import type * as z from 'zod/mini';
import english from 'zod/v4/locales/en.js';
import { type Input, type Output, ROUTES, type Route, type RouteName } from '../protocol/api/routes.ts';
import { UserError } from '../protocol/errors.ts';
import type { Identity } from './access/credentials.ts';
import type { Guarded } from './access/guard.ts';
import { readJson, requireType } from './body.ts';
import type { Site } from './context.ts';
import { pacedJson } from './paced-json.ts';

interface Caller extends Identity {
  /** The request's Idempotency-Key. */
  key?: string;
  /** Aborts if the client goes away. */
  signal(): AbortSignal;
}

export type Handlers = {
  [Name in RouteName]: (
    input: Input<Name>,
    caller: Caller,
  ) => Output<Name> extends undefined ? unknown : Output<Name> | Promise<Output<Name>>;
};

/** What a feature's `routes.ts` exports as `routes`. It adds uploads and downloads, which are not JSON, to `api` itself. */
export type FeatureRoutes = (site: Site, api: Hono<Guarded>) => Partial<Handlers>;

const KEPT_ANSWERS = 1000;
const { localeError } = english();

function check<Value>(schema: z.ZodMiniType<Value>, value: unknown): Value {
  const { data, error } = schema.safeParse(value, { error: localeError });
  if (!error) return data;
  const faults = error.issues
    .slice(0, 5)
    .map(({ path, message }) => [path.join('.'), message].filter(Boolean).join(': '));
  throw new UserError(`${faults.join('. ')}.`);
}

async function readInput(c: Context, { query, body }: Route): Promise<object> {
  if (body || (c.req.method !== 'GET' && c.req.header('content-type'))) requireType(c, 'application/json');
  if (c.req.url.includes('%00')) throw new UserError('An address cannot hold a NUL character.');
  return {
    ...c.req.param(),
    query: query && check(query, c.req.query()),
    body: body && check(body, await readJson(c)),
  };
}

/** Serves each route of the table with its handler, which gets checked input. */
export function mountRoutes(api: Hono<Guarded>, handlers: Partial<Handlers>): void {
  // Starts and commands keep their keys in the database. This covers the rest, such as a fork.
  const answers = new Map<string, Promise<unknown>>();
  function once(id: string, act: () => Promise<unknown>): Promise<unknown> {
    const answer = answers.get(id) ?? act();
    answers.set(id, answer);
    answer.catch(() => answers.delete(id));
    const [oldest = ''] = answers.keys();
    if (answers.size > KEPT_ANSWERS) answers.delete(oldest);
    return answer;
  }

  for (const [name, route] of Object.entries<Route>(ROUTES)) {
    const [method = '', path = ''] = name.split(' ');
    const handle = handlers[name as RouteName] as ((input: object, caller: Caller) => unknown) | undefined;
    if (!handle) continue; // Its feature has been removed.
    api.on(method, path, async (c) => {
      const input = await readInput(c, route);
      const key = (method !== 'GET' && c.req.header('idempotency-key')) || undefined;
      const act = async () => handle(input, { ...c.get('identity'), key, signal: () => c.req.raw.signal });
      const output = await (key ? once(`${c.get('identity').device} ${method} ${c.req.path} ${key}`, act) : act());
      if (route.large) return c.body(pacedJson(output), 200, { 'content-type': 'application/json' });
      return route.returns ? c.json(output) : c.body(null, 204);
    });
  }
}
