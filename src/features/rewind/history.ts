import { openHistory } from '../../history/history.ts';
import type { Agent } from '../../protocol/agent.ts';
import { clip, describeCall } from '../../protocol/format.ts';
import type { Entry } from '../../protocol/record.ts';
import type { AgentHistory, StepSummary, TurnSummary } from '../../protocol/rewind.ts';
import { type RecordedTurn, type Step, turnsOf } from '../../protocol/steps.ts';
import type { Services } from '../../runtime/index.ts';
import type { Tables } from '../../store/store.ts';
import { Causes } from './causes.ts';
import { lastRewind } from './plan.ts';

const CALL_CHARS = 200;

/** An agent's turns and steps with the files of each, and those that its rewinds have abandoned. */
export async function readHistory(services: Services, store: Tables, agentId: string): Promise<AgentHistory> {
  const agent = store.agents.require(agentId);
  const all = store.records.page(agent.id);
  const filesByEntry = await filesByCause(services, store, agent, all);
  const filesIn = (entries: Entry[]): string[] => [...new Set(entries.flatMap(({ id }) => filesByEntry.get(id) ?? []))];

  const summarizeTurn = ({ number, message, entries }: RecordedTurn): TurnSummary => ({
    turn: number,
    entry: message.id,
    at: message.at,
    text: message.typed ?? message.text,
    files: filesIn(entries),
  });
  const summarizeStep = ({ number, turn, id, entries }: Step): StepSummary => ({
    step: number,
    turn,
    entry: id,
    at: entries[0]?.at ?? 0,
    text: entries.map((entry) => (entry.kind === 'text' ? entry.text : '')).join(''),
    calls: entries.flatMap((entry) => {
      if (entry.kind !== 'call') return [];
      const { verb, target } = describeCall(entry.tool, entry.input);
      return clip(`${verb} ${target}`, CALL_CHARS);
    }),
    files: filesIn(entries),
  });

  /** Each turn and step is listed once: where it stands, or else under the newest rewind that abandoned it. */
  const listed = new Set<number>();
  const isNew = (id: number): boolean => !listed.has(id) && Boolean(listed.add(id));
  function summarize(until: number): Pick<AgentHistory, 'turns' | 'steps'> {
    const turns = turnsOf(store.records.conversation(agent, until));
    return {
      turns: turns.filter(({ message }) => isNew(message.id)).map(summarizeTurn),
      steps: turns.flatMap(({ steps }) => steps.filter(({ id }) => isNew(id))).map(summarizeStep),
    };
  }

  const standing = summarize(Infinity);
  const abandoned = all
    .filter((entry) => entry.kind === 'rewind' && entry.to !== undefined)
    .reverse()
    .map(({ id, at }) => ({ entry: id, at, ...summarize(id - 1) }))
    .filter(({ turns, steps }) => turns.length + steps.length > 0)
    .reverse();
  return { agent: agent.id, ...standing, abandoned, undoable: lastRewind(store, agent.chatId)?.id };
}

/** The paths that were changed, by the newest of the agent's entries at the time of their cause. */
async function filesByCause(
  services: Services,
  store: Tables,
  agent: Agent,
  entries: Entry[],
): Promise<Map<number, string[]>> {
  const history = openHistory(services, store, agent.chatId);
  const causes = new Causes(store, agent);
  const caused = (await history.work(agent.id)).edits
    .map((edit) => ({ path: history.shown(edit.path), cause: causes.ofChange(edit) }))
    .filter(({ cause }) => cause > 0)
    .sort((a, b) => a.cause - b.cause);
  const files = new Map<number, string[]>();
  let index = 0;
  for (const { path, cause } of caused) {
    while ((entries[index + 1]?.id ?? Infinity) <= cause) index++;
    const id = entries[index]?.id ?? 0;
    if (!files.has(id)) files.set(id, []);
    files.get(id)?.push(path);
  }
  return files;
}
