import type { Entry, EntryOf, Facts } from '../../../protocol/record.ts';
import { RunCounter } from '../../../protocol/run-counter.ts';
import type { Store } from '../../../store/store.ts';
import { branches } from '../../text/tree.ts';

/** Counts what one run does. Its files come from the history, which has those of sub-agents too. */
export class RunFacts {
  #firstId: number | undefined;
  readonly #counter = new RunCounter();

  constructor(private readonly store: Store) {}

  add(entry: Entry): void {
    this.#firstId ??= entry.id;
    this.#counter.add(entry);
  }

  factsAt(ending: EntryOf<'ending'>): Facts {
    return { ...this.#counter.factsAt(ending), filesChanged: this.#filesChanged(ending) };
  }

  /** By the agent and those beneath it. What is done in a checkout of their own counts once it is merged. */
  #filesChanged({ id, agentId, facts }: EntryOf<'ending'>): string[] {
    const { agents, files } = this.store;
    const agent = agents.get(agentId);
    if (!agent) return facts.filesChanged;
    const edits = files.byAgentsBetween(agent.chatId, this.#firstId ?? id, id);
    if (edits.length === 0) return [];
    const { checkout } = agents.launch(agentId);
    const alongside = branches(agent, agents.inChat(agent.chatId)).flatMap((each) =>
      agents.launch(each.agent.id).checkout === checkout ? each.agent.id : [],
    );
    // A merge is on record for the agent whose work it brought in. A job's workers are not in the tree.
    const counted = edits.filter(({ agentId: editor, via }) => {
      if (via !== 'merge' && alongside.includes(editor)) return true;
      const { parentId, unlisted, checkout: own } = agents.get(editor) ?? {};
      return (via === 'merge' || (unlisted && !own)) && alongside.includes(parentId ?? '');
    });
    const first = new Map(counted.toReversed().map(({ path, before }) => [path, before]));
    const last = new Map(counted.map(({ path, after }) => [path, after]));
    // A file that has come and gone is no change.
    return [...last].flatMap(([path, after]) => (after === null && first.get(path) === null ? [] : path));
  }
}
