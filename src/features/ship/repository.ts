// The user's repository, and the branch in it that a chat ships to.

import type { ChatReview } from '../../history/review.ts';
import { UserError } from '../../protocol/errors.ts';
import { SHOWN_COMMITS } from '../../protocol/ship.ts';
import type { Git } from '../../tools/checkout/git.ts';
import { findOrigin, usersGit } from '../../tools/checkout/origin.ts';
import { type Source, userSource } from '../../tools/checkout/types.ts';
import { Ledger } from './ledger.ts';
import { Programs } from './programs.ts';

export interface Tip {
  branch?: string;
  /** Absent before the first commit. */
  head?: string;
  tree: string;
}

export interface LoggedCommit {
  id: string;
  subject: string;
  body: string;
}

export async function openRepository(review: ChatReview, signal: AbortSignal): Promise<Repository> {
  const { services, history } = review;
  const { folder, settings } = history.chat;
  history.requireFolder();
  const source = await findOrigin(services, folder, services.settings(folder, settings).trusted, 'ship from');
  return new Repository(review, source, signal);
}

export class Repository {
  /** For plumbing: it runs no hook, and reaches no remote. */
  readonly git: Git;
  readonly programs: Programs;
  readonly ledger: Ledger;
  /** The top of the files that the chat works on. */
  readonly filesTop: string;

  constructor(
    readonly review: ChatReview,
    readonly source: Source,
    signal: AbortSignal,
  ) {
    const { services, history, checkout } = review;
    this.git = usersGit(services, source, source.top);
    this.programs = new Programs(services, source.top, signal);
    this.ledger = new Ledger(services.home, history.chat);
    this.filesTop = checkout?.top ?? source.top;
  }

  /** For a question that git answers with its exit code when there is nothing to say. */
  async ask(...args: string[]): Promise<string | undefined> {
    const { exit, output } = await this.git.attempt(args);
    return exit === 0 ? output.toString().trimEnd() : undefined;
  }

  /**
   * In the user's folder, their own branch. A chat's checkout has a branch apart, which starts at the commit that the user
   * was on when it was cut: what they had not committed then is in the checkout, and stays out of the branch.
   */
  async tip(): Promise<Tip> {
    const { checkout } = this.review;
    const name = checkout
      ? this.ledger.branch
      : (await this.ask('symbolic-ref', '--quiet', 'HEAD'))?.replace('refs/heads/', '');
    const found = await this.ask('rev-parse', '--verify', '--quiet', checkout ? `refs/heads/${name ?? ''}` : 'HEAD');
    const head = found ?? (checkout && userSource(checkout).base);
    const tree = await this.git.run(head ? ['rev-parse', `${head}^{tree}`] : ['mktree']);
    return { branch: checkout && !found ? undefined : name, head, tree };
  }

  /** Where `git push` would go, or the only likely remote for a branch that has never been pushed. */
  async remoteOf(branch = ''): Promise<string | undefined> {
    const keys = [`branch.${branch}.pushRemote`, 'remote.pushDefault', `branch.${branch}.remote`];
    const [listed, ...set] = await Promise.all([this.ask('remote'), ...keys.map((key) => this.ask('config', key))]);
    const remotes = listed ? listed.split('\n') : [];
    const only = remotes.length === 1 ? remotes[0] : undefined;
    return [...set, 'origin', only].find((name) => name && remotes.includes(name));
  }

  /** Newest first. */
  async log(...revisions: string[]): Promise<LoggedCommit[]> {
    const options = ['-z', '--no-show-signature', '--format=%H%n%s%n%b', `-${SHOWN_COMMITS}`];
    return (await this.git.list(['log', ...options, ...revisions, '--'])).map((entry) => {
      const [id = '', subject = '', ...body] = entry.split('\n');
      return { id, subject, body: body.join('\n').trim() };
    });
  }

  async isPushed({ branch, head }: Tip, remote: string | undefined): Promise<boolean> {
    if (!branch || !head || !remote) return false;
    return (await this.ask('merge-base', '--is-ancestor', head, `refs/remotes/${remote}/${branch}`)) !== undefined;
  }

  /** Only a clone knows its remote's default branch. */
  async isDefault(branch = '', remote = 'origin'): Promise<boolean> {
    const known = await this.ask('symbolic-ref', '--quiet', `refs/remotes/${remote}/HEAD`);
    return known ? known === `refs/remotes/${remote}/${branch}` : /^(main|master)$/.test(branch);
  }

  /** No file changes, since the branch starts where the chat's commits would go anyway. */
  async createBranch(name: string): Promise<void> {
    const failure = 'No branch was made';
    const isValid = (await this.ask('check-ref-format', '--branch', name)) === name;
    if (!isValid) throw new UserError(`${failure}: git does not take “${name}” as a branch’s name.`);
    if (!this.review.checkout) {
      await this.programs.run('git', ['switch', '--no-track', '--create', name], { failure });
      return;
    }
    const { head } = await this.tip();
    if (!head) throw new UserError(`${failure}: the repository had no commit when this chat began. Merge its work.`);
    await this.programs.run('git', ['branch', '--no-track', name, head], { failure });
    this.ledger.setBranch(name);
  }

  /** Always to a branch of the same name, whatever it follows, and never by force. */
  async push(shownHead: string): Promise<void> {
    const failure = 'Nothing was pushed';
    const { branch, head } = await this.tip();
    if (!branch) throw new UserError(`${failure}: make a branch first.`);
    if (head !== shownHead) throw new UserError(`${failure}: ${branch} has moved. Look at it again.`, 'conflict');
    const remote = await this.remoteOf(branch);
    if (!remote) throw new UserError(`${failure}: there is no remote. Add one with \`git remote add origin URL\`.`);
    const follow = (await this.ask('config', `branch.${branch}.merge`)) ? [] : ['--set-upstream'];
    const ref = `refs/heads/${branch}`;
    await this.programs.run('git', ['push', ...follow, '--', remote, `${ref}:${ref}`], {
      failure: `${failure}, and the commits are still on ${branch}`,
    });
  }
}
