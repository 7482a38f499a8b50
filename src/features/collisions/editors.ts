import { relative } from 'node:path';
import { type Agent, isLive } from '../../protocol/agent.ts';
import type { RunHandle } from '../../runtime/index.ts';
import { descendsFrom, displayName } from './agents.ts';

/** Warns when a run and another live agent edit one file. */
export class Editors {
  readonly #paths = new Set<string>();
  /** Each other chat's agent and file that it has warned of. */
  readonly #warned = new Set<string>();
  /** The edit up to which it has looked at other chats' edits. */
  #seenUpTo: number;

  constructor(private readonly run: RunHandle) {
    this.#seenUpTo = run.chat.store.files.latestEdit();
  }

  /** At the run's first edit of a file, it looks for those who edited it before. */
  edited(path: string): void {
    if (this.#paths.has(path)) return;
    this.catchUp(); // What others wrote to it until now is judged below.
    this.#paths.add(path);
    const { chat, agent } = this.run;
    const editors = chat.store.files.editors(path);
    const lastEdit = (id: string): number => editors.get(id) ?? 0;
    const others = [...editors.keys()]
      .filter((id) => lastEdit(id) < lastEdit(agent.id))
      // An ancestor that edited the file earlier has handed it on, and one that edits it now has not.
      .filter((id) => !descendsFrom(this.run, id) || lastEdit(id) > (agent.call ?? 0))
      .flatMap((id) => chat.agent(id) ?? chat.store.agents.get(id) ?? [])
      .filter(({ id, state, ending = 0 }) => isLive(state) && lastEdit(id) > ending);
    if (others.length > 0) this.#warn(others, path);
  }

  /** Only the process that runs a chat can write to it, so the earlier editor finds a later one for itself. */
  catchUp(): void {
    const { id, store } = this.run.chat;
    const latest = store.files.latestEdit();
    for (const { agentId, path } of store.files.editsOfOtherChats(id, this.#seenUpTo)) {
      const other = this.#paths.has(path) && !this.#warned.has(`${agentId} ${path}`) && store.agents.get(agentId);
      if (other) this.#warn([other], path);
    }
    this.#seenUpTo = latest;
  }

  #warn(others: Readonly<Agent>[], path: string): void {
    const { run } = this;
    const { chat, agent } = run;
    for (const { id } of others) this.#warned.add(`${id} ${path}`);
    const names = [...others, agent].map((each) => displayName(run, each)).join(' and ');
    const warning = `Warning: ${names} are editing ${relative(run.workspace.root, path)} at the same time.`;
    for (const { id } of [...others, agent]) chat.runs.get(id)?.update({ warning });
    chat.runs.get(chat.id)?.append({ kind: 'note', text: warning, warns: true });
  }
}
