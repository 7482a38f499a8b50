import { copyFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { repositoryView } from '../local/zones.ts';
import { Git, type GitEnvironment, gitOn } from './git.ts';
import { copyIndex } from './snapshot.ts';
import type { Checkout } from './types.ts';

/** Names the folder of objects that the checkout's own repository borrows. */
export const alternatesFile = ({ top }: Checkout): string => join(top, '.git/objects/info/alternates');

const SHARED_SETTINGS = /^(user\.(name|email)|core\.(autocrlf|eol|filemode|excludesfile)|filter\..*)\n/;

/** One of the two folders has the objects outside the sandbox, and the other inside. */
export function writeAlternates(checkout: Checkout): void {
  const inside = join(repositoryView(dirname(checkout.index)), 'objects');
  mkdirSync(inside, { recursive: true });
  writeFileSync(alternatesFile(checkout), `${join(checkout.repository, 'objects')}\n${inside}\n`);
}

/** A repository of its own, and so its own stash, index and branches, that borrows the user's objects. */
export async function giveRepository(host: GitEnvironment, checkout: Checkout, commit: string): Promise<void> {
  const { top, repository, ref } = checkout;
  const users = gitOn(host, repository, top);
  const own = new Git(host, top);
  const branch = basename(ref);
  const format = `--object-format=${commit.length === 40 ? 'sha1' : 'sha256'}`;
  const [refs, settings] = await Promise.all([
    users.run(['for-each-ref', '--format=%(objectname) %(refname)', 'refs/heads', 'refs/tags', 'refs/remotes']),
    users.list(['config', '--local', '--includes', '--list', '-z']),
    own
      .with({ GIT_DEFAULT_REF_FORMAT: 'files' })
      .run(['init', '--quiet', '--template=', format, `--initial-branch=${branch}`]),
  ]);
  const inGit = (name: string) => join(top, '.git', name);
  for (const folder of ['info', 'hooks', 'objects/info']) mkdirSync(inGit(folder), { recursive: true });
  writeAlternates(checkout);
  if (refs) writeFileSync(inGit('packed-refs'), `${refs}\n`);
  writeFileSync(inGit(`refs/heads/${branch}`), `${commit}\n`);
  for (const name of ['shallow', 'info/exclude', 'info/attributes']) {
    if (existsSync(join(repository, name))) copyFileSync(join(repository, name), inGit(name));
  }
  for (const entry of settings.filter((each) => SHARED_SETTINGS.test(each))) {
    await own.run(['config', ...entry.split(/\n(.*)/s, 2)]);
  }
  copyIndex(checkout.index, inGit('index'));
}
