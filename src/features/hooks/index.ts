import type { Feature, RunHandle, RunHooks } from '../../runtime/index.ts';
import type { Events } from './events.ts';
import { findHookFiles, promptHookFile } from './files.ts';
import { hooksInForce, load, loadRole, roleFiles } from './in-force.ts';

const LATER_EVENTS = [
  'beforeMessage',
  'beforeStep',
  'screenCall',
  'afterCall',
  'beforeCompaction',
  'afterCompaction',
  'review',
  'leave',
] as const;

const openEvents = async (run: RunHandle, lacksGuard?: string): Promise<Events> =>
  new (await import('./events.ts')).Events(run, lacksGuard);

const hasUsedHooks = (run: RunHandle | undefined): boolean =>
  run !== undefined && (run.state.loaded.withHooks.size > 0 || hasUsedHooks(run.parent));

/** For a run with no hooks so far. The runtime finds no member here, and so pays nothing, until a skill brings some. */
function untilUsed(run: RunHandle): RunHooks {
  let events: Promise<Events> | undefined;
  const members: RunHooks = { end: (verdict) => events?.then((each) => each.end(verdict)) ?? verdict };
  for (const name of LATER_EVENTS) {
    async function forward(...args: unknown[]): Promise<unknown> {
      events ??= openEvents(run);
      const opened = await events;
      return Reflect.apply(opened[name] as () => unknown, opened, args);
    }
    Object.defineProperty(members, name, { get: () => (hasUsedHooks(run) ? forward : undefined) });
  }
  return members;
}

/** Runs the user's and the project's hooks, in the formats of Claude Code, Codex, Cursor, Copilot and Gemini CLI. */
export const hooks: Feature = {
  async attach(run) {
    const lacksGuard = (await loadRole(run)).items.find(({ guard, active }) => guard && !active)?.reason;
    const hasHooks = (await hooksInForce(run, false)).length > 0;
    return hasHooks || lacksGuard ? openEvents(run, lacksGuard) : untilUsed(run);
  },

  async survey(where) {
    const files = [...(await findHookFiles(where)), ...(await roleFiles(where, where.services))];
    return (await load(files, where)).items;
  },

  async surveyFrontMatter(where, prompts) {
    const files = await Promise.all(prompts.map((place) => promptHookFile(where, place.path, place)));
    return (await load(files, where)).items;
  },
};
