import type { Context, Script } from 'node:vm';
import { UserError } from '../protocol/errors.ts';

const LEAST_CPU_SHARE = 0.02;

let timed: { script: Script; context: Context } | undefined;

/**
 * Runs synchronous work, and ends it with `refusal` if it takes too long. A pattern or a parser can take for ever on
 * what an agent gives it, and would hold up every other agent, and Stop. Only a script can be timed out.
 */
export function withCpuTimeout<Value>(work: () => Value, refusal: string, seconds = 3): Value {
  // A timer costs a thread, so work inside other work shares its timer.
  if (timed?.context.work) return work();
  const vm = process.getBuiltinModule('node:vm');
  timed ??= { script: new vm.Script('work()'), context: vm.createContext({}) };
  const cpuBefore = process.cpuUsage();
  try {
    timed.context.work = work;
    return timed.script.runInContext(timed.context, { timeout: seconds * 1000 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    // The script's timer runs on while the process is stopped, and then the work is not to blame.
    const wasStopped = process.cpuUsage(cpuBefore).user < seconds * 1e6 * LEAST_CPU_SHARE;
    throw new UserError(wasStopped ? 'Coppice was suspended in the middle of this. Try it again.' : refusal);
  } finally {
    timed.context.work = undefined;
  }
}
