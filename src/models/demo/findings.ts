import { extname } from 'node:path/posix';
import { plural } from '../../protocol/format.ts';
import { type Done, parseReports, resultLines } from './transcript.ts';

export const code = (text: string): string => `\`${text.replace(/[`\s]+/g, ' ').trim()}\``;
const counted = (count: number, noun: string, cut = false): string => `${cut ? 'at least ' : ''}${plural(count, noun)}`;

/** The distinct values with how often each occurs, the most common first. */
export function tally(values: string[]): [string, number][] {
  const counts = new Map<string, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort(([a, first], [b, second]) => second - first || (a < b ? -1 : 1));
}

const failure = (what: string, { text }: Done): string => `${what}: ${code(text.slice(0, 120))}`;

export function describeFiles(listing: Done): string {
  if (listing.error) return failure('could not be listed', listing);
  const { lines, cut } = resultLines(listing);
  const kinds = tally(lines.map((path) => extname(path)).filter(Boolean)).slice(0, 3);
  const mix = kinds.map(([extension, count]) => `${count} ${extension}`).join(', ');
  if (!lines.length) return 'no files';
  return counted(lines.length, 'file', cut) + (mix && ` (${cut ? 'among those listed, ' : ''}${mix})`);
}

export function describeNotes(search: Done): string {
  if (search.error) return failure('The search for TODO notes failed', search);
  const { lines, cut } = resultLines(search);
  const places = lines.flatMap((line) => /^.+?:\d+(?=:)/.exec(line)?.[0] ?? []);
  if (!places.length) return 'No TODO or FIXME notes';
  return `TODO or FIXME on ${counted(places.length, 'line', cut)}, such as ${code(places[0] ?? '')}`;
}

export function describeFile(read: Done): string {
  const name = code(read.input.path ?? '');
  if (read.error) return failure(`${name} could not be read`, read);
  const lines = read.text.split('\n').flatMap((line) => /^\s*\d+\t(.*)/.exec(line)?.[1] ?? []);
  const opening = lines.find((line) => /\p{L}{3}/u.test(line));
  if (!opening) return `${name} has no text to quote`;
  return `${name}, line ${lines.indexOf(opening) + 1}: ${code(opening.trim().slice(0, 80))}`;
}

/** One list item for each sub-agent: its report, or how it ended without one. */
export function describeChildren(delegation: Done): string[] {
  const results = parseReports(delegation);
  if (!results.length) return [`- ${failure('No sub-agent reported', delegation)}`];
  return results.map(({ agent, state, text }, index) => {
    if (state === 'completed') return text;
    const task = delegation.input.tasks?.[index]?.description ?? 'A task';
    return `- ${code(task)} was not finished: ${agent} ended as ${state}`;
  });
}
