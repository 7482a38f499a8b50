import type { ChatMode } from '../../protocol/modes.ts';
import { builtInEngine } from '../../runtime/loop/loop.ts';
import type { Run } from '../../runtime/run/run.ts';
import type { Verdict } from '../../runtime/services.ts';
import type { Mode } from './mode.ts';

const MODES: Record<ChatMode, () => Promise<Mode | undefined>> = {
  chat: async () => undefined,
  swarm: async () => (await import('./swarm/swarm.ts')).swarm,
  plan: async () => (await import('./plan/plan.ts')).plan,
  goal: async () => (await import('./goal/goal.ts')).goal,
  research: async () => (await import('./research/research.ts')).research,
};

/** Runs a chat's own agent on the built-in loop, and lets its mode judge each final reply. */
export async function runInMode(run: Run): Promise<Verdict> {
  const { session } = run;
  try {
    for (;;) {
      const name = session.settings().get('mode');
      const mode = await MODES[name]();
      session.extras = mode?.extras(run);
      if (!mode?.isJudging?.(run)) {
        await mode?.prepare?.(run);
        const verdict = await builtInEngine.run(run);
        if (verdict.state !== 'completed') return verdict;
        // The user may have left the mode meanwhile.
        if (!mode?.judge || session.settings().get('mode') !== name) return withLastReply(run, verdict);
      }
      const verdict = await mode.judge?.(run);
      if (verdict) return withLastReply(run, verdict);
    }
  } catch (error) {
    if (run.signal.aborted) return { state: 'stopped', reason: 'user' };
    throw error;
  } finally {
    session.extras = undefined;
  }
}

/** A short reply usually brings the long one before it along, but here that is a plan or an earlier round. */
function withLastReply({ tally: { replies } }: Run, verdict: Verdict): Verdict {
  const isJoined = replies.last.trim() && replies.last !== replies.result(false).text;
  return isJoined ? { ...verdict, result: verdict.result ?? replies.last } : verdict;
}
