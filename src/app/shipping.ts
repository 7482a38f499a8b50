import type { Ship } from '../features/ship/ship.ts';
import type {
  CommitRequest,
  Committed,
  PullRequest,
  PullRequestDraft,
  Reviewed,
  ShipStatus,
} from '../protocol/ship.ts';
import type { AppParts } from './parts.ts';

/** Commits, pushes and pull requests, for the user alone: no agent has a tool that leads here. See `docs/review.md`. */
export interface Shipping {
  status(chatId: string): Promise<ShipStatus>;
  branch(chatId: string, request: Reviewed & { name: string }): Promise<void>;
  commit(chatId: string, request: CommitRequest): Promise<Committed>;
  push(chatId: string, request: Reviewed & { head: string }): Promise<void>;
  pullRequest(chatId: string): Promise<PullRequest | undefined>;
  /** Returns its address. */
  openPullRequest(chatId: string, draft: PullRequestDraft): Promise<string>;
  sendFeedback(chatId: string, ids: string[], commandId?: string): Promise<void>;
}

/** Its code loads when it is first used. */
export function shipping({ services, store, command, tasks }: AppParts): Shipping {
  const open = async (chatId: string) =>
    (await import('../features/ship/ship.ts')).openShip(services, store, chatId, tasks.signal);
  const using = <Result>(chatId: string, act: (ship: Ship) => Promise<Result>): Promise<Result> =>
    tasks.add(open(chatId).then(act));
  return {
    status: (chatId) => using(chatId, (ship) => ship.status()),
    branch: (chatId, request) => using(chatId, (ship) => ship.branch(request)),
    commit: (chatId, request) => using(chatId, (ship) => ship.commit(request)),
    push: (chatId, request) => using(chatId, (ship) => ship.push(request)),
    pullRequest: (chatId) => using(chatId, (ship) => ship.pullRequest()),
    openPullRequest: (chatId, draft) => using(chatId, (ship) => ship.openPullRequest(draft)),
    sendFeedback: (chatId, ids, commandId) =>
      using(chatId, async (ship) => command(chatId, await ship.feedbackMessage(ids), commandId)),
  };
}
