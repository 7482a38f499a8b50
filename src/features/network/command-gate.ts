import type { Intent } from '../../protocol/access.ts';
import { type Answer, isAllowed } from '../../protocol/chat.ts';
import { clip } from '../../protocol/format.ts';
import { type Destination, formatHost, isListed } from '../../protocol/hosts.ts';
import type { RunHandle } from '../../runtime/index.ts';
import { allows, denies } from '../../tools/rules.ts';
import type { GatedCommand, HostGate } from '../../tools/types.ts';
import type { HostRefusal, MissedHost } from '../../tools/workspace.ts';

const MAX_OPEN_QUESTIONS = 10;
/** A command that lasted this long after it asked was waiting for the host, even if a pipe hides that it failed. */
const WAITED_MS = 10_000;

function refusalFor(answer: Answer): HostRefusal | undefined {
  if (isAllowed(answer)) return undefined;
  if (answer.verdict !== 'deny') return { why: 'the user had not yet answered whether it may' };
  return {
    why: `the user denied it, so do not work around that${answer.reason ? `. They say: ${answer.reason}` : ''}`,
  };
}

/** The hosts of one command. An answer holds for all of its connections. */
export class CommandGate implements HostGate {
  readonly #answers = new Map<string, Promise<HostRefusal | undefined>>();
  /** When each host that awaits an answer was asked about. */
  readonly #open = new Map<string, number>();
  readonly #closed = new AbortController();
  #paused: Promise<void> | undefined;

  /** `allowedLate` has the hosts that the user allowed only after a command of this run had given up on them. */
  constructor(
    private readonly run: RunHandle,
    private readonly command: GatedCommand,
    private readonly allowedLate: Set<string>,
  ) {}

  async judge(destination: Destination): Promise<HostRefusal | undefined> {
    const { run } = this;
    const host = formatHost(destination);
    const intent: Intent = {
      tool: 'network',
      effect: 'outside',
      subject: host,
      aliases: [destination.hostname, `${destination.hostname}:${destination.port}`],
      rules: [`network(${host})`],
    };
    const access = run.access();
    if (access.mode === 'read-only') return { why: 'your access is read-only' };
    if (denies(access.deny, intent)) return { why: 'a deny rule covers it, so do not work around that' };
    const settings = run.chat.settings();
    const isOpen = isListed(settings.get('sandbox.hosts'), destination) || allows(access.allow, intent);
    if (isOpen && !denies(settings.get('ask'), intent)) return undefined;
    if (this.allowedLate.delete(host)) this.#answers.set(host, Promise.resolve(undefined));
    const known = this.#answers.get(host);
    if (known) return known;

    const unlisted = 'it is not in sandbox.hosts';
    if (!access.asks) return { why: `${unlisted}, and your scope is fixed`, needsNetwork: true };
    if (!run.chat.attended) return { why: `${unlisted}, and nobody is there to allow it`, needsNetwork: true };
    if (this.#open.size >= MAX_OPEN_QUESTIONS) return { why: `${unlisted}, and too many others await an answer` };
    if (this.#closed.signal.aborted || run.isEnding) return refusalFor({ verdict: 'withdrawn' });
    const answer = this.#ask(intent);
    this.#answers.set(host, answer);
    if (!this.command.background) this.#paused ??= this.#pause(host);
    return answer;
  }

  async #ask(intent: Intent): Promise<HostRefusal | undefined> {
    const { run } = this;
    const host = intent.subject;
    const warning = `Wanted by the command: ${clip(run.chat.store.masks.words(this.command.text), 200)}`;
    const question = { kind: 'tool', intent: { ...intent, warning }, input: JSON.stringify({ host }) } as const;
    this.#open.set(host, Date.now());
    try {
      const signal = AbortSignal.any([run.signal, this.#closed.signal]);
      const answer = await run.chat.approvals.askAside(run, `network ${host}`, question, signal);
      // An interrupt leaves a background command running, and it may want the host again.
      if (answer.verdict === 'withdrawn') this.#answers.delete(host);
      return refusalFor(answer);
    } finally {
      this.#open.delete(host);
    }
  }

  /** The agent waits for the user, with its clock stopped, for as long as any question is open. */
  async #pause(host: string): Promise<void> {
    do {
      const answered = Promise.allSettled(this.#answers.values()).then(() => {});
      const [first = host] = this.#open.keys();
      await this.run.pausing({ reason: 'approval', detail: `network ${first}` }, answered);
    } while (this.#open.size > 0);
    this.#paused = undefined;
  }

  /** Programs give up sooner than people answer. So the question of one that gave up stays, and serves its next try. */
  async close(exit: number | null): Promise<MissedHost[]> {
    const open = [...this.#open];
    const gaveUp = exit !== null && (exit !== 0 || open.some(([, since]) => Date.now() - since > WAITED_MS));
    const outcomes = open.map(async ([host]): Promise<MissedHost> => {
      const refusal = await this.#answers.get(host);
      if (refusal) return { host, ...refusal };
      this.allowedLate.add(host);
      return { host, why: 'the command gave up before the user allowed it. Run it again', isAllowedNow: true };
    });
    if (gaveUp && !this.command.background) await Promise.allSettled(outcomes);
    this.#closed.abort();
    await this.#paused;
    return Promise.all(outcomes);
  }
}
