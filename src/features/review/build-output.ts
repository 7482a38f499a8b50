// Snapshots keep small ignored files, so a coverage report or compiled files would bury the change that is to be read.
import type { ChatReview } from '../../history/review.ts';
import type { EditRange, Review } from '../../protocol/review.ts';
import { findOrigin, usersGit } from '../../tools/checkout/origin.ts';
import { ignoredAmong } from '../../tools/checkout/snapshot.ts';

async function ignoredInFolder({ services, history }: ChatReview, paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const { folder, settings } = history.chat;
  try {
    const source = await findOrigin(services, folder, services.settings(folder, settings).trusted);
    return await ignoredAmong(usersGit(services, source, source.top).in(folder), paths);
  } catch {
    return []; // Without git's word, each file is one to read.
  }
}

/** The review, with a mark on each file that git ignores and that only programs have written. */
export async function listWithOutput(review: ChatReview, range: EditRange): Promise<Review> {
  const listed = await review.list(range);
  const ofPrograms = listed.files
    .map(({ path }) => path)
    .filter((path) => !/^(\/|\.\.\/)/.test(path) && review.file(path, range).edits.every(({ via }) => via !== 'tool'));
  const ignored = new Set(await ignoredInFolder(review, ofPrograms));
  return {
    ...listed,
    files: listed.files.map((file) => (ignored.has(file.path) ? { ...file, isOutput: true } : file)),
  };
}
