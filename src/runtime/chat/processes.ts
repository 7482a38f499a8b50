import { isLive } from '../../protocol/agent.ts';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import { AwakeTimer, HOUR_MS } from '../../time/awake.ts';
import { reap } from '../../tools/index.ts';
import type { StartedProcess } from '../../tools/workspace.ts';
import type { ChatHandle } from '../seam/handles.ts';

interface Tracked {
  agentId: string | undefined;
  process: StartedProcess;
  /** Resolves once its exit is on record. */
  gone: Promise<void>;
}

/**
 * The processes of one chat. Each is on record while it runs, so none outlives its agent or a crash unseen. One that
 * runs in the background is a job, which the user sees and can end.
 */
export class ProcessTracker {
  /** Resolves once what an earlier process left running has been ended. */
  readonly reaped: Promise<unknown>;
  readonly #running = new Map<number, Tracked>();
  #reaping: boolean;

  /** `onExit` is called whenever the last process may have ended. */
  constructor(
    private readonly chat: ChatHandle,
    private readonly onExit: () => void,
  ) {
    const leftOver = chat.store.processes.running(chat.id).map(({ id, mark }) => {
      const reaped = reap(mark).then(() => chat.unlessHalted(() => this.#recordReaped(id)));
      return reaped.catch(this.#report);
    });
    this.#reaping = leftOver.length > 0;
    this.reaped = Promise.all(leftOver).then(() => {
      this.#reaping = false;
      if (leftOver.length > 0) onExit();
    });
  }

  #report = (error: unknown): void => this.chat.services.onError(error, `Ending a process of chat ${this.chat.id}`);

  #recordReaped(id: number): void {
    const { chat } = this;
    chat.store.processes.ended(id, null);
    const job = chat.store.processes.jobs(chat.id).find((each) => each.id === id);
    const agent = job && chat.agent(job.agentId);
    if (agent && (agent.state === 'interrupted' || isLive(agent.state)))
      this.#tellOwner(agent.id, job.command, job.log, null);
  }

  get busy(): boolean {
    return this.#reaping || this.#running.size > 0;
  }

  track(agentId: string | undefined, process: StartedProcess): void {
    const { chat } = this;
    const { command, log, mark } = process;
    if (chat.isHalted) {
      this.#end(process);
      return;
    }
    const job = log && agentId ? { agentId, command, log, startedAt: Date.now() } : undefined;
    const id = chat.store.processes.add(chat.id, mark, job);
    const deadline = job && new AwakeTimer(this.#hoursFor(job.agentId) * HOUR_MS, () => this.#end(process));
    const recordExit = (exit: number | null): void => {
      chat.store.processes.ended(id, exit);
      if (job && !process.wasKilled && chat.runs.get(job.agentId)?.isEnding === false)
        this.#tellOwner(job.agentId, command, job.log, exit);
    };
    const gone = process.exited
      .then((exit) => chat.unlessHalted(() => recordExit(exit)))
      .catch(this.#report)
      .finally(() => {
        deadline?.cancel();
        this.#running.delete(id);
        this.onExit();
      });
    this.#running.set(id, { agentId, process, gone });
  }

  /** A terminal or an editor ends the chat's own jobs when the user leaves. A server is never left, so it needs the limit. */
  #hoursFor(agentId: string): number {
    const { chat } = this;
    const settings = chat.settings();
    const endsOnLeaving =
      agentId === chat.id && chat.keepsProcesses && chat.store.chats.get(chat.id)?.holder?.kind === 'run';
    return endsOnLeaving && settings.source('background.hours') === 'default'
      ? Infinity
      : settings.get('background.hours');
  }

  #tellOwner(agentId: string, command: string, log: string, exit: number | null): void {
    const how = exit === null ? 'was ended' : `exited with code ${exit}`;
    const text = `Your background command \`${clip(command, 200)}\` ${how}. Its output is in ${log}.`;
    this.chat.post(agentId, { from: 'runtime', text });
  }

  #end(process: StartedProcess): Promise<void> {
    return process.end().catch(this.#report);
  }

  /** For the command that the agent awaits. */
  printedSoFar(agentId: string, command: string): string | undefined {
    const awaited = [...this.#running.values()].find(
      (each) => each.agentId === agentId && !each.process.log && each.process.command.trim() === command.trim(),
    );
    return awaited?.process.printedSoFar?.();
  }

  endJob(id: number): void {
    const job = this.#running.get(id);
    if (!job) throw new UserError('That command is no longer running.', 'conflict');
    this.#end(job.process);
  }

  endWith(agentId: string): string | undefined {
    const own = [...this.#running.values()].filter((tracked) => tracked.agentId === agentId);
    for (const { process } of own) this.#end(process);
    const commands = own.map(({ process }) => `\`${clip(process.command, 80)}\``).join(', ');
    return commands ? `Ended with it: ${commands}.` : undefined;
  }

  endAllOf(isTheirs: (agentId: string) => boolean): Promise<void> {
    return this.#endAndWait([...this.#running.values()].filter(({ agentId }) => agentId && isTheirs(agentId)));
  }

  async endAll(): Promise<void> {
    await Promise.all([this.reaped, this.#endAndWait([...this.#running.values()])]);
  }

  async #endAndWait(processes: Tracked[]): Promise<void> {
    await Promise.all(processes.flatMap(({ process, gone }) => [this.#end(process), gone]));
  }
}
