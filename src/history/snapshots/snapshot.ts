// One look at a folder. It is the "after" of the spans that have ended, and the "before" of those that wait to begin.
import type { Services } from '../../runtime/index.ts';
import type { Span } from '../../store/spans.ts';
import type { Tables } from '../../store/store.ts';
import { isUnused } from '../../tools/checkout/as-built.ts';
import { gitOn } from '../../tools/checkout/git.ts';
import { resolveLinks } from '../../tools/local/paths.ts';
import { shareNextTurn } from '../../tools/lock.ts';
import { MAX_SECONDS } from '../../tools/shell/report.ts';
import { BuiltFiles } from './built-files.ts';
import type { Claimant } from './claims.ts';
import { forgetEnd, notedEnd } from './crash-time.ts';
import { findRepository, GitView, type Place } from './git-view.ts';
import { Mirror, type Totals } from './mirror.ts';
import { Recorder } from './recorder.ts';
import { copyFolder, followCheckout, RepositoryWatch } from './repository.ts';
import { FEW_ENTRIES, Scan, type ScanOptions, TooLarge } from './scan.ts';

/** The change numbers of a mirror's first and last snapshots. */
interface Taken {
  first: number;
  last: number;
}

/** The user's files and folders that the snapshot could not keep. */
export type Unkept = Totals['large'];

export interface Seen {
  unkept: Unkept;
  /** The folder has so many files that a snapshot is a noticeable wait. */
  isSlow: boolean;
}

/** A span that ended longer ago than this was left behind, and others have worked in the folder since. */
const PROMPT_MS = 10_000;
const TOO_LARGE_MS = 600_000;

/** To find that out takes long, so it is not tried again at once. */
const tooLarge = new Map<string, { error: TooLarge; until: number }>();

/** The gap that stands for a span whose changes are not known. */
export const failure = ({ agentId, call, folder }: Pick<Span, 'agentId' | 'call' | 'folder'>, cause: string) =>
  ({
    agentId,
    call,
    kind: 'failed',
    path: folder,
    reason: `what a command changed is not known, since ${cause}`,
  }) as const;

export const isAbandoned = (store: Tables, span: Span): boolean =>
  span.isOrphan || !store.chats.get(span.chatId)?.holder;

function withEnd(home: string, store: Tables, span: Span): Claimant {
  if (span.endedAt) return Date.now() - span.endedAt > PROMPT_MS ? { ...span, until: span.endedAt } : span;
  if (!isAbandoned(store, span)) return span;
  const until = notedEnd(home, span.id) ?? span.begunAt + MAX_SECONDS * 1000;
  return { ...span, endedAt: until, until };
}

const builtFiles = (services: Services, mirror: Mirror, { root, checkout }: Place) =>
  checkout && BuiltFiles.of(services, mirror, root, checkout);

async function look(
  services: Services,
  mirror: Mirror,
  place: Place,
  { recorder, ...options }: { recorder?: Recorder } & Pick<ScanOptions, 'signal' | 'byFolders'>,
): Promise<Seen> {
  const { root, checkout } = place;
  const built = await builtFiles(services, mirror, place);
  const repository = findRepository(services, place);
  const watch = new RepositoryWatch(services, mirror);
  const findings = checkout ? followCheckout(mirror, checkout.top) : await watch.follow(repository, Boolean(recorder));
  const objects = checkout?.repository ?? copyFolder(mirror);
  const git = new GitView(services, root, repository, gitOn(services, objects, mirror.folder), options.signal);
  const onChange = recorder?.record.bind(recorder);
  const { env, home } = services;
  const scan = new Scan({ root, home: resolveLinks(home), env, mirror, git, built, onChange, ...options });
  const { large, entries } = await scan.run();
  for (const finding of findings) recorder?.recordForFolder(finding);
  return { unkept: watch.isWhole ? large : [...large, '.git'], isSlow: Boolean(built) || entries > FEW_ENTRIES };
}

async function take(services: Services, store: Tables, mirror: Mirror, place: Place): Promise<Seen> {
  const { home } = services;
  const taken = mirror.fact<Taken>('taken');
  const spans = store.spans.inFolder(place.root).map((span) => withEnd(home, store, span));
  const begun = spans.filter(({ snapshot }) => snapshot !== undefined);
  const running = begun.filter(({ snapshot = 0 }) => taken && taken.first <= snapshot && snapshot <= taken.last);
  const recorder = taken && running.length > 0 ? new Recorder(store, place.root, running, taken.last) : undefined;
  const { checkout, isHidden } = place;
  const byFolders = !taken && isHidden && checkout && isUnused(checkout);
  const seen = await look(services, mirror, place, { recorder, byFolders });

  const snapshot = store.db.nextChange();
  for (const span of spans) {
    const isLost = begun.includes(span) && !running.includes(span);
    if (isLost) store.gaps.add(span.chatId, failure(span, 'the snapshot before it is gone'));
    if (isLost || span.endedAt) store.spans.close(span.id);
    else if (!begun.includes(span)) store.spans.update(span.id, { snapshot });
  }
  // The record goes first. After a kill in between, the next snapshot finds the same changes, and sees that they are kept.
  await store.db.committed();
  mirror.setFact('taken', { first: Math.min(taken?.first ?? snapshot, snapshot), last: snapshot });
  mirror.setFact('root', place.root);
  for (const { id, until } of spans) if (until) forgetEnd(home, id);
  return seen;
}

async function withMirror<Value>(
  { home }: Services,
  root: string,
  work: (mirror: Mirror) => Promise<Value>,
): Promise<Value> {
  const known = tooLarge.get(root);
  if (known && known.until > Date.now()) throw known.error;
  try {
    return await Mirror.use(home, root, work);
  } catch (error) {
    if (error instanceof TooLarge) tooLarge.set(root, { error, until: Date.now() + TOO_LARGE_MS });
    throw error;
  }
}

/** All of a chat's agents who ask while one is being taken share the next. If it fails, the last one still stands. */
export const snapshot = (services: Services, store: Tables, chatId: string, place: Place): Promise<Seen> =>
  shareNextTurn(`snapshot ${chatId} ${place.root}`, () =>
    withMirror(services, place.root, (mirror) => take(services, store, mirror, place)),
  );

/** Makes a folder's mirror ahead of its first snapshot, which then has only the changes to find. */
export const prepareMirror = (services: Services, place: Place, signal: AbortSignal): Promise<void> =>
  withMirror(services, place.root, async (mirror) => {
    if (mirror.fact('totals') || (await builtFiles(services, mirror, place))) return;
    await look(services, mirror, place, { signal });
    // Git may have been cut short, and its silence taken for an answer.
    signal.throwIfAborted();
  });
