import type { FileChange } from '../../history/file-change.ts';
import { openReview } from '../../history/review.ts';
import type { Command } from '../../protocol/chat.ts';
import { UserError } from '../../protocol/errors.ts';
import type {
  CommitRequest,
  Committed,
  PullRequest,
  PullRequestDraft,
  Reviewed,
  ShipStatus,
} from '../../protocol/ship.ts';
import { listFiles, type Services } from '../../runtime/index.ts';
import type { Tables } from '../../store/store.ts';
import { withLock } from '../../tools/lock.ts';
import { loadMasker } from '../../tools/secrets/outgoing.ts';
import { commitFiles } from './commit.ts';
import { draftBranch, draftMessage, draftPullRequest } from './drafts.ts';
import { writeFeedback } from './feedback.ts';
import { GitHub } from './github.ts';
import { findEditedHooks } from './hooks.ts';
import { findPending, readChanges } from './pending.ts';
import { openRepository, type Repository } from './repository.ts';

/** Build output and a move of git's head are in no commit anyway. */
const HARMLESS_GAPS = ['generated', 'head'];

const lastEdit = (changes: FileChange[]): number => changes.reduce((most, { last }) => Math.max(most, last.id), 0);

/** `signal` ends the programs that it runs. */
export const openShip = async (services: Services, store: Tables, chatId: string, signal: AbortSignal): Promise<Ship> =>
  new Ship(await openRepository(openReview(services, store, chatId), signal));

export class Ship {
  constructor(private readonly repository: Repository) {}

  async status(): Promise<ShipStatus> {
    const { repository } = this;
    const { store, history, chatId, isWorking } = repository.review;
    const [changes, tip] = await Promise.all([readChanges(repository.review), repository.tip()]);
    const { branch, head } = tip;
    const remote = await repository.remoteOf(branch);
    const [{ files, leftOut }, hooks, isPushed, unpushed, own] = await Promise.all([
      findPending(repository, tip, changes),
      findEditedHooks(repository, changes),
      repository.isPushed(tip, remote),
      head && remote ? repository.log(head, '--not', `--remotes=${remote}`) : [],
      head && branch ? repository.log(head, '--not', `--exclude=*/${branch}`, '--remotes') : [],
    ]);
    const notKept = history.notKept(await history.work(chatId)).filter(({ kind }) => !HARMLESS_GAPS.includes(kind));
    const edits = files.flatMap(({ change }) => change.edits.map(({ id }) => id));
    const turns = store.records.turns(store.agents.require(chatId));
    const [views, mask] = [await history.views(), await loadMasker([])];
    const message = draftMessage(turns, edits, (text) => mask(views.output(text)));
    return {
      upTo: lastEdit(changes),
      isWorking,
      branch,
      isDefaultBranch: await repository.isDefault(branch, remote),
      head,
      files: files.map(({ shown }) => shown),
      leftOut: [...leftOut, ...notKept.map(({ path, reason }) => ({ path, reason }))],
      hooks,
      remote,
      unpushed: unpushed.map(({ id, subject }) => ({ id, subject })),
      isPushed,
      drafts: {
        branch: draftBranch(message || (own[0]?.subject ?? '')),
        message,
        pullRequest: draftPullRequest(own),
      },
    };
  }

  branch({ name, ...reviewed }: Reviewed & { name: string }): Promise<void> {
    return this.#act(reviewed, () => this.repository.createBranch(name));
  }

  commit({ message, paths, ...reviewed }: CommitRequest): Promise<Committed> {
    return this.#act(reviewed, async (changes) => {
      const { repository } = this;
      if (!message.trim()) throw new UserError('A commit needs a message.');
      const tip = await repository.tip();
      const wanted = new Set(paths);
      const chosen = changes.filter(({ path }) => wanted.has(path));
      const { files } = await findPending(repository, tip, chosen);
      for (const { shown } of files) wanted.delete(shown.path);
      if (wanted.size > 0)
        throw new UserError(`This chat has no changes to commit in ${listFiles([...wanted])}.`, 'conflict');
      return commitFiles(repository, tip, files, message);
    });
  }

  push({ head, ...reviewed }: Reviewed & { head: string }): Promise<void> {
    return this.#act(reviewed, () => this.repository.push(head));
  }

  async pullRequest(): Promise<PullRequest | undefined> {
    return (await this.#github()).find();
  }

  async openPullRequest(draft: PullRequestDraft): Promise<string> {
    const { repository } = this;
    const tip = await repository.tip();
    if (!(await repository.isPushed(tip, await repository.remoteOf(tip.branch))))
      throw new UserError('No pull request was opened: push the branch first.', 'conflict');
    return (await this.#github()).create(draft);
  }

  /** The message that brings these failed checks and comments to the chat's agent. */
  async feedbackMessage(ids: string[]): Promise<Command> {
    const { store, history, chatId } = this.repository.review;
    const { text, name, content } = await writeFeedback(await this.#github(), await history.views(), ids);
    const { id } = store.files.upload(name, 'text/plain', Buffer.from(content));
    return { type: 'message', agent: chatId, text, attachments: [id] };
  }

  async #github(): Promise<GitHub> {
    const { repository } = this;
    const { branch } = await repository.tip();
    const remote = await repository.remoteOf(branch);
    if (!branch || !remote) throw new UserError('A pull request needs a branch and a remote.', 'conflict');
    const url = await repository.git.run(['remote', 'get-url', '--push', '--', remote]);
    return new GitHub(repository.programs, branch, url);
  }

  /** For all that runs hooks: one at a time in a repository, and only on what the user has been shown. */
  #act<Result>({ upTo, acceptHooks }: Reviewed, act: (changes: FileChange[]) => Promise<Result>): Promise<Result> {
    const { repository } = this;
    return withLock(`ship ${repository.source.repository}`, async () => {
      repository.review.requireIdle();
      const changes = await readChanges(repository.review);
      if (lastEdit(changes) !== upTo)
        throw new UserError('The chat’s changes are no longer those that you reviewed. Look again.', 'conflict');
      const hooks = acceptHooks ? [] : await findEditedHooks(repository, changes);
      if (hooks.length > 0)
        throw new UserError(`This chat has changed what your git hooks run: ${listFiles(hooks)}.`, 'conflict');
      return act(changes);
    });
  }
}
