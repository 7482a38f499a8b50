import type { Feature, RunHandle, RunHooks, Verdict } from '../../runtime/index.ts';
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

/**
 * For a run with no hooks so far. The runtime finds no member here but `end`, and so pays nothing, until a skill brings
 * some. The members are on the prototype, since a thousand runs may each hold one of these.
 */
class UntilUsed implements RunHooks {
  #events: Promise<Events> | undefined;

  constructor(private readonly run: RunHandle) {}

  end(verdict: Verdict): Verdict | Promise<Verdict> {
    return this.#events?.then((events) => events.end(verdict)) ?? verdict;
  }

  static {
    for (const name of LATER_EVENTS) {
      async function forward(this: UntilUsed, ...args: unknown[]): Promise<unknown> {
        this.#events ??= openEvents(this.run);
        const events = await this.#events;
        return Reflect.apply(events[name] as () => unknown, events, args);
      }
      Object.defineProperty(UntilUsed.prototype, name, {
        get(this: UntilUsed) {
          return hasUsedHooks(this.run) ? forward : undefined;
        },
      });
    }
  }
}

/** Runs the user's and the project's hooks, in the formats of Claude Code, Codex, Cursor, Copilot and Gemini CLI. */
export const hooks: Feature = {
  async attach(run) {
    const lacksGuard = (await loadRole(run)).items.find(({ guard, active }) => guard && !active)?.reason;
    const hasHooks = (await hooksInForce(run, false)).length > 0;
    return hasHooks || lacksGuard ? openEvents(run, lacksGuard) : new UntilUsed(run);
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
