// What a rewind, or the undoing of one, has to do. Nothing here changes anything.

import type { History, Work } from '../../history/history.ts';
import { type Agent, isLive } from '../../protocol/agent.ts';
import type { Command } from '../../protocol/chat.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Rewind } from '../../protocol/record.ts';
import type { RewindOutcome, RewindRequest } from '../../protocol/rewind.ts';
import { lastRewindIn, opensTurn } from '../../protocol/steps.ts';
import { BUILT_IN, checkStands } from '../../runtime/index.ts';
import type { RewindEntry } from '../../store/records.ts';
import type { Tables } from '../../store/store.ts';
import { Causes } from './causes.ts';
import { findPoint, nameOf, type Point, startOf } from './point.ts';

export interface Plan {
  agent: Agent;
  action: Omit<Rewind, 'files' | 'effects'>;
  /** The records that go back, the agent's own first. */
  cuts: Extract<Command, { type: 'rewind' }>['cuts'];
  /** When the part that is abandoned began. */
  since: number;
  abandoned: RewindOutcome['abandoned'];
  /** What is taken back of the files, and the paths that keep changes which the conversation forgets. */
  work: Work;
  left: string[];
  /** The rewind that it undoes. */
  undone?: Rewind;
  /** The agent with all beneath it. */
  subtree: Agent[];
  message?: Point['message'];
  /** It reaches into what a fork carries. */
  isBeforeFork?: boolean;
}

export const isWorking = ({ state }: Agent): boolean => isLive(state) || state === 'interrupted';

/** Parents come before their children. */
function subtreeOf(store: Tables, top: Agent): Agent[] {
  const ids = new Set([top.id]);
  const beneath = store.agents.inChat(top.chatId).filter(({ id, parentId }) => ids.has(parentId ?? '') && ids.add(id));
  return [top, ...beneath];
}

/** A job keeps its state apart from its record, and an engine's own sub-agents answer only to that engine. */
const canForget = (store: Tables, { id, engine, unlisted }: Agent): boolean =>
  !unlisted && (engine ? !engine.native : store.agents.launch(id).engine === BUILT_IN);

function countAbandoned(store: Tables, [agent, ...beneath]: Agent[], to: number, causes: Causes): Plan['abandoned'] {
  const turns = store.records.turns(agent as Agent);
  return {
    turns: turns.filter(({ message }) => message.id > to).length,
    steps: turns.flatMap(({ steps }) => steps).filter(({ id }) => id > to).length,
    agents: beneath.filter(({ id, abandoned }) => !abandoned && (causes.of(id, 0) ?? 0) > to).length,
  };
}

export const NOTHING = { turns: 0, steps: 0, agents: 0 };

const NO_WORK: Work = { edits: [], gaps: [] };

/** What stands of the chosen changes, in each folder or checkout where one of these agents works. */
async function workOf(
  store: Tables,
  history: History,
  cuts: Plan['cuts'],
  isChosen: (change: Parameters<Causes['ofChange']>[0]) => boolean,
): Promise<Work> {
  const places = new Map(cuts.toReversed().map(({ agent }) => [store.agents.launch(agent).checkout, agent]));
  const found = await Promise.all([...places.values()].map((agent) => history.work(agent)));
  return {
    edits: found.flatMap(({ edits }) => edits).filter((edit) => !edit.undone && isChosen(edit)),
    gaps: found.flatMap(({ gaps }) => gaps).filter((gap) => !gap.undone && isChosen(gap)),
  };
}

const pathsIn = ({ edits }: Work, history: History): string[] => [
  ...new Set(edits.map(({ path }) => history.shown(path))),
];

export async function planRewind(
  store: Tables,
  history: History,
  agentId: string,
  request: RewindRequest,
): Promise<Plan> {
  const agent = store.agents.require(agentId);
  const { only } = request;
  checkStands(agent);
  if (only !== 'files' && !canForget(store, agent))
    throw new UserError(`${nameOf(agent)} has no conversation that can go back. Rewind only its files.`, 'conflict');
  const { turn, step, from, message } = findPoint(store, agent, request);
  const to = from.id - 1;
  const causes = new Causes(store, agent);
  const isLater = (id: string, entry: number): boolean => (causes.of(id, entry) ?? 0) > to;
  const subtree = subtreeOf(store, agent);

  /** One from an earlier step forgets what it has been told since. */
  function cutOf(child: Agent): Plan['cuts'] {
    if (child.abandoned || isLater(child.id, 0) || !canForget(store, child)) return [];
    const unread = store.records.letters(child.id).find(({ id, from }) => from !== 'runtime' && id > to);
    if (child.activeAt < from.at && !unread) return [];
    const entries = store.records.standing(child.id);
    const told = entries.filter(opensTurn).find(({ id }) => isLater(child.id, id));
    if (told) return [{ agent: child.id, to: startOf(told, entries).id - 1 }];
    return unread && entries.length > 0 ? [{ agent: child.id, to: store.db.change() }] : [];
  }

  const cuts = [{ agent: agent.id, to }, ...subtree.slice(1).flatMap(cutOf)];
  const work = await workOf(store, history, cuts, (change) => causes.ofChange(change) > to);
  return {
    agent,
    action: { turn, step, only },
    cuts: only === 'files' ? [] : cuts,
    since: from.at,
    abandoned: only === 'files' ? NOTHING : countAbandoned(store, subtree, to, causes),
    work: only === 'conversation' ? NO_WORK : work,
    left: only === 'conversation' ? pathsIn(work, history) : [],
    subtree,
    message,
    isBeforeFork: from.agentId !== agent.id,
  };
}

export const lastRewind = (store: Tables, chatId: string): RewindEntry | undefined =>
  lastRewindIn(store.records.rewinds(chatId));

/** Undoing a rewind is going back to just before it, so work that came after it is abandoned in its turn. */
export async function planUndo(store: Tables, history: History, chatId: string): Promise<Plan> {
  const rewind = lastRewind(store, chatId);
  if (!rewind) throw new UserError('This chat has no rewind to undo.', 'conflict');
  const { turn, step, only, effects } = rewind.action;
  const agent = store.agents.require(rewind.agentId);
  const to = rewind.id - 1;
  const causes = new Causes(store, agent);
  const subtree = subtreeOf(store, agent);
  const hasGoneOn = ({ id }: Agent): boolean => store.records.page(id, { after: to, limit: 1 }).length > 0;
  const existed = subtree.filter((each) => (causes.of(each.id, 0) ?? 0) <= to && canForget(store, each));
  const cuts = only === 'files' ? [] : existed.filter(hasGoneOn).map(({ id }) => ({ agent: id, to }));
  const hasNewWork = cuts.some(({ agent: id }) =>
    store.records.standing(id).some((entry) => entry.id > to && (entry.kind === 'step' || opensTurn(entry))),
  );

  const newer = await workOf(store, history, cuts, ({ id }) => id > to);
  const reversal = history.reversal(effects.number);
  return {
    agent,
    action: { turn, step, only, undoes: rewind.id, abandonsWork: hasNewWork || undefined },
    cuts,
    since: rewind.at,
    abandoned: only === 'files' ? NOTHING : countAbandoned(store, subtree, to, causes),
    work: only
      ? reversal
      : { ...reversal, edits: [...reversal.edits, ...newer.edits], gaps: [...reversal.gaps, ...newer.gaps] },
    left: only === 'conversation' ? pathsIn(newer, history) : [],
    undone: rewind.action,
    subtree,
  };
}
