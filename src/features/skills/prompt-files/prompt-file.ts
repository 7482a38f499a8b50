// Skills and commands are both prompt files. They differ in where they are found, and in who may use them.

import { dirname, join, relative } from 'node:path';
import { isNo, isYes } from '../../../definitions/fields.ts';
import { UserError } from '../../../protocol/errors.ts';
import type { SetupItem } from '../../../protocol/setup.ts';
import { realPath, staysInside } from '../../../settings/files.ts';
import { trustsFile } from '../../../settings/trust.ts';
import { findFiles, type Search } from '../../../setup/find.ts';
import type { Locations, Place } from '../../../setup/places.ts';
import type { Plugin } from '../../../setup/plugins.ts';
import type { Dialect } from '../../../setup/prompt-text.ts';
import { brokenItem } from '../../../setup/read.ts';
import { fieldText, type PromptDocument, readDocument } from './document.ts';

export interface PromptFile extends PromptDocument {
  kind: 'skill' | 'command';
  name: string;
  /** Other names that it answers to, where no file has them as its own. */
  aliases: string[];
  source: string;
  place: Place & { plugin?: Plugin };
  dialect: Dialect;
  /** It is a project's file that is reached through a link, and so could be any file of the user's. */
  isLinked: boolean;
}

/** Where a file was found. */
export type Origin = Pick<PromptFile, 'source' | 'place' | 'isLinked'>;

export interface Found<File> {
  files: File[];
  /** Those that are broken, or whose name is taken. */
  problems: SetupItem[];
}

interface Kind<File> extends Pick<Search, 'stopsAtMatch'> {
  kind: PromptFile['kind'];
  accepts(place: Place, fileName: string): boolean;
  /** The prompts in one file. Throws if it is broken. */
  read(origin: Origin): File[] | Promise<File[]>;
}

const passesLink = ({ scope, base }: Place, path: string): boolean =>
  scope === 'project' && realPath(path) !== join(realPath(base), relative(base, path));

/** The file with all of its text, for use. What was listed a while ago may since have become a link. */
export function whole(file: PromptFile): PromptFile {
  const document = file.isOpening ? readDocument(file.source) : file;
  if (!document) throw new UserError(`${file.source} no longer exists.`);
  const { fields, body } = document;
  return {
    ...file,
    fields,
    body,
    isOpening: undefined,
    isLinked: file.isLinked || passesLink(file.place, file.source),
  };
}

/** Reads all that these places hold. Of two files with one name, the one in the earlier place counts. */
export async function readPlaces<File extends PromptFile>(places: Place[], kind: Kind<File>): Promise<Found<File>> {
  const problems: SetupItem[] = [];
  const fail = (source: string, error: unknown): void => {
    const name = source.split('/').findLast((part) => !/^skill\.md$/i.test(part)) ?? source;
    problems.push(brokenItem({ kind: kind.kind, name: name.replace(/(\.prompt)?\.(md|toml)$/i, ''), source }, error));
  };
  const seen = new Set<string>();
  function list(place: Place): Origin[] {
    const links: string[] = [];
    // A link is only noted here. It is judged when its text would reach a model.
    function checkLink(path: string): void {
      if (passesLink(place, path)) links.push(path);
    }
    const accepts = (name: string): boolean => kind.accepts(place, name);
    return findFiles(place.path, { accepts, stopsAtMatch: kind.stopsAtMatch, seen, fail, checkLink }).map((source) => {
      return { source, place, isLinked: links.some((link) => source === link || source.startsWith(`${link}/`)) };
    });
  }
  // The user's own files are met first, so that they stay theirs where a project links to them.
  const own = new Map(places.filter(({ scope }) => scope !== 'project').map((place) => [place, list(place)]));

  const byName = new Map<string, File>();
  for (const place of places) {
    for (const origin of own.get(place) ?? list(place)) {
      try {
        const read = kind.read(origin);
        for (const file of Array.isArray(read) ? read : await read) {
          const winner = byName.get(file.name);
          if (winner) problems.push(nameIsTaken(file, winner));
          else byName.set(file.name, file);
        }
      } catch (error) {
        fail(origin.source, error);
      }
    }
  }
  return { files: [...byName.values()], problems };
}

export const nameIsTaken = ({ kind, name, source }: PromptFile, winner: PromptFile): SetupItem => ({
  kind,
  name,
  source,
  active: false,
  reason: `The name is taken by ${winner.source}.`,
});

export const findByName = <File extends PromptFile>(files: File[], name: string): File | undefined =>
  files.find((file) => file.name === name) ?? files.find(({ aliases }) => aliases.includes(name));

/** A skill's own folder. */
export const folderOf = ({ kind, source }: PromptFile): string | undefined =>
  kind === 'skill' ? realPath(dirname(source)) : undefined;

/** Whether it is linked to a place outside the project, which the user has not accepted. */
export function needsConsent({ home, folder }: Locations, file: PromptFile): boolean {
  const { source, place } = file;
  if (!file.isLinked || [source, dirname(source)].every((path) => staysInside(place.base, path))) return false;
  return !trustsFile(home, folder, source);
}

/** The agents with which OpenCode and Copilot run a chat itself. */
const CHAT_AGENTS = /^(|build|plan|agent|ask|edit)$/i;

export function wantsSubAgent(file: PromptFile): boolean {
  if (file.dialect !== 'opencode' && file.dialect !== 'copilot') return fieldText(file, 'context') === 'fork';
  const said = fieldText(file, 'subagent') || fieldText(file, 'subtask');
  return isYes(said) || (!isNo(said) && !CHAT_AGENTS.test(fieldText(file, 'agent')));
}
