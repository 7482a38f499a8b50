// The reviewed changes that are not committed yet, each carried over to the committed file without anyone else's edits.
import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { FileChange } from '../../history/file-change.ts';
import type { ChatReview } from '../../history/review.ts';
import type { ShippableFile, ShipStatus } from '../../protocol/ship.ts';
import { blobHash } from '../../store/blobs.ts';
import { giveWay } from '../../time/pace.ts';
import { ignoredAmong } from '../../tools/checkout/snapshot.ts';
import { threeWay } from '../../tools/checkout/three-way.ts';
import { editsByPath } from '../../tools/checkout/undo.ts';
import { isAt, sameVersion, type Version } from '../../tools/checkout/versions.ts';
import { within } from '../../tools/local/paths.ts';
import { loadSecretlint } from '../../tools/secrets/outgoing.ts';
import type { Redactor } from '../../tools/secrets/redactor.ts';
import { findProviderTokens } from '../../tools/secrets/shapes.ts';
import type { Repository, Tip } from './repository.ts';
import { readVersions } from './trees.ts';

const SCANNED_BYTES = 1 << 20;

export interface PendingFile {
  shown: ShippableFile;
  /** From the top of the repository. */
  name: string;
  /** The chat's edits since the file was last shipped. */
  change: FileChange;
  /** What a commit would have. */
  version: Version;
}

/** Every file that the chat has written, even where it has since put the file back as it was. */
export async function readChanges(review: ChatReview): Promise<FileChange[]> {
  const edits = review.editsOfFiles(await review.history.work(review.chatId));
  const changes = [...editsByPath(edits)].map(([absolute, own]) => new FileChange(review, absolute, own));
  return changes.sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** The file with the change made to it. Where the change cannot be told from others' edits, it is `mixed` with them. */
export async function carry(change: FileChange, onto: Version): Promise<{ version: Version; mixed: boolean }> {
  const { before, after, mixed = false } = await change.sides();
  const kinds = change.edits.flatMap((edit) => edit.kinds ?? []);
  const base: Version = before && { content: before, kind: kinds[0]?.before ?? onto?.kind ?? 'file' };
  const wanted: Version = after && { content: after, kind: kinds.at(-1)?.after ?? base?.kind ?? 'file' };
  if (sameVersion(base, wanted)) return { version: onto, mixed: false };
  const merged = await threeWay(change.sources.services, onto, base, wanted);
  return typeof merged === 'string' ? { version: wanted, mixed: true } : { version: merged, mixed };
}

/** Leaves out the edits that were committed with git itself, which the ledger does not know. */
function sinceCommitted(change: FileChange, committed: Version): FileChange {
  const hash = committed && blobHash(committed.content);
  const { sources, absolute, edits, first } = change;
  if (first.before === hash) return change;
  const from = edits.findLastIndex(({ before }, index) => before === hash || edits[index - 1]?.after === hash);
  return from > 0 ? new FileChange(sources, absolute, edits.slice(from)) : change;
}

function whyNotInRepository(top: string, absolute: string): string | undefined {
  if (!within(top, absolute)) return 'it is outside the repository';
  if (relative(top, absolute).split('/').includes('.git')) return 'it is one of git’s own files';
  for (let folder = dirname(absolute); folder !== top; folder = dirname(folder)) {
    if (existsSync(join(folder, '.git'))) return 'it belongs to another repository';
  }
  return undefined;
}

/** The redactor knows the user's own secrets. A token that is written straight into code is known only by its format. */
async function loadSecretCounter(redactor: Redactor): Promise<(version: Version) => number> {
  const findTokens = await loadSecretlint();
  return (version) => {
    const text = version?.content.toString('utf8', 0, SCANNED_BYTES) ?? '';
    return redactor.find(text).length + findTokens(text).length + findProviderTokens(text).length;
  };
}

export async function findPending(
  repository: Repository,
  { head, tree }: Tip,
  changes: FileChange[],
): Promise<{ files: PendingFile[]; leftOut: ShipStatus['leftOut'] }> {
  const { review, git, ledger, filesTop } = repository;
  const { redactor } = review.services;
  const committedUpTo = await ledger.committedUpTo(git, head);
  const leftOut: ShipStatus['leftOut'] = [];
  const unshipped = new Map<string, FileChange>();
  for (const { absolute, path, edits } of changes) {
    const name = relative(filesTop, absolute);
    const later = edits.filter(({ id }) => id > (committedUpTo.get(name) ?? 0));
    const change = later.length > 0 && new FileChange(review, absolute, later);
    if (!change || change.isUnchanged) continue;
    const reason = whyNotInRepository(filesTop, absolute);
    if (reason) leftOut.push({ path, reason });
    else unshipped.set(name, change);
  }
  if (unshipped.size === 0) return { files: [], leftOut };

  if (review.checkout) await review.history.checkouts.open(review.checkout);
  const committed = await readVersions(git, tree, [...unshipped.keys()]);
  const added = [...unshipped].flatMap(([name, { version }]) => (version && !committed.has(name) ? name : []));
  const ignored = new Set(await ignoredAmong(git.in(filesTop).with({ GIT_WORK_TREE: filesTop }), added));
  await redactor.scan(review.history.chat.folder);
  const countSecrets = await loadSecretCounter(redactor);
  const files: PendingFile[] = [];
  for (const [name, unrecorded] of unshipped) {
    await giveWay();
    const old = committed.get(name) ?? null;
    const change = sinceCommitted(unrecorded, old);
    const { path, absolute, edits } = change;
    // Somebody has committed the file since, or thrown the change away.
    if (isAt(absolute, old)) continue;
    if (ignored.has(name)) {
      leftOut.push({ path, reason: 'git ignores it' });
      continue;
    }
    const { version, mixed } = await carry(change, old);
    if (sameVersion(version, old)) continue;
    redactor.learn(absolute, version?.content ?? null);
    const secrets = countSecrets(version);
    const gainsSecret = secrets > 0 && secrets > countSecrets(old);
    const isUnnamed = !review.checkout && edits.every((edit) => edit.uncertain);
    const shown: ShippableFile = {
      path,
      change: version ? (old ? 'modified' : 'added') : 'deleted',
      uncertain: edits.some((edit) => edit.uncertain && !edit.undone) || undefined,
      caution: gainsSecret ? 'secret' : mixed ? 'mixed' : isUnnamed ? 'unnamed' : undefined,
    };
    files.push({ shown, name, change, version });
  }
  return { files, leftOut };
}
