import { type Agent, isLive } from '../../protocol/agent.ts';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import { reap } from '../../tools/index.ts';
import type { StartedProcess } from '../../tools/types.ts';
import { afterHours } from '../run/activity.ts';
import type { Session } from './session.ts';

/** The commands of one chat. Each is on record while it runs, so none outlives its agent or a crash unseen. */
export class Jobs {
  /** Resolves once what an earlier process left running has been ended. */
  readonly reaped: Promise<unknown>;
  readonly #running = new Map<number, { agentId: string; process: StartedProcess; gone: Promise<void> }>();
  #reaping = true;

  constructor(private readonly session: Session) {
    const leftOver = session.store.processes.running(session.chat.id).map(async ({ id, mark }) => {
      await reap(mark);
      session.unlessHalted(() => {
        session.fenced.processes.ended(id, null);
        const job = session.store.processes.jobs(session.chat.id).find((each) => each.id === id);
        const agent = job && session.supervisor.agent(job.agentId);
        if (agent && (agent.state === 'interrupted' || isLive(agent.state)))
          this.#tell(agent, job.command, job.log, null);
      });
    });
    this.#reaping = leftOver.length > 0;
    this.reaped = Promise.all(leftOver).then(() => {
      this.#reaping = false;
      if (leftOver.length > 0) session.onQuiet();
    });
  }

  get busy(): boolean {
    return this.#reaping || this.#running.size > 0;
  }

  track(agentId: string, process: StartedProcess): void {
    const { session } = this;
    const { command, log, mark } = process;
    if (session.halted) return void process.end();
    const job = log ? { agentId, command, log, startedAt: Date.now() } : undefined;
    const id = session.fenced.processes.add(session.chat.id, mark, job);
    const deadline = log ? afterHours(session.settings().get('background.hours'), () => void process.end()) : undefined;
    const gone = process.exited.then((exit) => {
      clearTimeout(deadline);
      this.#running.delete(id);
      session.unlessHalted(() => {
        session.fenced.processes.ended(id, exit);
        const run = session.supervisor.runs.get(agentId);
        if (log && run && !run.stopping) this.#tell(run.agent, command, log, exit);
      });
      session.onQuiet();
    });
    this.#running.set(id, { agentId, process, gone });
  }

  #tell(agent: Agent, command: string, log: string, exit: number | null): void {
    const how = exit === null ? 'was ended' : `exited with code ${exit}`;
    const text = `Your background command \`${clip(command, 200)}\` ${how}. Its output is in ${log}.`;
    this.session.supervisor.post(agent, { from: 'runtime', text });
  }

  endOne(id: number): void {
    const job = this.#running.get(id);
    if (!job) throw new UserError('That command is no longer running.', 'conflict');
    void job.process.end();
  }

  /** Ends what an agent left running, and says so in a sentence. */
  endWith(agentId: string): string | undefined {
    const own = [...this.#running.values()].filter((job) => job.agentId === agentId);
    for (const { process } of own) void process.end();
    const commands = own.map(({ process }) => `\`${clip(process.command, 80)}\``).join(', ');
    return commands ? `Ended with it: ${commands}.` : undefined;
  }

  async endAllOf(isTheirs: (agentId: string) => boolean): Promise<void> {
    const own = [...this.#running.values()].filter((job) => isTheirs(job.agentId));
    await Promise.all(own.flatMap(({ process, gone }) => [process.end(), gone]));
  }

  async end(): Promise<void> {
    await Promise.all([this.reaped, this.endAllOf(() => true)]);
  }
}
