import type { App } from '../../app/types.ts';
import { isLive } from '../../protocol/agent.ts';
import type { Chat } from '../../protocol/chat.ts';
import { addCost } from '../../protocol/model.ts';
import { type Need, OVERVIEW_DAYS, type Overview, type OverviewRow, type Spending } from '../../protocol/overview.ts';
import { DAY_MS } from '../../time/day.ts';
import { mapPaced } from '../../time/pace.ts';
import { countUnmerged, marksOf, spentSince } from './queries.ts';

const NONE = { files: 0, unmerged: 0, working: 0, unanswered: 0 };

type Standing = { need?: Need } & Partial<Pick<OverviewRow, 'files' | 'unmerged' | 'working' | 'unanswered'>>;

/** A chat has one row, for the most pressing thing that holds. */
async function standingOf({ services, store }: App, chat: Chat): Promise<Standing> {
  const { id, state, asking, updatedAt } = chat;
  if (asking > 0) return { need: 'answer' };
  if (isLive(state)) {
    const working = store.agents.unfinished(id).filter((agent) => agent.parentId && isLive(agent.state));
    return { need: 'running', working: working.length };
  }
  if (updatedAt < Date.now() - OVERVIEW_DAYS * DAY_MS) return {};
  const { looked, lastEdit, lastEntry } = marksOf(store.db, id);
  if (lastEntry > looked) {
    if (state === 'failed' || state === 'interrupted') return { need: 'failure' };
    const unanswered = state === 'completed' ? store.approvals.unansweredIn(chat) : 0;
    if (unanswered > 0) return { need: 'failure', unanswered };
  }
  if (lastEdit <= looked) return {};
  const { openReview } = await import('../../history/review.ts');
  const { files } = await openReview(services, store, id).list({ after: looked });
  const unmerged = countUnmerged(store.db, id, looked);
  return files.length + unmerged > 0 ? { need: 'review', files: files.length, unmerged } : {};
}

const addSpending = (a: Spending, b: Spending): Spending => ({ ...addCost(a, b), tokens: a.tokens + b.tokens });

/** Spending is counted from the time `since`. */
export async function readOverview(app: App, since: number): Promise<Overview> {
  const { store } = app;
  const { upTo, chats, spending } = store.db.snapshot((upTo) => ({
    upTo,
    chats: store.chats.list(),
    spending: spentSince(store.db, since),
  }));
  const rows = await mapPaced(chats, async (chat): Promise<OverviewRow[]> => {
    const { need, ...counts } = await standingOf(app, chat);
    const root = need && store.agents.get(chat.id);
    if (!need || !root) return [];
    const { id, title, folder } = chat;
    const { state, reason, detail, until, latest, activeAt } = root;
    const agent = { state, reason, detail, until, latest, activeAt };
    return [{ id, title, folder, need, agent, ...NONE, ...counts, spent: spending.get(id) }];
  });
  return { rows: rows.flat(), spent: [...spending.values()].reduce(addSpending, { costUsd: 0, tokens: 0 }), upTo };
}
