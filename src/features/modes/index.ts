import type { ChatMode } from '../../protocol/modes.ts';
import { BUILT_IN, type Feature, type RunHandle, type RunHooks } from '../../runtime/index.ts';

const MODES: Record<Exclude<ChatMode, 'chat'>, (run: RunHandle) => Promise<RunHooks>> = {
  swarm: async (run) => (await import('./swarm.ts')).swarm(run),
  plan: async (run) => (await import('./plan.ts')).plan(run),
  goal: async (run) => (await import('./goal/goal.ts')).goal(run),
  research: async (run) => (await import('./research/research.ts')).research(run),
};

/** Ways of working for a chat's own agent. Each keeps its state in the record, so a restart can enter anywhere. */
export const modes: Feature = {
  /** To the runtime, a chat that is being planned is simply a read-only one. */
  overrides: (settings) => (settings.get('mode') === 'plan' ? { permissions: 'read-only' } : undefined),

  tools({ chat, run }) {
    if (!run || run.parent || chat.settings().get('mode') !== 'research') return undefined;
    return import('./research/research.ts').then(({ researchTool }) => [researchTool]);
  },

  attach(run) {
    const mode = run.chat.settings().get('mode');
    if (run.parent || mode === 'chat') return undefined;
    if (run.launch.engine === BUILT_IN) return MODES[mode](run).then((hooks) => whileInMode(run, mode, hooks));
    if (run.launch.engine !== run.agent.engine?.name) return undefined;
    // Another vendor's agent cannot keep to a mode, and a goal that nobody checked must not pass for one that was met.
    const detail = `The ${mode} mode needs the built-in engine, and this chat runs on ${run.launch.engine}. Set the mode to chat.`;
    return { start: () => ({ state: 'failed', reason: 'error', detail }) };
  },
};

/** The user may leave a mode in mid-run, and a mode leaves itself once it is through. Its review then ends. */
function whileInMode(run: RunHandle, mode: ChatMode, hooks: RunHooks): RunHooks {
  const isInMode = (): boolean => run.chat.settings().get('mode') === mode;
  return {
    ...hooks,
    isReviewing: () => isInMode() && Boolean(hooks.isReviewing?.()),
    async review(reply) {
      const review = isInMode() ? await hooks.review?.(reply) : undefined;
      // A sign-off would bring the long reply before it along, but here that is a plan or an earlier round.
      return review ?? { state: 'completed', result: reply ? run.state.replies.last.text : undefined };
    },
  };
}
